// What a person can choose about the opponent.
import { bundledNet, type BundledNet } from "../src/index.js";

export interface Settings {
  net: BundledNet;
  /** Only a net that takes ratings uses this. */
  rating: number;
  /** With 0 there is no search, and the move is drawn from the net's likely ones. */
  seconds: number;
  /** This is never saved: it can crash a phone's tab, and would then do so again on each visit. */
  webgpu: boolean;
}

export const RATINGS = { least: 600, usual: 1500, most: 2600 };
export const THINKING_SECONDS = [0, 1, 3, 10, 30];

export function defaultSettings(): Settings {
  return { net: bundledNet(), rating: RATINGS.usual, seconds: 0, webgpu: false };
}
