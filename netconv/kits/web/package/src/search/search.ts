import type { Board } from "../chess/board.js";
import { requireSetting } from "../error.js";
import { Tree, type Evaluate, type SearchResult } from "./tree.js";

export interface SearchOptions {
  readonly nodes?: number;
  /** The time limit. A batch that has begun is still finished. */
  readonly seconds?: number;
  /**
   * The most positions to evaluate at once; 1 makes the most of each node. By default the model's fixed
   * size, or else 1 with WebAssembly and 16 with WebGPU.
   */
  readonly batchSize?: number;
  /** The most memory for the tree, by default 64. A megabyte holds about 500 nodes. */
  readonly megabytes?: number;
  /** Aborting it rejects the promise with its reason. */
  readonly signal?: AbortSignal;
}

export async function search(root: Board, options: SearchOptions, evaluate: Evaluate): Promise<SearchResult> {
  const { seconds = Infinity, batchSize = 1, megabytes = 64 } = options;
  const nodes = options.nodes ?? (options.seconds === undefined ? 800 : Infinity);
  for (const [name, limit] of Object.entries({ nodes, batchSize, megabytes })) {
    requireSetting(limit >= 1, name, "1 or more", limit);
  }
  requireSetting(Number.isInteger(batchSize), "batchSize", "a whole number", batchSize);
  requireSetting(seconds >= 0, "seconds", "0 or more", seconds);

  const end = performance.now() + 1000 * seconds;
  const tree = new Tree(root, (await evaluate([root]))[0]);
  while (tree.canGrow && tree.visits < nodes && performance.now() < end && tree.bytes < 1e6 * megabytes) {
    await tree.grow(Math.min(batchSize, nodes - tree.visits), evaluate);
  }
  return tree.result();
}
