"use client"; // With this line, the file is also a page of a Next.js app.
import { Position } from "lc0-kit";
import { WorkerNet } from "lc0-kit/worker";
import { useEffect, useState } from "react";

/** You type White's moves, and the kit's first net replies. */
export default function Game() {
  const [net, setNet] = useState<WorkerNet>();
  const [position, setPosition] = useState(() => new Position());
  const [message, setMessage] = useState("");

  useEffect(() => {
    const leaving = new AbortController();
    const loading = WorkerNet.load(undefined, { signal: leaving.signal });
    loading.then(setNet, (error: Error) => leaving.signal.aborted || setMessage(error.message));
    return () => {
      leaving.abort();
      loading.then((net) => net.release()).catch(() => {});
    };
  }, []);

  async function play(form: FormData) {
    const next = position.copy(); // React notices only a new object.
    try {
      next.play(String(form.get("move")));
      if (net && !next.outcome) next.play((await net.evaluation(next)).chooseMove()!);
      setPosition(next);
      setMessage(next.outcome ? "The game is over." : "");
    } catch (error) {
      setMessage((error as Error).message);
    }
  }

  return (
    <form action={play}>
      <pre>{position.pgn({ White: "You" })}</pre>
      <input name="move" aria-label="Your move" placeholder="e4" disabled={!net || !!position.outcome} />
      <p role="status">{message || (net ? "Your move." : "Loading the net…")}</p>
    </form>
  );
}
