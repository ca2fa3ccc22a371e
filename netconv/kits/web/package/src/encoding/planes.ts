// A position as the 112 planes of 64 squares that a net reads. "We" are the side to move.
//
//   0-103    eight slots of 13 planes, the current position first and then the ones before it:
//            our pawns, knights, bishops, rooks, queens, king; theirs; all ones if it is a repetition
//   104-107  castling rights
//   108      Black to move, or for canonical inputs the en passant file
//   109      the fifty-move count
//   110      Black to move, for Armageddon inputs
//   111      all ones
import { emptySquare, type Board } from "../chess/board.js";
import { castlingSquares } from "../chess/fen.js";
import type { Side } from "../chess/move.js";
import type { Lc0Format } from "./format.js";
import { slotCount, slots, type HistoryFill } from "./history.js";
import { viewOf, viewOfSide, type View } from "./orientation.js";

export const planesSize = 112 * 64;
const planesPerSlot = 13;
const pieceOrder = { white: "PNBRQKpnbrqk", black: "pnbrqkPNBRQK" };
const castlingOrder = { white: ["Q", "K", "q", "k"], black: ["q", "k", "Q", "K"] } as const;
const highestRating = 5000;

export function lc0Planes(board: Board, format: Lc0Format, historyFill: HistoryFill): Float32Array {
  const planes = new Float32Array(planesSize);
  const [us, view] = [board.sideToMove, viewOf(board, format)];
  slots(board, format, historyFill).forEach((slot, age) => {
    setPieces(planes, age, slot.pieces, us, view);
    if (slot.isRepetition) fill(planes, age * planesPerSlot + 12, 1);
  });
  castlingOrder[us].forEach((right, place) => {
    if (!board.castling.includes(right)) return;
    const [, rook] = castlingSquares[right];
    if (format.hasCastlingSquares) planes[64 * (104 + (place % 2)) + view[rook]] = 1;
    else fill(planes, 104 + place, 1);
  });
  if (!format.isCanonical) {
    fill(planes, 108, us === "black" ? 1 : 0);
  } else if (board.enPassant !== undefined) {
    const theirBackRank = us === "white" ? 56 : 0;
    planes[64 * 108 + view[theirBackRank + (board.enPassant & 7)]] = 1;
  }
  // Never divide by 99, as the trainer does: a net's stored weights already allow for that.
  fill(planes, 109, board.fiftyMoveCount / (format.countsInHundreds ? 100 : 1));
  fill(planes, 110, format.isArmageddon && us === "black" ? 1 : 0);
  fill(planes, 111, 1);
  return planes;
}

/** Maia-3 reads only pieces and ratings. Each slot is seen by the side that was to move in it. */
export function maia3Planes(board: Board, rating: number, opponentRating: number): Float32Array {
  const planes = new Float32Array(planesSize);
  for (let age = 0, slot = board; age < slotCount; age++, slot = slot.previous ?? slot) {
    setPieces(planes, age, slot.pieces, slot.sideToMove, viewOfSide[slot.sideToMove]);
  }
  fill(planes, 104, Math.min(Math.max(rating / highestRating, 0), 1));
  fill(planes, 105, Math.min(Math.max(opponentRating / highestRating, 0), 1));
  return planes;
}

function setPieces(planes: Float32Array, age: number, pieces: string, us: Side, view: View): void {
  for (let square = 0; square < 64; square++) {
    if (pieces[square] === emptySquare) continue;
    const plane = age * planesPerSlot + pieceOrder[us].indexOf(pieces[square]);
    planes[64 * plane + view[square]] = 1;
  }
}

function fill(planes: Float32Array, plane: number, value: number): void {
  planes.fill(value, 64 * plane, 64 * (plane + 1));
}
