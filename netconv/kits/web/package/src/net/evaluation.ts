import type { Board } from "../chess/board.js";
import type { Move } from "../chess/move.js";
import { isCheck } from "../chess/rules.js";
import type { Encoding } from "../encoding/encoding.js";
import { Lc0Error, requireSetting } from "../error.js";
import type { Prediction } from "./predictor.js";

export interface RankedMove {
  readonly move: Move;
  /** Its place among the policy's logits. */
  readonly index: number;
  readonly logit: number;
  /** The softmax over the legal moves, at temperature 1. */
  readonly probability: number;
}

export interface WinDrawLoss {
  readonly win: number;
  readonly draw: number;
  readonly loss: number;
}

export interface SamplingOptions {
  /** 1 follows the net's probabilities, less favours its better moves, and 0 gives the best. */
  readonly temperature?: number;
  /** Moves whose `probability` is lower are left out. The best move always stays. */
  readonly floor?: number;
  /** In place of `Math.random`, for games that can be repeated. */
  readonly random?: () => number;
}

/** What a net makes of one position, for the side to move. Its fields survive `postMessage`. */
export class Evaluation {
  /** Every legal move, the best first. After checkmate or stalemate there is none, and the rest is the result. */
  readonly moves: readonly RankedMove[];
  readonly bestMove: Move | undefined;
  /** Undefined for an old net that gives only `value`. */
  readonly wdl: WinDrawLoss | undefined;
  /** From -1 for a certain loss to 1 for a certain win. */
  readonly value: number;
  /** The plies until the game ends, if the net has this head. */
  readonly movesLeft: number | undefined;

  /** @internal */
  constructor(board: Board, encoding: Encoding, prediction: Prediction, isSoftmaxed: boolean) {
    const indices = encoding.policyIndicesOn(board);
    const logits = indices.map((index) => prediction.policy[index]);
    const [values, movesLeft] = [[...prediction.value], prediction.movesLeft?.[0]];
    if (![...logits, ...values, movesLeft ?? 0].every(Number.isFinite)) {
      throw new Lc0Error("unusableModel", `the model gives numbers that are not finite in ${board.fen}`);
    }
    const probabilities = softmax(logits);
    this.moves = board.legalMoves
      .map((move, i) => ({ move, index: indices[i], logit: logits[i], probability: probabilities[i] }))
      .sort((a, b) => b.logit - a.logit || a.index - b.index);
    this.bestMove = this.moves.at(0)?.move;

    // No net has been trained to know that a game is over.
    const result = this.bestMove ? undefined : isCheck(board.fen) ? [0, 0, 1] : [0, 1, 0];
    const [win, draw, loss] = result ?? (isSoftmaxed ? values : softmax(values));
    this.wdl = values.length === 3 ? { win, draw, loss } : undefined;
    this.value = result || this.wdl ? win - loss : values[0];
    this.movesLeft = result && movesLeft !== undefined ? 0 : movesLeft;
  }

  /**
   * Draws a move for a bot, whose games should vary without freak blunders: by default at a temperature of
   * 0.8, with a floor of 0.03. Undefined if there is no move.
   */
  chooseMove({ temperature = 0.8, floor = 0.03, random = Math.random }: SamplingOptions = {}): Move | undefined {
    requireSetting(temperature >= 0, "a temperature", "0 or more", temperature);
    requireSetting(floor >= 0 && floor <= 1, "a floor", "from 0 to 1", floor);
    if (temperature === 0) return this.bestMove;
    const logits = this.moves.filter((move) => move.probability >= floor).map((move) => move.logit);
    let rest = random();
    for (const [rank, share] of softmax(logits, temperature).entries()) {
      rest -= share;
      if (rest < 0) return this.moves[rank].move;
    }
    return this.bestMove; // no move reaches the floor, or rounding has left the shares just short of 1
  }
}

export function softmax(logits: readonly number[], temperature = 1): number[] {
  const largest = Math.max(...logits);
  const weights = logits.map((logit) => Math.exp((logit - largest) / temperature));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => weight / total);
}
