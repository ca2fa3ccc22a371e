// Keeps the game in the browser's storage, where it survives a reload and all tabs share it.
import { bundledNets, Encoding, Position, type Side, type StoredPosition } from "../src/index.js";
import { type Opponent, opponentOf } from "./opponents.js";
import { defaultSettings, RATINGS, type Settings, THINKING_SECONDS } from "./settings.js";

export interface SavedGame {
  position: Position;
  person: Side;
  settings: Settings;
  /** The day of the first move, as PGN writes it. Version 1 did not store it. */
  date: string | undefined;
  opponents: Opponent[];
  /** The name of the stored game's net, if the site was rebuilt without it. */
  goneNet: string | undefined;
}

/** People's browsers hold games in this form. Change it only under a new version, and go on reading these. */
interface Stored {
  version: 1 | 2;
  position: StoredPosition;
  person: Side;
  net: string;
  rating: number;
  seconds: number;
  /** These two came with version 2. */
  date?: string;
  opponents?: Opponent[];
}

// Pages in different folders of one host share their storage, so the key names the folder. Each version has
// its own key, so that a tab which still runs an older page cannot overwrite a newer game.
const FOLDER = new URL(".", location.href).pathname;
const KEY = `netconv.game.2:${FOLDER}`;
const VERSION_1_KEY = `netconv.game:${FOLDER}`;

/** The stored text as this tab last read or wrote it. */
let known: string | null = null;

/** Returns false if the storage is full or forbidden. Call `newerGame` first: this replaces what is stored. */
export function saveGame({ position, person, settings, date, opponents }: SavedGame): boolean {
  const { net, rating, seconds } = settings;
  const stored: Stored = { version: 2, position: position.toJSON(), person, net: net.name, rating, seconds, date, opponents };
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
    return gameOf(JSON.parse(text) as Partial<Stored>);
  } catch (error) {
    console.warn("The stored game cannot be read.", error);
    return undefined;
  }
}

function gameOf(stored: Partial<Stored>): SavedGame {
  const position = Position.fromJSON(stored.position);
  const person = stored.person === "black" ? "black" : "white";
  const settings = settingsOf(stored);
  const goneNet = stored.net === settings.net.name ? undefined : stored.net;
  // Version 1 knows only the last net, so all of the net's moves count as that one's.
  const lastNet = goneNet ? { ply: 0, net: goneNet, seconds: settings.seconds } : opponentOf(settings, 0);
  const hasNetMoved = position.moves.length > Number(new Position(position.toJSON().fen).sideToMove === person);
  const opponents = stored.opponents ?? (hasNetMoved ? [lastNet] : []);
  return { position, person, settings, date: stored.date, opponents, goneNet };
}

/** A setting that is not on offer, such as a net that has left the kit, is replaced by its default. */
function settingsOf({ version, net: name = "", rating, seconds }: Partial<Stored>): Settings {
  const defaults = defaultSettings();
  const net = bundledNets.find((bundled) => bundled.name === name);
  const isRating = typeof rating === "number" && rating >= RATINGS.least && rating <= RATINGS.most;
  // Version 1 stored one second for nets other than Maia without being asked. Any other time was the person's choice.
  const isMaia = /maia/i.test(name) || (net && Encoding.of(net).takesRatings);
  const wasPreset = version === 1 && seconds === 1 && !isMaia;
  const chosenSeconds = wasPreset ? undefined : THINKING_SECONDS.find((time) => time === seconds);
  return {
    ...defaults,
    net: net ?? defaults.net,
    rating: isRating ? rating : defaults.rating,
    seconds: chosenSeconds ?? defaults.seconds,
  };
}
