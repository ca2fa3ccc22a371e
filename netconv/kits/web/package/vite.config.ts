import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { defaultClientConditions, defineConfig, type Plugin } from "vite";

/** Puts the nets' notice beside the page, with the credits and licences of what else the page holds. */
function notice(): Plugin {
  const read = (path: string) => readFileSync(new URL(path, import.meta.url), "utf8").trim();
  return {
    name: "notice",
    generateBundle() {
      const parts = [
        read("NOTICE.txt"),
        read("page/CREDITS.txt"),
        `chess.js\n\n${read("node_modules/chess.js/LICENSE")}`,
        `cm-chessboard\n\n${read("node_modules/cm-chessboard/LICENSE")}`,
      ];
      // The byte order mark tells a browser the encoding, which many hosts do not.
      this.emitFile({ type: "asset", fileName: "NOTICE.txt", source: `\uFEFF${parts.join("\n\n----\n\n")}\n` });
    },
  };
}

export default defineConfig(({ mode }) => {
  // The page holds one runtime. The one with WebGPU is twice as large, so only `--mode webgpu` takes it.
  const hasWebGpu = mode === "webgpu";
  const runtime = `onnxruntime-web/ort-wasm-simd-threaded${hasWebGpu ? ".asyncify" : ""}.wasm`;
  const bytes = statSync(createRequire(import.meta.url).resolve(runtime)).size;
  return {
    // With relative addresses the page works from any folder of a host.
    base: "./",
    // A missing model gets a 404, and not the page in its place.
    appType: "mpa",
    plugins: [notice()],
    resolve: {
      alias: { "runtime.wasm?url": `${runtime}?url` },
      conditions: [...defaultClientConditions, ...(hasWebGpu ? ["webgpu"] : [])],
    },
    define: { RUNTIME_FACTS: JSON.stringify({ bytes, hasWebGpu }) },
    // As one file, the worker leaves no download that the page does not watch.
    worker: { format: "es", rolldownOptions: { output: { codeSplitting: false } } },
    // The runtime finds its WebAssembly beside its own file, so it has to stay where it is.
    optimizeDeps: { exclude: ["onnxruntime-web"] },
    build: { assetsInlineLimit: 0, target: ["safari16.5", "ios16.5", "chrome112", "firefox121"] },
  };
});
