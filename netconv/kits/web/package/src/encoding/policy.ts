// The 1858 moves that a net scores, as the side to move sees them.
import type { Board } from "../chess/board.js";
import { indexOf, type Move } from "../chess/move.js";
import type { View } from "./orientation.js";

// Promotion to a knight counts as the plain move.
const promotions = ["q", "r", "b"];

/** By `64 * from + to`: the index of the plain move, and that of the first promotion. */
const plainIndices = new Uint16Array(64 * 64);
const promotionIndices = new Uint16Array(64 * 64);

// First come the moves of a queen or a knight on an empty board, and then the promotions.
let [nextPlain, nextPromotion] = [0, 1792];
for (let from = 0; from < 64; from++) {
  for (let to = 0; to < 64; to++) {
    const [files, ranks] = [Math.abs((from & 7) - (to & 7)), Math.abs((from >> 3) - (to >> 3))];
    const isReached = files === 0 || ranks === 0 || files === ranks || files * ranks === 2;
    if (from !== to && isReached) plainIndices[64 * from + to] = nextPlain++;
    if (from >> 3 === 6 && to >> 3 === 7 && files <= 1) {
      promotionIndices[64 * from + to] = nextPromotion;
      nextPromotion += promotions.length;
    }
  }
}

export function policyIndex(board: Board, legal: Move, view: View): number {
  const pair = 64 * view[indexOf(legal.from)] + view[indexOf(board.destination(legal))];
  const promotion = promotions.indexOf(legal.promotion ?? "");
  return promotion < 0 ? plainIndices[pair] : promotionIndices[pair] + promotion;
}
