// The list of the game's moves, and the field in which one can type the next.
import { messageOf } from "../src/error.js";
import { Position } from "../src/index.js";
import { byId, make, setText } from "./dom.js";
import type { Game } from "./game.js";
import { lastMoveInWords } from "./words.js";

let shown = "";

export function connectTypedMoves(game: Game): void {
  const field = byId("move-text", HTMLInputElement);
  field.oninput = () => setText("move-error", "");
  byId("typed-move", HTMLFormElement).onsubmit = (event) => {
    event.preventDefault();
    const text = field.value.trim();
    if (!text) return;
    if (!game.isPersonsTurn) return setText("move-error", game.position.outcome ? "The game is over." : "It is not your turn.");
    try {
      game.play(text);
      field.value = "";
    } catch (error) {
      setText("move-error", `${messageOf(error)}.`);
      field.select();
    }
  };
}

export function showMoves({ position }: Game): void {
  const game = JSON.stringify(position);
  if (game === shown) return;
  shown = game;
  setText("move-error", "");
  const list = byId("moves", HTMLElement);
  list.replaceChildren(...rowsOf(position).map((row) => make("li", ...row.map((text) => make("span", text)))));
  list.scrollTop = list.scrollHeight;
  setText("last-move", lastMoveInWords(position));
}

/** For each move number: that number, White's move and Black's. */
function rowsOf(position: Position): string[][] {
  const replay = new Position(position.toJSON().fen);
  const firstNumber = Number(replay.fen.split(" ")[5]);
  const rows: string[][] = [];
  for (const move of position.moves) {
    if (replay.sideToMove === "white") rows.push([`${firstNumber + rows.length}.`]);
    else if (rows.length === 0) rows.push([`${firstNumber}.`, "…"]);
    rows.at(-1)?.push(replay.san(move));
    replay.play(move);
  }
  return rows;
}
