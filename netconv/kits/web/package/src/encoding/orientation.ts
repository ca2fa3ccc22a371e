import type { Board } from "../chess/board.js";
import type { Side } from "../chess/move.js";
import type { Lc0Format } from "./format.js";

/** For each square's index, where the net sees it. It holds for planes and moves alike. */
export type View = readonly number[];

const mirrorRanks = (square: number) => square ^ 56; // a1 and a8 change places
const mirrorFiles = (square: number) => square ^ 7; // a1 and h1
const reflect = (square: number) => 63 - 8 * (square & 7) - (square >> 3); // a1 and h8

const whitesView = Array.from({ length: 64 }, (_, square) => square);
export const viewOfSide: Record<Side, View> = { white: whitesView, black: whitesView.map(mirrorRanks) };

export function viewOf(board: Board, format: Lc0Format): View {
  let view = viewOfSide[board.sideToMove];
  if (!format.isCanonical || board.castling !== "-") return view;

  // Without castling the board has symmetries. Use them to bring our king into the triangle e1-h1-e4.
  const king = board.pieces.indexOf(board.sideToMove === "white" ? "K" : "k");
  if ((view[king] & 7) < 4) view = view.map(mirrorFiles);
  if (/p/i.test(board.pieces)) return view;
  if (view[king] >> 3 >= 4) view = view.map(mirrorRanks);
  const fileAndRank = (view[king] & 7) + (view[king] >> 3);
  const reflects = fileAndRank > 7 || (fileAndRank === 7 && isLowerReflected(board, view));
  return reflects ? view.map(reflect) : view;
}

/** With our king on the diagonal, the first of these sets of pieces that is not symmetric decides. */
function isLowerReflected(board: Board, view: View): boolean {
  const ours = board.sideToMove === "white" ? /[A-Z]/ : /[a-z]/;
  for (const pieces of [/[a-z]/i, ours, /k/i, /q/i, /r/i, /n/i, /b/i]) {
    const squares = view.filter((_, square) => pieces.test(board.pieces[square]));
    const [asIs, reflected] = [bitboard(squares), bitboard(squares.map(reflect))];
    if (asIs !== reflected) return reflected < asIs;
  }
  return false;
}

function bitboard(squares: number[]): bigint {
  return squares.reduce((bits, square) => bits | (1n << BigInt(square)), 0n);
}
