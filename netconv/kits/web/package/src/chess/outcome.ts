import type { Board } from "./board.js";
import { opponent, type Side } from "./move.js";
import { hasInsufficientMaterial, isCheck } from "./rules.js";

/** How a game has ended. */
export interface Outcome {
  /** Undefined for a draw. */
  readonly winner?: Side;
  readonly reason: "checkmate" | "stalemate" | "insufficientMaterial" | "fiftyMoves" | "threefoldRepetition";
}

export function outcomeOf(board: Board): Outcome | undefined {
  const isStuck = board.legalMoves.length === 0;
  if (isStuck && isCheck(board.fen)) return { winner: opponent(board.sideToMove), reason: "checkmate" };
  // The first test is only quicker, which a search notices.
  if (!/[pqr]/i.test(board.pieces) && hasInsufficientMaterial(board.fen)) return { reason: "insufficientMaterial" };
  if (isStuck) return { reason: "stalemate" };
  if (board.fiftyMoveCount >= 100) return { reason: "fiftyMoves" };
  if (board.repetitions >= 2) return { reason: "threefoldRepetition" };
  return undefined;
}
