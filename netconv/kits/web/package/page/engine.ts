// The page's end of the worker.
import type { Answer, Insight, NetState, Question, Request } from "./messages.js";
import type { Settings } from "./settings.js";

/** An instant reply is hard to follow with the eye. */
const LEAST_REPLY_MILLISECONDS = 400;

export interface EngineListener {
  onState(state: NetState): void;
  onInsight(insight: Insight): void;
  onMove(uci: string): void;
}

export class Engine {
  private readonly listener: EngineListener;
  private worker: Worker | undefined;
  private questionId = 0;
  private askedAt = 0;

  constructor(listener: EngineListener) {
    this.listener = listener;
  }

  /** Each load gets a new worker: that frees the last net's memory, and a runtime that failed once stays broken. */
  load({ net, webgpu }: Settings): void {
    this.worker?.terminate();
    const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    this.worker = worker;
    const receive = (message: NetState | Answer) => {
      if (worker === this.worker) this.receive(message);
    };
    worker.onmessage = ({ data }: MessageEvent<NetState | Answer>) => {
      if (data.kind !== "move") receive(data);
      else setTimeout(() => receive(data), this.askedAt + LEAST_REPLY_MILLISECONDS - performance.now());
    };
    worker.onerror = ({ message }) => receive({ kind: "failed", cause: message || "The page's worker did not load." });
    this.send({ kind: "load", name: net.name, webgpu });
  }

  /** Answers to earlier questions are dropped from now on. */
  ask(question: Question): void {
    this.askedAt = performance.now();
    this.send({ kind: "ask", id: ++this.questionId, question });
  }

  stop(): void {
    this.questionId++;
    this.send({ kind: "stop" });
  }

  private send(request: Request): void {
    this.worker?.postMessage(request);
  }

  private receive(message: NetState | Answer): void {
    if (!("id" in message)) this.listener.onState(message);
    else if (message.id !== this.questionId) return;
    else if (message.kind === "insight") this.listener.onInsight(message.insight);
    else this.listener.onMove(message.uci);
  }
}
