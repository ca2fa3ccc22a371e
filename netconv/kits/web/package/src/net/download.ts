import type { BundledNet } from "../bundled.js";
import { Lc0Error, messageOf } from "../error.js";

/** A download fails after this long without a byte. A slow one may take any time. */
export const stallSeconds = 30;

/** Bytes of the model, and of the runtime if that is given. */
export interface Progress {
  readonly loaded: number;
  readonly total: number;
}

export interface DownloadOptions {
  /** The runtime's `.wasm` file. Without this, the runtime fetches it unseen: with no progress and no time-out. */
  readonly runtime?: { readonly url: string; readonly bytes: number };
  /** As in `fetch`. A cached file of the wrong size is fetched again in any case. */
  readonly cache?: RequestCache;
  readonly onProgress?: (progress: Progress) => void;
  readonly signal?: AbortSignal;
}

export interface Downloads {
  readonly model: Uint8Array;
  readonly runtime?: Uint8Array;
}

interface Source {
  readonly title: string;
  readonly url: URL;
  readonly bytes: number;
}

/** The host's answer is not the file. */
class WrongAnswer extends Error {}

export async function download(
  net: BundledNet,
  { runtime, onProgress, ...options }: DownloadOptions,
): Promise<Downloads> {
  const total = net.bytes + (runtime?.bytes ?? 0);
  const get = async (source: Source, before: number) => {
    const report = (loaded: number) => onProgress?.({ loaded: before + loaded, total });
    try {
      return await attempt(source, options, report).catch((error: unknown) => {
        // The browser may have cached a wrong answer that the host no longer gives.
        if (error instanceof WrongAnswer) return attempt(source, { ...options, cache: "reload" }, report);
        throw error;
      });
    } catch (cause) {
      options.signal?.throwIfAborted();
      const message = `${source.title} could not be loaded from ${source.url}: ${messageOf(cause)}`;
      throw new Lc0Error("failedDownload", message, { cause });
    }
  };
  const model = await get({ ...net, title: `the model of ${net.name}` }, 0);
  if (!runtime) return { model };
  const url = new URL(runtime.url, globalThis.location?.href);
  return { model, runtime: await get({ title: "the runtime", url, bytes: runtime.bytes }, net.bytes) };
}

async function attempt(
  { url, bytes }: Source,
  { cache, signal }: DownloadOptions,
  report: (loaded: number) => void,
): Promise<Uint8Array> {
  signal?.throwIfAborted();
  // AbortSignal.any would do this, but needs Safari 17.4.
  const controller = new AbortController();
  const abort = () => controller.abort();
  signal?.addEventListener("abort", abort);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const advance = (loaded: number) => {
    clearTimeout(timer);
    timer = setTimeout(abort, 1000 * stallSeconds);
    report(loaded);
  };
  try {
    advance(0);
    return await read(await open(url, { cache, signal: controller.signal }), bytes, advance);
  } catch (error) {
    throw controller.signal.aborted ? new Error(`nothing arrived for ${stallSeconds} seconds`) : error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

async function open(url: URL, init: { cache?: RequestCache; signal: AbortSignal }): Promise<Response> {
  if (url.protocol === "file:" && typeof process !== "undefined") {
    // Node cannot fetch a file. Unlike an import, this call is left alone by bundlers.
    return new Response(await process.getBuiltinModule("node:fs/promises").readFile(url, { signal: init.signal }));
  }
  const response = await fetch(url, init);
  if (response.status === 403 && url.pathname.includes("/@fs/")) {
    throw new Error("Vite denies files outside your app; add this package's folder to server.fs.allow");
  }
  if (!response.ok) throw new WrongAnswer(`the host answered with status ${response.status}`);
  return response;
}

async function read(response: Response, size: number, report: (loaded: number) => void): Promise<Uint8Array> {
  const [file, reader] = [new Uint8Array(size), response.body!.getReader()];
  let loaded = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    if (loaded + chunk.value.length <= size) file.set(chunk.value, loaded);
    loaded += chunk.value.length;
    report(Math.min(loaded, size));
  }
  if (loaded === size) return file;
  // Many hosts answer with their index.html for any file that they lack.
  const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
  throw new WrongAnswer(isPage ? "it is missing, and the host sent a web page" : `it has ${loaded} bytes, not ${size}`);
}
