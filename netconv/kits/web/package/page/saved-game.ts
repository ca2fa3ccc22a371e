// Keeps the game in the browser's storage, where it survives a reload and all tabs share it.
import { bundledNets, Encoding, Position, type Side, type StoredPosition } from "../src/index.js";
import { defaultSettings, RATINGS, type Settings, THINKING_SECONDS } from "./settings.js";

export interface SavedGame {
  position: Position;
  person: Side;
  settings: Settings;
}

/** People's browsers hold games in this form. Change it only under a new version, and go on reading these. */
interface Stored {
  version: 1 | 2;
  position: StoredPosition;
  person: Side;
  net: string;
  rating: number;
  seconds: number;
  webgpu: boolean;
}

// Pages in different folders of one host share their storage, so the key names the folder. Each version has
// its own key, so that a tab which still runs an older page cannot overwrite a newer game.
const FOLDER = new URL(".", location.href).pathname;
const KEY = `netconv.game.2:${FOLDER}`;
const VERSION_1_KEY = `netconv.game:${FOLDER}`;

/** The stored text as this tab last read or wrote it. */
let known: string | null = null;

/** Returns false if the storage is full or forbidden. Call `newerGame` first: this replaces what is stored. */
export function saveGame({ position, person, settings }: SavedGame): boolean {
  const stored: Stored = { version: 2, position: position.toJSON(), person, ...settings, net: settings.net.name };
  const text = JSON.stringify(stored);
  try {
    localStorage.setItem(KEY, text);
  } catch {
    return false;
  }
  known = text;
  return true;
}

/** Returns the stored game, if this tab has not seen it yet and can read it. */
export function newerGame(): SavedGame | undefined {
  try {
    const text = localStorage.getItem(KEY) ?? localStorage.getItem(VERSION_1_KEY);
    if (text === null || text === known) return undefined;
    known = text;
    const stored = JSON.parse(text) as Partial<Stored>;
    const position = Position.fromJSON(stored.position);
    return { position, person: stored.person === "black" ? "black" : "white", settings: settingsOf(stored) };
  } catch (error) {
    console.warn("The stored game cannot be read.", error);
    return undefined;
  }
}

/** A setting that is not on offer, such as a net that has left the kit, is replaced by its default. */
function settingsOf({ version, net: name, rating, seconds, webgpu }: Partial<Stored>): Settings {
  const defaults = defaultSettings();
  const net = bundledNets.find((bundled) => bundled.name === name);
  const isRating = typeof rating === "number" && rating >= RATINGS.least && rating <= RATINGS.most;
  // Version 1 stored one second for these nets without being asked. Any other time was the person's choice.
  const wasPreset =
    version === 1 && seconds === 1 && net && !Encoding.of(net).takesRatings && !/maia/i.test(net.name);
  const chosenSeconds = net && !wasPreset ? THINKING_SECONDS.find((time) => time === seconds) : undefined;
  return {
    net: net ?? defaults.net,
    rating: isRating ? rating : defaults.rating,
    seconds: chosenSeconds ?? defaults.seconds,
    webgpu: webgpu === true,
  };
}
