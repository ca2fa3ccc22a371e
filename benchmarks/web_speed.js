// Runs in Chromium. All contenders take turns on each position, so that noise meets them alike.
import * as runtime from "onnxruntime-web/wasm";
import * as release from "./release/src/index.js";
import { bundledNets, Net, Position } from "./src/index.js";

globalThis.measureEvaluation = async ({ games, peerUrl, variants }) => {
  runtime.env.wasm.numThreads = 1;
  const peer = await runtime.InferenceSession.create(peerUrl);
  const nets = [];
  for (const { url, bytes, metadata } of variants) {
    nets.push(await Net.load({ ...bundledNets[0], url: new URL(url, location.href), bytes, metadata }));
  }
  const contenders = [
    (_, planes) => peer.run({ [peer.inputNames[0]]: planes }),
    // The move is played inside the timing, so that no legal moves are known beforehand.
    ...nets.map((net) => (moveTo) => net.evaluation(moveTo())),
  ];
  const times = contenders.map(() => []);
  for (const [number, moves] of games.entries()) {
    const before = new Position(Position.startFEN, moves.slice(0, -1));
    const moveTo = () => {
      const position = before.copy();
      position.play(moves.at(-1));
      return position;
    };
    const planes = new runtime.Tensor(nets[0].encoding.planes(moveTo()), [1, 112, 8, 8]);
    for (const turn of contenders.keys()) {
      const index = (turn + number) % contenders.length;
      const start = performance.now();
      await contenders[index](moveTo, planes);
      times[index].push(performance.now() - start);
    }
  }
  return times;
};

/** Searches as the page does with its shortest thinking time. Gives each kit's nodes a second, the release's first. */
globalThis.measureSearch = async (games) => {
  const kits = [release, { Net, Position }];
  const nets = [await release.Net.load(), await Net.load()];
  const speeds = kits.map(() => []);
  for (const [number, moves] of games.entries()) {
    for (const turn of kits.keys()) {
      const index = (turn + number) % kits.length;
      const position = new kits[index].Position(Position.startFEN, moves);
      const start = performance.now();
      const { nodes } = await nets[index].search(position, { seconds: 1 });
      speeds[index].push((1000 * nodes) / (performance.now() - start));
    }
  }
  return speeds;
};
