const longestStretch = 50; // milliseconds

/**
 * Gives a function to await between the steps of a long job. It throws once the signal is aborted.
 * WebAssembly never returns to the event loop by itself, so without a pause no click or message could abort.
 */
export function pauses(signal?: AbortSignal): () => Promise<void> {
  let lastPause = performance.now();
  return async () => {
    if (performance.now() - lastPause > longestStretch) {
      await nextTask();
      lastPause = performance.now();
    }
    signal?.throwIfAborted();
  };
}

/** Not by a timer, which waits a whole second in a hidden tab. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(undefined);
  });
}
