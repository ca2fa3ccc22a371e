// Runs each model on each line of cases.txt, and prints a line with all its outputs.
import { readFileSync } from "node:fs";
import { env, InferenceSession, Tensor } from "onnxruntime-web";

env.wasm.numThreads = 1;
const text = (rows, width) => new Tensor("uint8", new TextEncoder().encode(rows), [rows.length / width, width]);

for (const model of process.argv.slice(2)) {
  const net = await InferenceSession.create(model);
  for (const line of readFileSync("cases.txt", "utf8").split("\n")) {
    const [fens, moves] = line.split("|");
    const inputs = { fens: text(fens, 96), moves: text(moves, 5) };
    for (const name of net.inputNames.slice(2)) inputs[name] = new Tensor("float32", [1200]);
    const results = await net.run(inputs);
    console.log(net.outputNames.flatMap((name) => [...results[name].data]).join(" "));
  }
}
