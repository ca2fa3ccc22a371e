// The opponent's card, and its name above the board.
import { bundledNets, Encoding } from "../src/index.js";
import { byId, setText } from "./dom.js";
import type { Game } from "./game.js";
import { RUNTIME } from "./runtime.js";
import { RATINGS, THINKING_SECONDS } from "./settings.js";

const net = byId("net", HTMLSelectElement);
const rating = byId("rating", HTMLInputElement);
const seconds = byId("seconds", HTMLSelectElement);
const webgpu = byId("webgpu", HTMLInputElement);

export function connectSettings(game: Game): void {
  net.append(...bundledNets.map(({ name }) => new Option(name)));
  seconds.append(...THINKING_SECONDS.map((time) => new Option(time ? `${time} s a move` : "None", String(time))));
  rating.min = String(RATINGS.least);
  rating.max = String(RATINGS.most);
  byId("webgpu-field", HTMLElement).hidden = !RUNTIME.hasWebGpu;

  net.onchange = () => game.change({ net: bundledNets[net.selectedIndex] });
  rating.oninput = () => game.change({ rating: rating.valueAsNumber });
  seconds.onchange = () => game.change({ seconds: Number(seconds.value) });
  webgpu.onchange = () => game.change({ webgpu: webgpu.checked });
}

export function showSettings({ settings, person, netState, goneNet }: Game): void {
  const { takesRatings } = Encoding.of(settings.net);
  net.selectedIndex = bundledNets.indexOf(settings.net);
  rating.valueAsNumber = settings.rating;
  seconds.value = String(settings.seconds);
  webgpu.checked = settings.webgpu;
  setText("rating-value", String(settings.rating));
  byId("rating-field", HTMLElement).hidden = !takesRatings;
  byId("search-note", HTMLElement).hidden = settings.seconds === 0;
  const fellBack = settings.webgpu && netState.kind === "ready" && !netState.usesWebGpu;
  setText("backend-note", fellBack ? "WebGPU does not work here, so the net runs on the processor." : "");
  setText("gone-net", goneNet ? `This site no longer has ${goneNet}, so your game goes on against ${settings.net.name}.` : "");

  const pace = settings.seconds ? `Thinks ${settings.seconds} s a move` : "Plays at first sight";
  setText("opponent", settings.net.name);
  setText("strength", takesRatings ? `${settings.rating} · ${pace}` : pace);
  byId("net-piece", SVGElement).setAttribute("href", person === "white" ? "#bn" : "#wn");
  document.title = `Play chess against ${settings.net.name}`;
}
