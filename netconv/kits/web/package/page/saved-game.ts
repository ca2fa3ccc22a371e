// Keeps the game in the browser's storage, so that it survives a reload.
import { bundledNets, Position, type Side, type StoredPosition } from "../src/index.js";
import { defaultSettings, RATINGS, type Settings, THINKING_SECONDS, usualSeconds } from "./settings.js";

export interface SavedGame {
  position: Position;
  person: Side;
  settings: Settings;
}

/** People's browsers hold games in this form. Change it only under a new version, and go on reading this one. */
interface Stored {
  version: 1;
  position: StoredPosition;
  person: Side;
  net: string;
  rating: number;
  seconds: number;
  webgpu: boolean;
}

// Pages in different folders of one host share their storage.
const KEY = `netconv.game:${new URL(".", location.href).pathname}`;

export function saveGame({ position, person, settings }: SavedGame): void {
  const stored: Stored = { version: 1, position: position.toJSON(), person, ...settings, net: settings.net.name };
  try {
    localStorage.setItem(KEY, JSON.stringify(stored));
  } catch {
    // Storage is full or forbidden. The game goes on without it.
  }
}

/** The stored game, or a new one if there is none that can be read. */
export function restoreGame(): SavedGame {
  try {
    const stored = JSON.parse(localStorage.getItem(KEY) ?? "{}") as Partial<Stored>;
    if (stored.version === 1) {
      const position = Position.fromJSON(stored.position);
      return { position, person: stored.person === "black" ? "black" : "white", settings: settingsOf(stored) };
    }
  } catch (error) {
    console.warn("The stored game cannot be read.", error);
  }
  return { position: new Position(), person: "white", settings: defaultSettings() };
}

/** A setting that is not on offer, such as a net that has left the kit, gives way to the usual one. */
function settingsOf({ net: name, rating, seconds, webgpu }: Partial<Stored>): Settings {
  const net = bundledNets.find((bundled) => bundled.name === name);
  if (!net) return defaultSettings();
  const isRating = typeof rating === "number" && rating >= RATINGS.least && rating <= RATINGS.most;
  return {
    net,
    rating: isRating ? rating : RATINGS.usual,
    seconds: THINKING_SECONDS.find((time) => time === seconds) ?? usualSeconds(net),
    webgpu: webgpu === true,
  };
}
