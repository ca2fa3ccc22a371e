import { Lc0Error } from "./error.js";
import { bundledNets } from "./nets.js";

/** A model that netconv put into this package. `bundledNets` lists them. */
export interface BundledNet {
  readonly name: string;
  /** Of the net that the model was made from, such as `maia-1100.pb.gz`. */
  readonly fileName: string;
  /** Changes whenever the model does. */
  readonly fingerprint: string;
  /** The model's size. */
  readonly bytes: number;
  readonly metadata: Readonly<Record<string, string>>;
  readonly url: URL;
}

/** Finds a net by its name or its file's name. Without either, the first. */
export function bundledNet(name?: string): BundledNet {
  const net =
    bundledNets.find((net) => name === undefined || net.name === name) ??
    bundledNets.find((net) => net.fileName === name);
  if (net) return net;
  const known = bundledNets.map((net) => net.name).join(", ");
  throw new Lc0Error("unknownNet", `there is no net ${JSON.stringify(name)}; the package has ${known}`);
}

/**
 * In a Next.js server, webpack rewrites a model's address to a path that only a browser can use. It leaves
 * this file's own address, so the model is found from there. @internal
 */
export function readableOnServer(net: BundledNet): BundledNet {
  if (net.url.protocol || typeof location !== "undefined") return net;
  return { ...net, url: new URL(import.meta.url.replace(/lib\/bundled\.js$/, `models/${net.name}.onnx`)) };
}
