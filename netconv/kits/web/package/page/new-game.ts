// The dialog that starts a game, with either colour and from any position.
import { messageOf } from "../src/error.js";
import { Position } from "../src/index.js";
import { byId, setText } from "./dom.js";
import type { Game } from "./game.js";

export function connectNewGame(game: Game): void {
  const dialog = byId("new-game-dialog", HTMLDialogElement);
  const form = byId("new-game-form", HTMLFormElement);
  const fen = byId("fen", HTMLInputElement);
  const side = form.elements.namedItem("side") as RadioNodeList;

  byId("new-game", HTMLElement).onclick = () => {
    side.value = game.person;
    fen.value = "";
    setText("fen-error", "");
    dialog.showModal();
  };
  byId("keep-game", HTMLElement).onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    try {
      game.start(new Position(fen.value.trim() || Position.startFEN), side.value === "black" ? "black" : "white");
      dialog.close();
    } catch (error) {
      setText("fen-error", messageOf(error));
    }
  };
}
