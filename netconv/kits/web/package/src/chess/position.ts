import { Lc0Error } from "../error.js";
import { Board, emptySquare, startFEN } from "./board.js";
import { checkedFen, noChess960 } from "./fen.js";
import { indexOf, type Move, type Piece, type PieceKind, type Side, type Square } from "./move.js";
import { readMove } from "./notation.js";
import { outcomeOf, type Outcome } from "./outcome.js";
import { readPgn } from "./read-pgn.js";
import * as rules from "./rules.js";
import { writePgn } from "./write-pgn.js";

/** A whole game, in the form that the Swift kit stores too. Every later release reads it. */
export interface StoredPosition {
  readonly version: 1;
  /** The first position. */
  readonly fen: string;
  readonly moves: readonly string[];
  readonly chess960: boolean;
}

/** A move's parts, or text as people type it: Nf3, nf3, g1f3, g1-f3, Ng1f3, ed5, b8=n or o-o-o. */
type MoveLike = string | { readonly from: string; readonly to: string; readonly promotion?: string };

/**
 * A chess position with the moves that led to it. Nets read the last eight positions, so keep one
 * `Position` for the whole game rather than making a new one from each FEN.
 */
export class Position {
  static readonly startFEN: string = startFEN;

  /** @internal */
  board: Board;

  constructor(fen: string = startFEN, moves: readonly MoveLike[] = []) {
    this.board = new Board(checkedFen(fen));
    for (const move of moves) this.play(move);
  }

  /** Replays what `toJSON` gave. Anything but a legal game throws. */
  static fromJSON(stored: unknown): Position {
    const refuse = (cause: string) => new Lc0Error("invalidSavedGame", `the saved game ${cause}`);
    const { version, fen, moves, chess960 } = (stored ?? {}) as Record<string, unknown>;
    if (typeof version === "number" && version !== 1) {
      throw refuse(`has version ${version}, and this kit reads 1`);
    }
    const hasMoves = Array.isArray(moves) && moves.every((move) => typeof move === "string");
    if (version !== 1 || typeof fen !== "string" || !hasMoves || typeof chess960 !== "boolean") {
      throw refuse("must be an object with version, fen, moves and chess960");
    }
    if (chess960) throw refuse(`is one of Chess960, and ${noChess960}`);
    return new Position(fen, moves);
  }

  /**
   * Replays a PGN's main line, from its FEN tag if it has one. A text with several games throws, unless `game`
   * says which to read, counting from 1.
   */
  static fromPGN(text: string, { game }: { readonly game?: number } = {}): Position {
    return Object.assign(new Position(), { board: readPgn(text, game) });
  }

  /** For `JSON.stringify`, and for sending a game to a worker. */
  toJSON(): StoredPosition {
    const { fen } = [...this.board.backwards()].at(-1)!;
    return { version: 1, fen, moves: this.moves.map((move) => move.uci), chess960: false };
  }

  /** The same game, to be played on separately. */
  copy(): Position {
    return Object.assign(Object.create(Position.prototype) as Position, { board: this.board });
  }

  get fen(): string {
    return this.board.fen;
  }

  get sideToMove(): Side {
    return this.board.sideToMove;
  }

  get isCheck(): boolean {
    return rules.isCheck(this.fen);
  }

  /** The moves that were played since the first FEN. */
  get moves(): Move[] {
    return [...this.board.backwards()].flatMap((board) => board.lastMove ?? []).reverse();
  }

  get lastMove(): Move | undefined {
    return this.board.lastMove;
  }

  /** The plies since the last capture or pawn move. */
  get fiftyMoveCount(): number {
    return this.board.fiftyMoveCount;
  }

  /** How often this position has stood before. */
  get repetitions(): number {
    return this.board.repetitions;
  }

  /**
   * Undefined while the game goes on. Fifty moves and a threefold repetition count without a claim, but
   * `play` lets you go on after them.
   */
  get outcome(): Outcome | undefined {
    return outcomeOf(this.board);
  }

  piece(square: Square): Piece | undefined {
    const letter = this.board.pieces[indexOf(square)] ?? emptySquare;
    const kind = letter.toLowerCase() as PieceKind;
    return letter === emptySquare ? undefined : { side: letter === kind ? "black" : "white", kind };
  }

  /** All legal moves, or those of the piece on one square. A promotion is four moves. */
  legalMoves(from?: string): Move[] {
    return this.board.legalMoves.filter((move) => from === undefined || move.from === from);
  }

  /**
   * The legal move that is meant. Castling may also be given as the king moving onto its rook. If no move or
   * several fit, it throws with a message that can be shown to the player.
   */
  move(move: MoveLike): Move {
    return readMove(this.board, typeof move === "string" ? move : move.from + move.to + (move.promotion ?? ""));
  }

  /** A legal move in SAN, such as Nf3, exd8=Q+ or O-O. Ask before you play it. */
  san(move: MoveLike): string {
    return rules.san(this.fen, this.move(move));
  }

  play(move: MoveLike): Move {
    const legal = this.move(move);
    this.board = this.board.after(legal);
    return legal;
  }

  /** Takes back the last move, if there is one. */
  undo(): Move | undefined {
    const { lastMove, previous } = this.board;
    this.board = previous ?? this.board;
    return lastMove;
  }

  /**
   * The game as a PGN file, with tags such as `{ White: "Ada" }`. A `Result` of 1-0, 0-1 or 1/2-1/2 records
   * a resignation or an agreed draw; otherwise `outcome` decides. A comment's key is the number of plies
   * before it, so that `{ 0: "Hello" }` stands before the first move.
   */
  pgn(tags: Readonly<Record<string, string>> = {}, comments: Readonly<Record<number, string>> = {}): string {
    return writePgn(this.board, tags, comments);
  }
}
