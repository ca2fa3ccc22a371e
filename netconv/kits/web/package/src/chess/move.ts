export type Side = "white" | "black";
export type Square = `${"a" | "b" | "c" | "d" | "e" | "f" | "g" | "h"}${1 | 2 | 3 | 4 | 5 | 6 | 7 | 8}`;
/** The letters of UCI and FEN: pawn, knight, bishop, rook, queen, king. */
export type PieceKind = "p" | "n" | "b" | "r" | "q" | "k";

export interface Piece {
  readonly side: Side;
  readonly kind: PieceKind;
}

/** A move as UCI writes it. Castling is the king's move by two files. */
export interface Move {
  readonly from: Square;
  readonly to: Square;
  readonly promotion?: PieceKind;
  /** Such as "e2e4" or "e7e8q". */
  readonly uci: string;
}

/** A square's index is `8 * rank + file`: a1 is 0, and h1 is 7. */
export const squares = Array.from({ length: 64 }, (_, i) => `${"abcdefgh"[i % 8]}${(i >> 3) + 1}` as Square);

export function indexOf(square: Square): number {
  return 8 * (square.charCodeAt(1) - 49) + square.charCodeAt(0) - 97;
}

export function opponent(side: Side): Side {
  return side === "white" ? "black" : "white";
}

const knownMoves = new Map<string, Move>();

/** Equal moves are one object, so `===` compares them and a search tree stores only references. */
export function moveOf(from: Square, to: Square, promotion?: PieceKind): Move {
  const uci = from + to + (promotion ?? "");
  let move = knownMoves.get(uci);
  if (!move) {
    move = Object.freeze(promotion ? { from, to, promotion, uci } : { from, to, uci });
    knownMoves.set(uci, move);
  }
  return move;
}
