import type { Board } from "../chess/board.js";
import { requireSetting } from "../error.js";
import { Tree, type Evaluate, type SearchResult } from "./tree.js";

export interface SearchOptions {
  readonly nodes?: number;
  /** The time limit. A batch that has begun is still finished. */
  readonly seconds?: number;
  /**
   * The most positions to evaluate at once; 1 makes the most of each node. By default the model's fixed
   * size, or 16 with WebGPU. With WebAssembly it is 1 under a limit of nodes, and otherwise grows to 16.
   */
  readonly batchSize?: number;
  /** The most memory for the tree, by default 64. A megabyte holds about 500 nodes. */
  readonly megabytes?: number;
  /** Aborting it rejects the promise with its reason. */
  readonly signal?: AbortSignal;
}

/** This limits a model that takes any batch size. It bounds the memory, and the wait for a cancellation. */
export const largestBatch = 16;

export async function search(root: Board, options: SearchOptions, evaluate: Evaluate): Promise<SearchResult> {
  const { seconds = Infinity, batchSize, megabytes = 64 } = options;
  const nodes = options.nodes ?? (options.seconds === undefined ? 800 : Infinity);
  for (const [name, limit] of Object.entries({ nodes, batchSize: batchSize ?? 1, megabytes })) {
    requireSetting(limit >= 1, name, "1 or more", limit);
  }
  requireSetting(Number.isInteger(batchSize ?? 1), "batchSize", "a whole number", batchSize);
  requireSetting(seconds >= 0, "seconds", "0 or more", seconds);

  const end = performance.now() + 1000 * seconds;
  const tree = new Tree(root, (await evaluate([root]))[0]);
  while (tree.canGrow && tree.visits < nodes && performance.now() < end && tree.bytes < 1e6 * megabytes) {
    const size = batchSize ?? (nodes === Infinity ? batchAgainstTheClock(tree.visits) : 1);
    await tree.grow(Math.min(size, nodes - tree.visits), evaluate);
  }
  return tree.result();
}

/**
 * A batch is evaluated faster than single positions, but is chosen without their results. So it stays a small
 * share of the tree, which also keeps a slow net from running far past its time.
 */
function batchAgainstTheClock(visits: number): number {
  return Math.min(Math.ceil(visits / 4), largestBatch);
}
