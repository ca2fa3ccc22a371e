// The net's likely moves, and the chances that it gives the person.
import type { WinDrawLoss } from "../src/index.js";
import { byId, make, setText } from "./dom.js";
import type { Game } from "./game.js";
import type { Insight } from "./engine.js";

export function showInsight({ insight, isPersonsTurn, position, person, netState }: Game): void {
  const { outcome } = position;
  // The last figures stay, dimmed, until the next ones come. That is calmer than an empty card.
  const card = byId("insight", HTMLElement);
  card.setAttribute("aria-busy", String(!insight && !outcome));
  card.classList.toggle("over", !!outcome);
  if (outcome) {
    const { winner } = outcome;
    showChances({ win: Number(winner === person), draw: Number(!winner), loss: Number(!!winner && winner !== person) });
    showLikely("The game is over", []);
  } else if (insight) {
    // An old net gives only a value, in which a draw counts as half a win.
    const { win, draw, loss } = insight.wdl ?? { win: (1 + insight.value) / 2, draw: 0, loss: (1 - insight.value) / 2 };
    showChances(isPersonsTurn ? { win, draw, loss } : { win: loss, draw, loss: win }, !!insight.wdl);
    showLikely(isPersonsTurn ? "Its likely moves in your place" : "Its likely moves", insight.likely);
  } else if (netState.kind !== "ready") {
    // The last figures were another net's.
    for (const bar of card.querySelectorAll(".chances span")) bar.removeAttribute("style");
    byId("chances", HTMLElement).replaceChildren();
    showLikely("Its likely moves", []);
  }
}

function showChances(chances: WinDrawLoss, knowsDraws = true): void {
  for (const [result, chance] of Object.entries(chances)) {
    byId(`${result}-bar`, HTMLElement).style.flexGrow = String(100 * chance);
  }
  const { win, draw, loss } = chances;
  const texts = knowsDraws
    ? [`You win ${percent(win)}`, `Draw ${percent(draw)}`, `You lose ${percent(loss)}`]
    : [`Your expected score: ${percent(win)}`];
  byId("chances", HTMLElement).replaceChildren(...texts.map((text) => make("span", text)));
}

function showLikely(title: string, moves: Insight["likely"]): void {
  setText("likely-title", title);
  const rows = moves.map(({ san, probability }) => {
    const row = make("li", make("b", san), make("span", percent(probability)));
    row.style.setProperty("--share", `${100 * probability}%`);
    return row;
  });
  byId("likely", HTMLElement).replaceChildren(...rows);
}

function percent(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}
