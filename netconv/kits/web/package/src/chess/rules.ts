// All that is asked of chess.js.
import { Chess } from "chess.js";
import { moveOf, squares, type Move, type PieceKind, type Square } from "./move.js";

/** Squares are in 0x88 form: `16 * row + file`, with rank 8 as row 0. */
interface InternalMove {
  from: number;
  to: number;
  promotion?: PieceKind;
}

/**
 * The public methods of chess.js work out SAN and two FENs for every move that they return, which takes
 * longer than a small net does. These private ones do not. That is why package.json pins its version.
 */
interface Internals {
  _moves(options?: { square: Square }): InternalMove[];
  _makeMove(move: InternalMove): void;
}

function load(fen: string): Chess {
  return new Chess(fen, { skipValidation: true });
}

function fromInternal({ from, to, promotion }: InternalMove): Move {
  const square = (place: number) => squares[8 * (7 - (place >> 4)) + (place & 7)];
  return moveOf(square(from), square(to), promotion);
}

export function legalMoves(fen: string): Move[] {
  return (load(fen) as unknown as Internals)._moves().map(fromInternal);
}

/** As for Lc0, the FEN names an en passant square if a pawn attacks it, even a pinned one. */
export function fenAfter(fen: string, legal: Move): string {
  const game = load(fen);
  const internals = game as unknown as Internals;
  const candidates = internals._moves({ square: legal.from });
  internals._makeMove(candidates.find((move) => fromInternal(move) === legal)!);
  return game.fen({ forceEnpassantSquare: true });
}

/** Names an en passant square only if the capture is legal, which is what counts for a repetition. */
export function fenByTheRules(fen: string): string {
  return load(fen).fen();
}

export function isCheck(fen: string): boolean {
  return load(fen).isCheck();
}

export function hasInsufficientMaterial(fen: string): boolean {
  return load(fen).isInsufficientMaterial();
}

export function san(fen: string, legal: Move): string {
  return load(fen).move(legal).san;
}
