// What the page and the worker say to each other.
import type { StoredPosition, WinDrawLoss } from "../src/index.js";

export type NetState =
  | { kind: "loading"; loadedBytes: number }
  | { kind: "ready"; usesWebGpu: boolean }
  | { kind: "failed"; cause: string };

/** What the net sees at first sight, for the side to move. */
export interface Insight {
  likely: { san: string; probability: number }[];
  wdl: WinDrawLoss | undefined;
  value: number;
}

export interface Question {
  position: StoredPosition;
  rating: number | undefined;
  /** The time for choosing a move. Without it, only the insight is wanted. */
  seconds: number | undefined;
}

/** Each request ends the work on the question before it. */
export type Request =
  | { kind: "load"; name: string; webgpu: boolean }
  | { kind: "ask"; id: number; question: Question }
  | { kind: "stop" };

export type Answer = { kind: "insight"; id: number; insight: Insight } | { kind: "move"; id: number; uci: string };
