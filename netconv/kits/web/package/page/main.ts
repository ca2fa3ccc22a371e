// Joins the game to the parts of the page.
import type { Move } from "../src/index.js";
import { Board } from "./board.js";
import { connectCopyPgn } from "./copy-pgn.js";
import { watchForCrash } from "./crash.js";
import { byId } from "./dom.js";
import { connectFoldedCard } from "./folded-card.js";
import { Game } from "./game.js";
import { showInsight } from "./insight-view.js";
import { connectTypedMoves, showMoves } from "./moves-view.js";
import { connectNewGame } from "./new-game.js";
import { choosePromotion } from "./promotion.js";
import { connectSettings, showSettings } from "./settings-view.js";
import { showStatus } from "./status-view.js";

const game = new Game(show);
const board = new Board((choices) => void playOneOf(choices));
const takeBack = byId("take-back", HTMLButtonElement);

function show(): void {
  const focused = document.activeElement;
  board.show(game.position, game.person, game.isPersonsTurn ? game.position.legalMoves() : []);
  // A button that is really disabled would lose the focus.
  takeBack.setAttribute("aria-disabled", String(!game.canTakeBack));
  showStatus(game);
  showInsight(game);
  showMoves(game);
  showSettings(game);
  if (focused?.closest("[hidden]")) board.focus();
}

async function playOneOf(choices: Move[]): Promise<void> {
  const { position } = game;
  const move = choices.length > 1 ? await choosePromotion(choices, game.person) : choices[0];
  // Another tab may have replaced the position while the dialog was open.
  if (move && game.position === position) game.play(move.uci);
}

takeBack.onclick = () => game.takeBack();
byId("retry", HTMLElement).onclick = () => {
  // The net may be missing because the site was rebuilt. Then index.html reloads, which would lose an unsaved game.
  if (game.isSaved) dispatchEvent(new Event("checkforupdate"));
  game.loadNet();
};
addEventListener("storage", () => game.catchUp());
addEventListener("focus", () => game.takeOver());
connectSettings(game);
connectNewGame(game);
connectTypedMoves(game);
connectCopyPgn(game);
connectFoldedCard();
if (watchForCrash()) game.pauseAfterCrash();
else game.loadNet();
