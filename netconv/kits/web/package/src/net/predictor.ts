// All that is asked of onnxruntime-web.
import type { InferenceSession, Tensor } from "onnxruntime-web";
import type { Downloads } from "./download.js";
import { fromHalves, toHalves } from "./half.js";

export type Backend = "wasm" | "webgpu";
type Runtime = typeof import("onnxruntime-web");

/** A model's outputs, one position after the other. */
export interface Prediction {
  readonly policy: Float32Array;
  readonly value: Float32Array;
  readonly movesLeft?: Float32Array;
}

// netconv's names, and those of `--interface lc0`.
const outputNames = {
  policy: ["output_policy", "/output/policy"],
  value: ["output_value", "/output/wdl", "/output/value"],
  movesLeft: ["output_moves_left", "/output/mlh"],
};

let lastJob: Promise<unknown> = Promise.resolve();

/** The runtime takes one job at a time, for all its sessions together. */
function inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
  const result = lastJob.then(job);
  lastJob = result.catch(() => undefined);
  return result;
}

/** Runs a model on planes. */
export class Predictor {
  /** Undefined if the model takes batches of any size. */
  readonly batchSize?: number;
  private readonly takesHalves: boolean;

  private constructor(
    private readonly runtime: Runtime,
    private readonly session: InferenceSession,
    readonly backend: Backend,
  ) {
    const { shape, type } = session.inputMetadata[0] as InferenceSession.TensorValueMetadata;
    this.batchSize = typeof shape[0] === "number" && shape[0] > 0 ? shape[0] : undefined;
    this.takesHalves = type === "float16";
  }

  /** Throws for `webgpu` if the app was bundled with the runtime that lacks it. */
  static async create(files: Downloads, backend: Backend): Promise<Predictor> {
    const runtime = await import("#onnxruntime");
    runtime.env.wasm.wasmBinary ??= files.runtime;
    // Threads need headers that static hosts often cannot set.
    runtime.env.wasm.numThreads = 1;
    const options = { executionProviders: [backend], logSeverityLevel: 3 } as const;
    return new Predictor(runtime, await inTurn(() => runtime.InferenceSession.create(files.model, options)), backend);
  }

  async predict(planes: Float32Array, count: number): Promise<Prediction> {
    const shape = [count, 112, 8, 8];
    const input = this.takesHalves
      ? new this.runtime.Tensor("float16", toHalves(planes), shape)
      : new this.runtime.Tensor("float32", planes, shape);
    const outputs = await inTurn(() => this.session.run({ [this.session.inputNames[0]]: input }));
    const find = (names: string[]) => names.filter((name) => name in outputs).map((x) => floats(outputs[x]));
    const [[policy], [value]] = [find(outputNames.policy), find(outputNames.value)];
    return { policy, value, movesLeft: find(outputNames.movesLeft).at(0) };
  }

  release(): Promise<void> {
    return inTurn(() => this.session.release());
  }
}

function floats({ type, data }: Tensor): Float32Array {
  return type === "float16" ? fromHalves(data as ArrayBufferView) : (data as Float32Array);
}
