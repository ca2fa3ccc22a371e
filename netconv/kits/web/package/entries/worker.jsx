// See index.jsx for why this file exists.
export * from "../lib/worker/index.js";
