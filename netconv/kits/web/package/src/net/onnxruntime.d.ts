// See "imports" in package.json: Node has its own build, and an app holds the smallest, unless it asks for WebGPU.
declare module "#onnxruntime" {
  export * from "onnxruntime-web";
}
