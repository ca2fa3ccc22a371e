// This is "lc0-kit/worker". It is a separate entry, so that an app without a worker bundles none.
import { bundledNet, type BundledNet } from "../bundled.js";
import { moveOf, type Move } from "../chess/move.js";
import type { Position } from "../chess/position.js";
import { Encoding, type EncodingOptions } from "../encoding/encoding.js";
import type { HistoryFill } from "../encoding/history.js";
import { Evaluation } from "../net/evaluation.js";
import type { Cancellable, LoadOptions, Net } from "../net/net.js";
import type { Backend } from "../net/predictor.js";
import type { SearchOptions } from "../search/search.js";
import type { SearchResult } from "../search/tree.js";
import { Connection } from "./connection.js";

/** A `Net` that runs in a web worker of its own, so that the page never freezes. It is used in the same way. */
export class WorkerNet implements Pick<Net, keyof Net> {
  rating: number | undefined;
  opponentRating: number | undefined;
  historyFill: HistoryFill = "fenOnly";

  private constructor(
    private readonly connection: Connection,
    readonly encoding: Encoding,
    readonly backend: Backend,
  ) {}

  static async load(which?: string | BundledNet, loadOptions: LoadOptions = {}): Promise<WorkerNet> {
    const { url, ...net } = typeof which === "object" ? which : bundledNet(which);
    const { signal, onProgress, ...options } = loadOptions;
    const encoding = Encoding.of(net);
    const connection = new Connection();
    try {
      // Some bundlers make the address relative to the page, and a worker has another base.
      const job = { kind: "load", net, url: new URL(url, location.href).href, options } as const;
      return new WorkerNet(connection, encoding, await connection.run(job, { signal, onProgress }));
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  get takesRatings(): boolean {
    return this.encoding.takesRatings;
  }

  async evaluation(position: Position, options: Cancellable = {}): Promise<Evaluation> {
    return (await this.evaluations([position], options))[0];
  }

  async evaluations(positions: readonly Position[], options: Cancellable = {}): Promise<Evaluation[]> {
    const stored = positions.map((position) => position.toJSON());
    const job = { kind: "evaluate", positions: stored, settings: this.settings } as const;
    // A message carries an object's fields, but not its methods.
    return (await this.connection.run<Evaluation[]>(job, options)).map((fields) =>
      Object.assign(Object.create(Evaluation.prototype) as Evaluation, withOwnMoves(fields)),
    );
  }

  async search(position: Position, { signal, ...options }: SearchOptions = {}): Promise<SearchResult> {
    const job = { kind: "search", position: position.toJSON(), settings: this.settings, options } as const;
    const result = await this.connection.run<SearchResult>(job, { signal });
    return { ...withOwnMoves(result), line: result.line.map(ownMove) };
  }

  /** Ends the worker, which frees all its memory. Work that is under way fails. */
  release(): Promise<void> {
    this.connection.close();
    return Promise.resolve();
  }

  private get settings(): EncodingOptions {
    return { rating: this.rating, opponentRating: this.opponentRating, historyFill: this.historyFill };
  }
}

/** A move arrives as a copy. This finds the one object for it, so that `===` still compares moves. */
function ownMove({ from, to, promotion }: Move): Move {
  return moveOf(from, to, promotion);
}

function withOwnMoves<Result extends Evaluation | SearchResult>(result: Result): Result {
  const moves = result.moves.map((entry) => ({ ...entry, move: ownMove(entry.move) }));
  return { ...result, moves, bestMove: result.bestMove && ownMove(result.bestMove) };
}
