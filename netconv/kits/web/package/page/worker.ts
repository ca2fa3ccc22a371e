// Runs one net away from the page, which so never freezes.
import { messageOf } from "../src/error.js";
import { Net, Position } from "../src/index.js";
import type { Answer, NetState, Question, Request } from "./messages.js";

const LIKELY_MOVES_SHOWN = 4;

let net: Net | undefined;
let current = new AbortController();
let queue = Promise.resolve();

const send = (message: NetState | Answer) => postMessage(message);

addEventListener("message", ({ data: request }: MessageEvent<Request>) => {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  // One job at a time, so that a question waits for the net to load.
  queue = queue.then(async () => {
    try {
      if (request.kind === "load") await load(request.name, request.webgpu);
      if (request.kind === "ask" && net && !signal.aborted) await answer(net, request.id, request.question, signal);
    } catch (error) {
      if (error !== signal.reason) send({ kind: "failed", cause: messageOf(error) });
    }
  });
});

async function load(name: string, webgpu: boolean): Promise<void> {
  net = await Net.load(name, {
    backend: webgpu ? "webgpu" : "wasm",
    onProgress: ({ loaded }) => send({ kind: "loading", loadedBytes: loaded }),
  });
  send({ kind: "ready", usesWebGpu: net.backend === "webgpu" });
}

async function answer(net: Net, id: number, question: Question, signal: AbortSignal): Promise<void> {
  const { rating, seconds } = question;
  const position = Position.fromJSON(question.position);
  net.rating = rating;
  const evaluation = await net.evaluation(position, { signal });
  const likely = evaluation.moves
    .slice(0, LIKELY_MOVES_SHOWN)
    .map(({ move, probability }) => ({ san: position.san(move), probability }));
  send({ kind: "insight", id, insight: { likely, wdl: evaluation.wdl, value: evaluation.value } });
  if (seconds === undefined) return;

  const move = seconds > 0 ? (await net.search(position, { seconds, signal })).bestMove : evaluation.chooseMove();
  if (move) send({ kind: "move", id, uci: move.uci });
}
