import type { Board } from "../chess/board.js";
import type { Side } from "../chess/move.js";
import type { Position } from "../chess/position.js";
import { Lc0Error, requireSetting } from "../error.js";
import type { Lc0Format } from "./format.js";
import { historyFills, type HistoryFill } from "./history.js";
import { viewOf, viewOfSide, type View } from "./orientation.js";
import { lc0Planes, maia3Planes } from "./planes.js";
import { policyIndex } from "./policy.js";

/** These mean the same as the fields of `Net`, and have the same defaults. */
export interface EncodingOptions {
  readonly historyFill?: HistoryFill;
  readonly rating?: number;
  readonly opponentRating?: number;
}

/** Returns a board's planes. `rating` belongs to `ratedSide`, which in a search is the side to move at the root. */
type Encoder = (board: Board, ratedSide: Side) => Float32Array;

/** How a net reads a position and numbers its moves. `Net.encoding` is the one that a net needs. */
export abstract class Encoding {
  /** Whether the planes hold the players' ratings, so that one net plays at any level. */
  abstract readonly takesRatings: boolean;
  abstract readonly isPlayableByLc0: boolean;

  constructor(
    /** The input format as a model's metadata stores it. */
    readonly number: number,
    readonly name: string,
  ) {}

  /** Finds the encoding that a model's metadata records, such as that of a `BundledNet`. */
  static of({ metadata }: { readonly metadata: Readonly<Record<string, string>> }): Encoding {
    const stored = metadata["netconv.input_format"];
    const encoding = encodings.find(({ number }) => String(number) === stored);
    if (!encoding) throw new Lc0Error("unusableModel", `the model has the unknown input format ${stored}`);
    return encoding;
  }

  /** Returns the net's input: 112 planes of 64 squares. */
  planes(position: Position, options: EncodingOptions = {}): Float32Array {
    return this.encoder(options)(position.board, position.sideToMove);
  }

  /** Returns the place of each of `position.legalMoves()` among the policy's logits, in the same order. */
  policyIndices(position: Position): number[] {
    return this.policyIndicesOn(position.board);
  }

  /** @internal */
  policyIndicesOn(board: Board): number[] {
    const view = this.view(board);
    return board.legalMoves.map((move) => policyIndex(board, move, view));
  }

  /** Checks the options and copies them, so that a later change does not reach work under way. @internal */
  abstract encoder(options: EncodingOptions): Encoder;

  /** @internal */
  protected abstract view(board: Board): View;
}

class Lc0Encoding extends Encoding {
  readonly takesRatings = false;
  readonly isPlayableByLc0 = true;

  constructor(
    number: number,
    name: string,
    private readonly format: Lc0Format,
  ) {
    super(number, name);
  }

  encoder({ historyFill = "fenOnly", rating, opponentRating }: EncodingOptions): Encoder {
    if (rating !== undefined || opponentRating !== undefined) {
      const cause = "a rating needs a Maia-3 net; for another level, load another net, such as maia-1900";
      throw new Lc0Error("invalidSetting", cause);
    }
    requireSetting(historyFills.includes(historyFill), "historyFill", historyFills.join(" or "), historyFill);
    return (board) => lc0Planes(board, this.format, historyFill);
  }

  protected view(board: Board): View {
    return viewOf(board, this.format);
  }
}

class Maia3Encoding extends Encoding {
  readonly takesRatings = true;
  readonly isPlayableByLc0 = false;

  encoder({ rating, opponentRating }: EncodingOptions): Encoder {
    const ours = rating ?? 1500;
    const theirs = opponentRating ?? ours;
    for (const value of [ours, theirs]) requireSetting(Number.isFinite(value), "a rating", "a number", value);
    return (board, ratedSide) =>
      board.sideToMove === ratedSide ? maia3Planes(board, ours, theirs) : maia3Planes(board, theirs, ours);
  }

  protected view(board: Board): View {
    return viewOfSide[board.sideToMove];
  }
}

const canonical: Lc0Format = { hasCastlingSquares: true, isCanonical: true };
const hectoplies: Lc0Format = { ...canonical, countsInHundreds: true };
const canonicalV2: Lc0Format = { ...hectoplies, showsOnlyRepetitions: true };

const encodings: readonly Encoding[] = [
  new Lc0Encoding(1, "classical", {}),
  new Lc0Encoding(2, "castling planes", { hasCastlingSquares: true }),
  new Lc0Encoding(3, "canonical", canonical),
  new Lc0Encoding(4, "canonical, hectoplies", hectoplies),
  new Lc0Encoding(5, "canonical v2", canonicalV2),
  new Lc0Encoding(132, "canonical, hectoplies, Armageddon", { ...hectoplies, isArmageddon: true }),
  new Lc0Encoding(133, "canonical v2, Armageddon", { ...canonicalV2, isArmageddon: true }),
  new Maia3Encoding(1003, "Maia-3"),
];
