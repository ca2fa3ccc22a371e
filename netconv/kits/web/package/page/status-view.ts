// Whose turn it is, how the game ended, and how far the net has loaded.
import type { Outcome } from "../src/index.js";
import { byId, setText } from "./dom.js";
import type { Failure } from "./engine.js";
import type { Game } from "./game.js";

const REASONS: Record<Outcome["reason"], string> = {
  checkmate: "checkmate",
  stalemate: "stalemate",
  insufficientMaterial: "lack of material",
  fiftyMoves: "the fifty-move rule",
  threefoldRepetition: "repetition",
};

const ADVICE: Record<Failure, string> = {
  download: "A file did not arrive whole. Check your connection.",
  run: "The net or its runtime is damaged, or this device has too little memory for it.",
  crash: "This tab crashed, perhaps for lack of memory. A smaller net or less thinking time may help.",
};

export function showStatus(game: Game): void {
  setText("status", statusText(game));
  byId("status", HTMLElement).dataset.state = game.position.outcome ? "over" : game.isPersonsTurn ? "turn" : "waiting";
  setText("save-error", game.isSaved ? "" : "This browser cannot save the game. Copy the PGN to keep it.");
  showLoading(game);
}

function statusText({ position, person, isPersonsTurn, netState }: Game): string {
  const { outcome } = position;
  if (outcome) {
    const result = !outcome.winner ? "Draw" : outcome.winner === person ? "You win" : "You lose";
    return `${result} by ${REASONS[outcome.reason]}`;
  }
  if (netState.kind !== "ready") return netState.kind === "loading" ? "Loading…" : "No net";
  if (!isPersonsTurn) return "Thinking…";
  return position.isCheck ? "Check! Your move" : "Your move";
}

function showLoading({ netState, settings: { net } }: Game): void {
  byId("loading", HTMLElement).hidden = netState.kind !== "loading";
  byId("failure", HTMLElement).hidden = netState.kind !== "failed";
  if (netState.kind === "failed") {
    setText("failure-title", `Could not load or run ${net.name}`);
    setText("failure-advice", ADVICE[netState.failure]);
    setText("failure-cause", netState.cause);
  } else if (netState.kind === "loading") {
    const progress = byId("progress", HTMLProgressElement);
    const { loaded, total } = netState;
    if (loaded < total) {
      progress.value = loaded / total;
      setText("loading-text", `Downloading ${net.name} and its runtime: ${megabytes(loaded)} of ${megabytes(total)} MB`);
    } else {
      progress.removeAttribute("value");
      setText("loading-text", `${total ? "Starting" : "Loading"} ${net.name}…`);
    }
  }
}

function megabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(1);
}
