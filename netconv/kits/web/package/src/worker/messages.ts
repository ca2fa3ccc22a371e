// What a `WorkerNet` and its thread say to each other. A request and its replies share an id.
import type { BundledNet } from "../bundled.js";
import type { StoredPosition } from "../chess/position.js";
import type { EncodingOptions } from "../encoding/encoding.js";
import type { Lc0Error } from "../error.js";
import type { Progress } from "../net/download.js";
import type { LoadOptions } from "../net/net.js";
import type { SearchOptions } from "../search/search.js";

/** Functions, signals and URL objects cannot be sent to a worker. */
export type Job =
  | { kind: "load"; net: Omit<BundledNet, "url">; url: string; options: Omit<LoadOptions, "signal" | "onProgress"> }
  | { kind: "evaluate"; positions: StoredPosition[]; settings: EncodingOptions }
  | { kind: "search"; position: StoredPosition; settings: EncodingOptions; options: Omit<SearchOptions, "signal"> };

export type Request = { id: number } & (Job | { kind: "abort" });

export type Reply = { id: number } & (
  | { kind: "progress"; progress: Progress }
  | { kind: "done"; result: unknown }
  | { kind: "failed"; code: Lc0Error["code"]; message: string }
);
