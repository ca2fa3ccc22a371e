import type { BundledNet } from "../bundled.js";
import { Lc0Error, messageOf } from "../error.js";

/** Bytes of the model. */
export interface Progress {
  readonly loaded: number;
  readonly total: number;
}

export interface DownloadOptions {
  /** Follows the model's download. The runtime's own comes on top, and is not counted. */
  readonly onProgress?: (progress: Progress) => void;
  readonly signal?: AbortSignal;
}

export async function download(net: BundledNet, options: DownloadOptions): Promise<Uint8Array> {
  try {
    return await read(await open(net.url, options.signal), net.bytes, options.onProgress);
  } catch (cause) {
    options.signal?.throwIfAborted();
    const message = `the model of ${net.name} could not be loaded from ${net.url}: ${messageOf(cause)}`;
    throw new Lc0Error("failedDownload", message, { cause });
  }
}

async function open(url: URL, signal?: AbortSignal): Promise<Response> {
  if (url.protocol === "file:" && typeof process !== "undefined") {
    // Node cannot fetch a file. Unlike an import, this call is left alone by bundlers.
    return new Response(await process.getBuiltinModule("node:fs/promises").readFile(url, { signal }));
  }
  const response = await fetch(url, { signal });
  if (response.status === 403 && url.pathname.includes("/@fs/")) {
    throw new Error("Vite denies files outside your app; add this package's folder to server.fs.allow");
  }
  if (!response.ok) throw new Error(`the host answered with status ${response.status}`);
  return response;
}

async function read(
  response: Response,
  total: number,
  onProgress?: (progress: Progress) => void,
): Promise<Uint8Array> {
  const [model, reader] = [new Uint8Array(total), response.body!.getReader()];
  let loaded = 0;
  onProgress?.({ loaded, total });
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    if (loaded + chunk.value.length <= total) model.set(chunk.value, loaded);
    loaded += chunk.value.length;
    onProgress?.({ loaded: Math.min(loaded, total), total });
  }
  if (loaded === total) return model;
  // Many hosts answer with their index.html for any file that they lack.
  const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
  throw new Error(isPage ? "it is missing, and the host sent a web page" : `it has ${loaded} bytes, not ${total}`);
}
