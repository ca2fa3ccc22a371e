import { byId } from "./dom.js";

const KEY = "netconv.insight-folded";

/** People fold the net's card to play without its hints, so it stays folded on their next visit too. */
export function connectFoldedCard(): void {
  const card = byId("insight-card", HTMLDetailsElement);
  try {
    card.open = localStorage.getItem(KEY) !== "true";
    card.ontoggle = () => localStorage.setItem(KEY, String(!card.open));
  } catch {
    // The browser forbids storage, which the page reports when it cannot save the game.
  }
}
