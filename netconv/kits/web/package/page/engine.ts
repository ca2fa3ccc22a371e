// Asks the net, which runs in a worker, about the game's position.
import { messageOf } from "../src/error.js";
import { Lc0Error, type Position, type WinDrawLoss } from "../src/index.js";
import { stallSeconds } from "../src/net/download.js";
import { WorkerNet } from "../src/worker/index.js";
import workerUrl from "../src/worker/thread.js?worker&url";
import { RUNTIME } from "./runtime.js";
import type { Settings } from "./settings.js";

/** An instant reply is hard to follow with the eye. */
const LEAST_REPLY_MILLISECONDS = 400;
const LIKELY_MOVES_SHOWN = 4;

export type Failure = "download" | "run" | "crash";

export type NetState =
  | { kind: "loading"; loaded: number; total: number }
  | { kind: "ready"; usesWebGpu: boolean }
  | { kind: "failed"; failure: Failure; cause: string };

/** What the net sees at first sight, for the side to move. */
export interface Insight {
  likely: { san: string; probability: number }[];
  wdl: WinDrawLoss | undefined;
  value: number;
}

export interface Question {
  position: Position;
  rating: number | undefined;
  /** The time for choosing a move. Without it, only the insight is wanted. */
  seconds: number | undefined;
}

export interface EngineListener {
  onState(state: NetState): void;
  onInsight(insight: Insight): void;
  onMove(uci: string): void;
}

export class Engine {
  private readonly listener: EngineListener;
  private net: WorkerNet | undefined;
  private loading = new AbortController();
  private asking = new AbortController();

  constructor(listener: EngineListener) {
    this.listener = listener;
  }

  /** Each load gets a new worker: that frees the last net's memory, and a runtime that failed once stays broken. */
  load({ net, webgpu }: Settings, lastFailure: Failure | undefined): void {
    this.stop();
    this.loading.abort();
    void this.net?.release();
    this.net = undefined;
    this.loading = this.start(async (signal) => {
      if (lastFailure) await refetchWorker();
      this.net = await WorkerNet.load(net, {
        backend: webgpu ? "webgpu" : "wasm",
        runtime: RUNTIME,
        // A damaged file of the right size shows only when it is run.
        cache: lastFailure === "run" ? "reload" : "default",
        onProgress: (progress) => this.listener.onState({ kind: "loading", ...progress }),
        signal,
      });
      this.listener.onState({ kind: "ready", usesWebGpu: this.net.backend === "webgpu" });
    });
  }

  /** Ends the work on the question before it. */
  ask(question: Question): void {
    this.stop();
    const { net } = this;
    if (net) this.asking = this.start((signal) => this.answer(net, question, signal));
  }

  stop(): void {
    this.asking.abort();
  }

  private start(job: (signal: AbortSignal) => Promise<void>): AbortController {
    const controller = new AbortController();
    job(controller.signal).catch((error: unknown) => {
      const failure = error instanceof Lc0Error && error.code === "failedDownload" ? "download" : "run";
      if (!controller.signal.aborted) this.listener.onState({ kind: "failed", failure, cause: messageOf(error) });
    });
    return controller;
  }

  private async answer(net: WorkerNet, { position, rating, seconds }: Question, signal: AbortSignal): Promise<void> {
    const leastWait = new Promise((resolve) => setTimeout(resolve, LEAST_REPLY_MILLISECONDS));
    net.rating = rating;
    const evaluation = await net.evaluation(position, { signal });
    const likely = evaluation.moves
      .slice(0, LIKELY_MOVES_SHOWN)
      .map(({ move, probability }) => ({ san: position.san(move), probability }));
    this.listener.onInsight({ likely, wdl: evaluation.wdl, value: evaluation.value });
    if (seconds === undefined) return;

    const move = seconds > 0 ? (await net.search(position, { seconds, signal })).bestMove : evaluation.chooseMove();
    await leastWait;
    if (move && !signal.aborted) this.listener.onMove(move.uci);
  }
}

/** Replaces the worker's script in the browser's cache. If this fails, starting the worker will name the cause. */
function refetchWorker(): Promise<unknown> {
  return fetch(workerUrl, { cache: "reload", signal: AbortSignal.timeout(1000 * stallSeconds) })
    .then((response) => response.blob())
    .catch(console.warn);
}
