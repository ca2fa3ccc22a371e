import { byId } from "./dom.js";
import type { Game } from "./game.js";

/** Copies the game to the clipboard. Where a browser forbids that, as on plain http, it shows the text. */
export function connectCopyPgn(game: Game): void {
  const button = byId("copy-pgn", HTMLElement);
  const label = button.textContent;
  button.onclick = async () => {
    const pgn = pgnOf(game);
    try {
      await navigator.clipboard.writeText(pgn);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      const field = byId("pgn", HTMLTextAreaElement);
      field.value = pgn;
      byId("pgn-dialog", HTMLDialogElement).showModal();
      field.select();
    }
  };
}

function pgnOf({ position, person, settings: { net } }: Game): string {
  return position.pgn(person === "white" ? { White: "You", Black: net.name } : { White: net.name, Black: "You" });
}
