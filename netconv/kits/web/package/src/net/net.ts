import { bundledNet, readableOnServer, type BundledNet } from "../bundled.js";
import type { Board } from "../chess/board.js";
import { Position } from "../chess/position.js";
import { Encoding } from "../encoding/encoding.js";
import type { HistoryFill } from "../encoding/history.js";
import { planesSize } from "../encoding/planes.js";
import { Lc0Error, messageOf, requireSetting } from "../error.js";
import { largestBatch, search, type SearchOptions } from "../search/search.js";
import type { SearchResult } from "../search/tree.js";
import { download, type DownloadOptions } from "./download.js";
import { Evaluation } from "./evaluation.js";
import { pauses } from "./pause.js";
import { Predictor, type Backend } from "./predictor.js";

export interface LoadOptions extends DownloadOptions {
  /** By default `wasm`. `webgpu` needs the bundler's condition "webgpu", and falls back: see `Net.backend`. */
  readonly backend?: Backend;
}

export interface Cancellable {
  /** Aborting it rejects the promise with its reason. */
  readonly signal?: AbortSignal;
}

/** A chess net: positions go in, and ranked legal moves come out. */
export class Net {
  /** Maia-3's rating for the side to move. Undefined means 1500. */
  rating: number | undefined;
  /** The other side's rating. Undefined means the same as `rating`. */
  opponentRating: number | undefined;
  /** Maia-3 ignores it, and always repeats the first position. */
  historyFill: HistoryFill = "fenOnly";

  private constructor(
    private readonly predictor: Predictor,
    readonly encoding: Encoding,
    private readonly isSoftmaxed: boolean,
  ) {}

  /** Loads one of `bundledNets`, also by its name or its file's name. By default the first. */
  static async load(which?: string | BundledNet, options: LoadOptions = {}): Promise<Net> {
    const bundled = readableOnServer(typeof which === "object" ? which : bundledNet(which));
    const { backend = "wasm", signal } = options;
    requireSetting(["wasm", "webgpu"].includes(backend), "a backend", "wasm or webgpu", backend);
    const encoding = Encoding.of(bundled);
    const isSoftmaxed = bundled.metadata["netconv.value"] === "wdl_probabilities";
    const files = await download(bundled, options);

    const start = async (backend: Backend) => {
      const net = new Net(await Predictor.create(files, backend), encoding, isSoftmaxed);
      try {
        await net.evaluation(new Position(), { signal }); // some faults show only in a run
        return net;
      } catch (error) {
        await net.release();
        throw error;
      }
    };
    try {
      return await (backend === "webgpu" ? start("webgpu").catch(() => start("wasm")) : start("wasm"));
    } catch (cause) {
      signal?.throwIfAborted();
      const message = `the model of ${bundled.name} could not be started: ${messageOf(cause)}`;
      throw new Lc0Error("unusableModel", message, { cause });
    }
  }

  /** The backend that is in use, which may be the fallback. */
  get backend(): Backend {
    return this.predictor.backend;
  }

  /** Whether the net plays at any level, as Maia-3 does. Other nets throw if a rating is set. */
  get takesRatings(): boolean {
    return this.encoding.takesRatings;
  }

  /** Evaluates the position as it is now. You may play on in it, or change the ratings, meanwhile. */
  async evaluation(position: Position, options: Cancellable = {}): Promise<Evaluation> {
    return (await this.evaluations([position], options))[0];
  }

  /** Evaluates any number of positions, in batches. */
  async evaluations(positions: readonly Position[], { signal }: Cancellable = {}): Promise<Evaluation[]> {
    const boards = positions.map((position) => position.board);
    const encode = this.encoding.encoder(this);
    return this.evaluate(boards, (board) => encode(board, board.sideToMove), pauses(signal));
  }

  /**
   * Searches as Lc0 does, until the first limit. With neither `nodes` nor `seconds`, it takes 800 nodes.
   * Leela's nets are weak without a search, and Maia plays like a person only without one.
   */
  async search(position: Position, options: SearchOptions = {}): Promise<SearchResult> {
    const root = position.board;
    const [encode, pause] = [this.encoding.encoder(this), pauses(options.signal)];
    // A model with a fixed batch, or one on a GPU, takes about as long for one position as for a full batch.
    const fullBatch = this.predictor.batchSize ?? (this.backend === "webgpu" ? largestBatch : undefined);
    return search(root, { ...options, batchSize: options.batchSize ?? fullBatch }, (boards) =>
      this.evaluate(boards, (board) => encode(board, root.sideToMove), pause),
    );
  }

  /** Frees the model's memory, which the garbage collector does not. The net is of no use afterwards. */
  release(): Promise<void> {
    return this.predictor.release();
  }

  private async evaluate(
    boards: readonly Board[],
    encode: (board: Board) => Float32Array,
    pause: () => Promise<void>,
  ): Promise<Evaluation[]> {
    const evaluations: Evaluation[] = [];
    await pause();
    while (evaluations.length < boards.length) {
      const size = this.predictor.batchSize ?? Math.min(boards.length - evaluations.length, largestBatch);
      const batch = boards.slice(evaluations.length, evaluations.length + size);
      const planes = new Float32Array(size * planesSize);
      batch.forEach((board, row) => planes.set(encode(board), row * planesSize));
      const { policy, value, movesLeft } = await this.predictor.predict(planes, size);
      batch.forEach((board, row) => {
        const part = (all: Float32Array) => all.subarray((row * all.length) / size, ((row + 1) * all.length) / size);
        const own = { policy: part(policy), value: part(value), movesLeft: movesLeft && part(movesLeft) };
        evaluations.push(new Evaluation(board, this.encoding, own, this.isSoftmaxed));
      });
      await pause();
    }
    return evaluations;
  }
}
