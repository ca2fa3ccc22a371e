import type { Move, Side } from "../src/index.js";
import { byId } from "./dom.js";

/** Asks which of a promotion's four moves is meant. Without a choice, nothing is returned. */
export async function choosePromotion(choices: Move[], side: Side): Promise<Move | undefined> {
  const dialog = byId("promotion-dialog", HTMLDialogElement);
  for (const button of dialog.querySelectorAll("button")) {
    button.querySelector("use")?.setAttribute("href", `#${side === "white" ? "w" : "b"}${button.value}`);
  }
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return choices.find((move) => move.promotion === dialog.returnValue);
}
