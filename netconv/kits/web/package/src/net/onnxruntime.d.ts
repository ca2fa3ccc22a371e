// See "imports" in package.json: Node has its own build, and a browser gets the smallest.
declare module "#onnxruntime" {
  export * from "onnxruntime-web";
}
