import { Lc0Error } from "../error.js";
import { stallSeconds, type DownloadOptions } from "../net/download.js";
import type { Job, Reply, Request } from "./messages.js";

interface Waiting extends Pick<DownloadOptions, "onProgress"> {
  resolve(result: unknown): void;
  reject(reason: unknown): void;
}

/** Starts a worker, and turns each job that is sent to it into a promise. */
export class Connection {
  // Bundlers find a worker's script only by this very form.
  private readonly worker = new Worker(new URL("./thread.js", import.meta.url), { type: "module" });
  private readonly waiting = new Map<number, Waiting>();
  private lastId = 0;
  private closedBy: Lc0Error | undefined;
  /** Until its script has arrived, the worker cannot time out by itself. */
  private readonly timer = setTimeout(
    () => this.close(new Lc0Error("failedDownload", `the script of the net's worker did not arrive in ${stallSeconds} seconds`)),
    1000 * stallSeconds,
  );

  constructor() {
    this.worker.onmessage = ({ data: reply }: MessageEvent<Reply>) => {
      clearTimeout(this.timer);
      const waiting = this.waiting.get(reply.id);
      if (reply.kind === "progress") waiting?.onProgress?.(reply.progress);
      else if (reply.kind === "done") waiting?.resolve(reply.result);
      else waiting?.reject(new Lc0Error(reply.code, reply.message));
    };
    // An error without a message means that the browser could not fetch the script.
    this.worker.onerror = ({ message }) =>
      this.close(
        message
          ? new Lc0Error("unusableModel", `the net's worker failed: ${message}`)
          : new Lc0Error("failedDownload", "the script of the net's worker could not be loaded"),
      );
  }

  async run<Result>(job: Job, { signal, onProgress }: DownloadOptions): Promise<Result> {
    signal?.throwIfAborted();
    if (this.closedBy) throw this.closedBy;
    const id = ++this.lastId;
    const abort = () => {
      this.waiting.get(id)?.reject(signal?.reason);
      this.send({ id, kind: "abort" });
    };
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise<Result>((resolve, reject) => {
        this.waiting.set(id, { resolve, reject, onProgress });
        this.send({ id, ...job });
      });
    } finally {
      this.waiting.delete(id);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Ends the worker. Jobs that are under way, and all later ones, fail with `reason`. */
  close(reason = new Lc0Error("unusableModel", "the net has been released")): void {
    this.closedBy ??= reason;
    clearTimeout(this.timer);
    this.worker.terminate();
    for (const waiting of this.waiting.values()) waiting.reject(reason);
  }

  private send(request: Request): void {
    this.worker.postMessage(request);
  }
}
