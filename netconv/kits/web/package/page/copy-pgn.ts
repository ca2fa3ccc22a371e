import { byId } from "./dom.js";
import type { Game } from "./game.js";
import { describe, opponentOf } from "./opponents.js";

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

function pgnOf({ position, person, settings, date, opponents }: Game): string {
  const [personsTag, netsTag] = person === "white" ? ["White", "Black"] : ["Black", "White"];
  const all = opponents.length > 0 ? opponents : [opponentOf(settings, position.moves.length)];
  const tags = { [personsTag]: "You", [netsTag]: [...new Set(all.map(({ net }) => net))].join(", then ") };
  const { rating, ply } = all[0];
  if (date) tags.Date = date;
  if (rating && all.every((opponent) => opponent.rating === rating)) tags[`${netsTag}Elo`] = String(rating);
  // The tags alone are the whole truth only if one opponent played from the start.
  const changes = all.length > 1 || ply > 1 ? all : [];
  const comments = changes.map((opponent) => [opponent.ply, `${describe(opponent)} plays from here.`] as const);
  return position.pgn(tags, Object.fromEntries(comments));
}
