// The one build of ONNX Runtime that this page holds. vite.config.ts chooses it.
import url from "runtime.wasm?url";

declare const RUNTIME_FACTS: { bytes: number; hasWebGpu: boolean };

export const RUNTIME = { ...RUNTIME_FACTS, url };
