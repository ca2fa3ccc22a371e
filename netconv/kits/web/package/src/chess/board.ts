import { indexOf, type Move, type Side, type Square } from "./move.js";
import * as rules from "./rules.js";

export const startFEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
export const emptySquare = ".";

/** One position of a game, linked to the one before it. It never changes, so games can share their past. */
export class Board {
  readonly fen: string;
  /** A letter as in FEN, or `emptySquare`, for each square from a1 to h8. */
  readonly pieces: string;
  readonly sideToMove: Side;
  /** As in FEN. */
  readonly castling: string;
  /** The index of the square that a pawn has just skipped. */
  readonly enPassant?: number;
  readonly fiftyMoveCount: number;
  readonly moveNumber: number;
  /** The FEN without its counters. */
  readonly state: string;
  readonly previous?: Board;
  readonly lastMove?: Move;
  /** Whether it has stood before, as Lc0 counts it for a net's planes. */
  readonly isRepetition: boolean;
  private knownMoves?: readonly Move[];

  /** Takes a FEN that is known to be valid: see `checkedFen`. */
  constructor(fen: string, previous?: Board, lastMove?: Move) {
    const [ranks, side, castling, enPassant, fiftyMoveCount, moveNumber] = fen.split(" ");
    this.fen = fen;
    this.pieces = ranks
      .split("/")
      .reverse()
      .join("")
      .replace(/\d/g, (count) => emptySquare.repeat(Number(count)));
    this.sideToMove = side === "w" ? "white" : "black";
    this.castling = castling;
    this.enPassant = enPassant === "-" ? undefined : indexOf(enPassant as Square);
    this.fiftyMoveCount = Number(fiftyMoveCount);
    this.moveNumber = Number(moveNumber);
    this.state = stateOf(fen);
    this.previous = previous;
    this.lastMove = lastMove;
    this.isRepetition = this.earlierWithSamePieces().some((board) => board.state === this.state);
    // Frameworks such as Vue wrap objects in proxies, unless they are sealed. Moves are compared with `===`.
    Object.seal(this);
  }

  get legalMoves(): readonly Move[] {
    return (this.knownMoves ??= Object.freeze(rules.legalMoves(this.fen)));
  }

  /** How often it has stood before, by the rules of chess. */
  get repetitions(): number {
    const state = (board: Board) => stateOf(rules.fenByTheRules(board.fen));
    return this.earlierWithSamePieces().filter((board) => state(board) === state(this)).length;
  }

  after(legal: Move): Board {
    return new Board(rules.fenAfter(this.fen, legal), this, legal);
  }

  /** This board and each earlier one. */
  *backwards(): Generator<Board> {
    yield this;
    for (let board = this.previous; board; board = board.previous) yield board;
  }

  /** Where the move ends for a net, to which castling is the king moving onto its rook. */
  destination(legal: Move): Square {
    const isKing = this.pieces[indexOf(legal.from)].toLowerCase() === "k";
    const step = indexOf(legal.to) - indexOf(legal.from);
    if (!isKing || Math.abs(step) !== 2) return legal.to;
    return `${step > 0 ? "h" : "a"}${legal.to[1]}` as Square;
  }

  private earlierWithSamePieces(): Board[] {
    const found = [];
    // No position from before the last capture or pawn move can come back.
    let board = this.previous;
    for (let age = 1; board && age <= this.fiftyMoveCount; age++, board = board.previous) {
      if (board.pieces === this.pieces) found.push(board);
    }
    return found;
  }
}

function stateOf(fen: string): string {
  return fen.split(" ", 4).join(" ");
}
