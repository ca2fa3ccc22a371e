import { Board, emptySquare, startFEN } from "../chess/board.js";
import type { Lc0Format } from "./format.js";

/**
 * What stands in for positions before the first known one: `fenOnly` repeats that one unless it is the
 * standard start, `always` repeats it in any case, and `no` leaves the slots empty.
 */
export type HistoryFill = (typeof historyFills)[number];
export const historyFills = ["fenOnly", "always", "no"] as const;
export const slotCount = 8;

type Slot = Pick<Board, "pieces" | "castling" | "enPassant" | "fiftyMoveCount" | "isRepetition">;

const standardStart = new Board(startFEN).state;

/** The position for each slot of an Lc0 net, the newest first. The slots after them stay empty. */
export function slots(board: Board, format: Lc0Format, fill: HistoryFill): Slot[] {
  const shown: Slot[] = [];
  for (const slot of filledHistory(board, fill)) {
    const isCurrent = slot === board;
    // Canonical inputs show only the positions that the game could still return to.
    const isPastReturn = slot.castling !== board.castling || slot.enPassant !== undefined;
    if (format.isCanonical && !isCurrent && isPastReturn) break;
    if (isCurrent || slot.isRepetition || !format.showsOnlyRepetitions) shown.push(slot);
    if (shown.length === slotCount || (format.isCanonical && slot.fiftyMoveCount === 0)) break;
  }
  return shown;
}

function* filledHistory(board: Board, fill: HistoryFill): Generator<Slot> {
  let first = board;
  for (first of board.backwards()) yield first;
  const standIn = { ...first, pieces: beforeDoubleStep(first), isRepetition: false };
  yield* new Array<Slot>(standInCount(first, fill)).fill(standIn);
}

function standInCount(first: Board, fill: HistoryFill): number {
  if (fill === "no") return first.enPassant === undefined ? 0 : 1;
  return fill === "fenOnly" && first.state === standardStart ? 0 : slotCount;
}

/** With the en passant flag, one thing is known about the past: where that pawn stood. */
function beforeDoubleStep({ pieces, enPassant, sideToMove }: Board): string {
  if (enPassant === undefined) return pieces;
  const step = sideToMove === "white" ? -8 : 8;
  const before = [...pieces];
  before[enPassant - step] = pieces[enPassant + step];
  before[enPassant + step] = emptySquare;
  return before.join("");
}
