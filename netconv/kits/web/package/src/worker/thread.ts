// The script of a `WorkerNet`'s worker. It holds one net.
// Importing the runtime at once keeps the worker one file, which Vite 7 needs by default.
import "#onnxruntime";
import { Position } from "../chess/position.js";
import { Lc0Error, messageOf } from "../error.js";
import { Net } from "../net/net.js";
import type { Job, Reply, Request } from "./messages.js";

let net: Net;
const running = new Map<number, AbortController>();
const reply = (message: Reply) => postMessage(message);

addEventListener("message", ({ data: request }: MessageEvent<Request>) => {
  const { id } = request;
  if (request.kind === "abort") return running.get(id)?.abort();
  const controller = new AbortController();
  running.set(id, controller);
  run(request, id, controller.signal)
    .then((result) => reply({ id, kind: "done", result }))
    .catch((error: unknown) => {
      const code = error instanceof Lc0Error ? error.code : "unusableModel";
      reply({ id, kind: "failed", code, message: messageOf(error) });
    })
    .finally(() => running.delete(id));
});

async function run(job: Job, id: number, signal: AbortSignal): Promise<unknown> {
  if (job.kind === "load") {
    net = await Net.load(
      { ...job.net, url: new URL(job.url) },
      { ...job.options, signal, onProgress: (progress) => reply({ id, kind: "progress", progress }) },
    );
    return net.backend;
  }
  Object.assign(net, job.settings);
  if (job.kind === "search") return net.search(Position.fromJSON(job.position), { ...job.options, signal });
  const positions = job.positions.map((stored) => Position.fromJSON(stored));
  return net.evaluations(positions, { signal });
}
