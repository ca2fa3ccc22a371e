// What a person can choose about the opponent.
import { bundledNet, type BundledNet } from "../src/index.js";

export interface Settings {
  net: BundledNet;
  /** Used by Maia-3 only. */
  rating: number;
  /** With 0 there is no search, and the move is drawn from the net's likely ones. */
  seconds: number;
  webgpu: boolean;
}

export const RATINGS = { least: 600, usual: 1500, most: 2600 };
export const THINKING_SECONDS = [0, 1, 3, 10, 30];

export function takesRatings(net: BundledNet): boolean {
  return net.metadata["netconv.input_format"] === "1003";
}

/** Nothing but its name tells an older Maia from any other Lc0 net. */
export function isMaia(net: BundledNet): boolean {
  return takesRatings(net) || /maia/i.test(net.fileName);
}

export function usualSeconds(net: BundledNet): number {
  return isMaia(net) ? 0 : 1;
}

export function defaultSettings(): Settings {
  const net = bundledNet();
  return { net, rating: RATINGS.usual, seconds: usualSeconds(net), webgpu: false };
}
