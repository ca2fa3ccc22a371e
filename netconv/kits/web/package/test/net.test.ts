// What holds for any net, tried with the first.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import type { Board } from "../src/chess/board.js";
import { bundledNet, Net, Position, type Progress, type SearchOptions } from "../src/index.js";
import { fromHalves, toHalves } from "../src/net/half.js";
import { search } from "../src/search/search.js";

const progress: Progress[] = [];
let net: Net;
beforeAll(async () => {
  net = await Net.load(undefined, { backend: "webgpu", onProgress: (step) => progress.push(step) });
}, 600_000);

test("loading reports its progress, and falls back from WebGPU", () => {
  const total = bundledNet().bytes;
  expect([progress[0].loaded, progress.at(-1), net.backend]).toEqual([0, { loaded: total, total }, "wasm"]);
});

test.each([
  [404, "text/plain", "status 404"],
  [200, "text/html", "it is missing, and the host sent a web page"],
  [200, "application/octet-stream", "it has 15 bytes"],
])("a host's answer %i of %s names the cause", async (status, type, cause) => {
  const server = createServer((_, response) => {
    response.writeHead(status, { "Content-Type": type }).end("<!doctype html>");
  });
  onTestFinished(() => void server.close());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/net.onnx`);
  await expect(Net.load({ ...bundledNet(), url })).rejects.toThrow(cause);
});

test("an unknown name lists the nets", async () => {
  await expect(Net.load("no such net")).rejects.toThrow(bundledNet().name);
});

test("at a game's end the chances are its result", async () => {
  const mated = new Position(Position.startFEN, ["f3", "e5", "g4", "Qh4#"]);
  const evaluation = await net.evaluation(mated);
  expect([evaluation.value, evaluation.chooseMove()]).toEqual([-1, undefined]);
  expect(await net.search(mated)).toMatchObject({ value: -1, bestMove: undefined, nodes: 1 });
});

test("sampling follows the probabilities, down to the floor", async () => {
  const evaluation = await net.evaluation(new Position());
  const [first, second] = evaluation.moves;
  const plain = { temperature: 1, floor: 0 };
  expect(evaluation.chooseMove({ ...plain, random: () => first.probability * 0.999 })).toBe(first.move);
  expect(evaluation.chooseMove({ ...plain, random: () => first.probability + second.probability / 2 })).toBe(second.move);
  expect(evaluation.chooseMove({ floor: second.probability, random: () => 1 - 1e-9 })).toBe(second.move);
  expect(evaluation.chooseMove({ floor: 1 })).toBe(first.move);
  expect(evaluation.chooseMove({ temperature: 0 })).toBe(first.move);
  expect(() => evaluation.chooseMove({ temperature: NaN })).toThrow("temperature");
});

test.each([1, 8])("a search in batches of %i makes as many visits as it was told", async (batchSize) => {
  const { nodes, moves, line, bestMove } = await net.search(new Position(), { nodes: 20, batchSize });
  expect([nodes, moves.reduce((sum, move) => sum + move.visits, 1)]).toEqual([20, 20]);
  expect(new Position(Position.startFEN, line).moves[0]).toBe(bestMove);
});

test("a search takes growing batches against the clock, and single positions under a limit of nodes", async () => {
  async function batchSizes(options: SearchOptions): Promise<number[]> {
    const sizes: number[] = [];
    await search(new Position().board, options, (boards) => {
      sizes.push(boards.length);
      // Every move is as likely as any other, so that no two visits of a batch meet.
      const even = (board: Board) => board.legalMoves.map((move) => ({ move, index: 0, logit: 0, probability: 0 }));
      return Promise.resolve(boards.map((board) => ({ value: 0, moves: even(board) })));
    });
    return sizes;
  }
  const timed = await batchSizes({ seconds: 600, megabytes: 1 });
  expect([timed[1], Math.max(...timed), Math.max(...(await batchSizes({ nodes: 100 })))]).toEqual([1, 16, 1]);
});

test("a search ends when its time is up, or when it is aborted", async () => {
  expect((await net.search(new Position(), { seconds: 0 })).nodes).toBe(1);
  const endless = { nodes: Infinity, signal: AbortSignal.timeout(20) };
  await expect(net.search(new Position(), endless)).rejects.toMatchObject({ name: "TimeoutError" });
  await expect(net.search(new Position(), { nodes: 0 })).rejects.toThrow("nodes must be 1 or more");
});

test("every finite float16 survives the way there and back", () => {
  const halves = Uint16Array.from({ length: 0x7c00 }, (_, bits) => bits);
  expect(toHalves(fromHalves(halves)).every((bits, place) => bits === place)).toBe(true);
  expect([...fromHalves(Uint16Array.of(0x3c00, 0xc100, 0x7c00))]).toEqual([1, -2.5, Infinity]);
});
