// The runtime under Node. Its own Node build imports a file beside itself, so it stops working once it is bundled.
import { existsSync, readFileSync } from "node:fs";

// Turbopack copies this file into a server's build, and rewrites the address.
const copy = new URL("onnxruntime-web/ort-wasm-simd-threaded.wasm", import.meta.url);

/** The browser's build works anywhere if it is given its WebAssembly. */
async function bundled() {
  const runtime = await import("onnxruntime-web/wasm");
  runtime.env.wasm.wasmBinary = readFileSync(copy);
  return runtime;
}

/** Unlike an import, this call is left alone by bundlers. */
function installed() {
  return process.getBuiltinModule("node:module").createRequire(import.meta.url)("onnxruntime-web");
}

export const { env, InferenceSession, Tensor } = existsSync(copy) ? await bundled() : installed();
