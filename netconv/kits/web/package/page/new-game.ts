// The dialog that starts a game, with either colour and from a FEN or a PGN.
import { messageOf } from "../src/error.js";
import { Position } from "../src/index.js";
import { byId, setText } from "./dom.js";
import type { Game } from "./game.js";

export function connectNewGame(game: Game): void {
  const dialog = byId("new-game-dialog", HTMLDialogElement);
  const form = byId("new-game-form", HTMLFormElement);
  const fen = byId("fen", HTMLTextAreaElement);
  const side = form.elements.namedItem("side") as RadioNodeList;

  byId("new-game", HTMLElement).onclick = () => {
    side.value = game.person;
    fen.value = "";
    setText("fen-error", "");
    dialog.showModal();
  };
  byId("keep-game", HTMLElement).onclick = () => dialog.close();
  fen.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    try {
      const position = positionOf(fen.value.trim());
      // A screen reader announces nothing that changes behind an open dialog.
      dialog.close();
      game.start(position, side.value === "black" ? "black" : "white");
    } catch (error) {
      setText("fen-error", messageOf(error));
    }
  };
}

function positionOf(text: string): Position {
  if (!text) return new Position();
  // A PGN has slashes only in tags, in comments and in a draw's result.
  const isFen = /^[^[{;]*\//.test(text.replaceAll("1/2-1/2", ""));
  return isFen ? new Position(text) : Position.fromPGN(text);
}
