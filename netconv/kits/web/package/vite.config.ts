import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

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

export default defineConfig({
  // With relative addresses the page works from any folder of a host.
  base: "./",
  // A missing model gets a 404, and not the page in its place.
  appType: "mpa",
  plugins: [notice()],
  worker: { format: "es" },
  // The runtime finds its WebAssembly beside its own file, so it has to stay where it is.
  optimizeDeps: { exclude: ["onnxruntime-web"] },
  build: { assetsInlineLimit: 0 },
});
