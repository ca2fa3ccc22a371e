// A game between a person and a net. It knows nothing of how it is shown.
import { Encoding, Position, type Side } from "../src/index.js";
import { Engine, type Insight, type NetState } from "./engine.js";
import { describe, type Opponent, opponentOf } from "./opponents.js";
import { newerGame, type SavedGame, saveGame } from "./saved-game.js";
import { defaultSettings, type Settings } from "./settings.js";

const NOT_YET_LOADED: NetState = { kind: "loading", loaded: 0, total: 0 };

export class Game implements SavedGame {
  position = new Position();
  person: Side = "white";
  settings = defaultSettings();
  date: string | undefined = today();
  opponents: Opponent[] = [];
  goneNet: string | undefined;
  /** False if the browser refused to store the last change. */
  isSaved = true;
  netState: NetState = NOT_YET_LOADED;
  /** What the net sees in the current position, once it has evaluated it. */
  insight: Insight | undefined;
  /** Another tab made the last change. Its net replies, so this tab's must not. */
  private isFollowing = false;
  private readonly onChange: () => void;
  private readonly engine = new Engine({
    onState: (state) => {
      this.netState = state;
      if (state.kind === "ready") this.askNet();
      this.onChange();
    },
    onInsight: (insight) => {
      this.insight = insight;
      this.onChange();
    },
    onMove: (uci) => this.play(uci),
  });

  constructor(onChange: () => void) {
    this.onChange = onChange;
    Object.assign(this, newerGame());
  }

  get isPersonsTurn(): boolean {
    return this.position.sideToMove === this.person && !this.position.outcome;
  }

  get canTakeBack(): boolean {
    return this.position.moves.length >= this.pliesSincePersonsTurn;
  }

  private get pliesSincePersonsTurn(): number {
    return this.position.sideToMove === this.person ? 2 : 1;
  }

  loadNet(): void {
    const lastFailure = this.netState.kind === "failed" ? this.netState.failure : undefined;
    this.netState = NOT_YET_LOADED;
    this.insight = undefined;
    this.engine.load(this.settings, lastFailure);
    this.onChange();
  }

  /** Leaves the net unloaded, so that the person can choose another before trying again. */
  pauseAfterCrash(): void {
    this.netState = { kind: "failed", failure: "crash", cause: "" };
    this.onChange();
  }

  /**
   * Adopts what another tab has saved, and returns whether there was any. Every change begins with this,
   * because a tab that was asleep may have missed the browser's storage event.
   */
  catchUp(): boolean {
    const newer = newerGame();
    if (!newer) return false;
    const { settings, ...game } = newer;
    Object.assign(this, game);
    this.isFollowing = true;
    this.use({ ...settings, webgpu: this.settings.webgpu });
    this.refresh();
    return true;
  }

  /** Lets this tab's net reply again, since the tab that was to do so may have been closed. */
  takeOver(): void {
    this.catchUp();
    if (!this.isFollowing) return;
    this.isFollowing = false;
    this.askNet();
  }

  start(position: Position, person: Side): void {
    this.catchUp();
    this.position = position;
    this.person = person;
    this.date = today();
    this.opponents = [];
    this.goneNet = undefined;
    this.save();
  }

  /** Throws for anything but one legal move. A move in an outdated game is dropped. */
  play(move: string): void {
    if (this.catchUp()) return;
    const [isNets, ply] = [!this.isPersonsTurn, this.position.moves.length];
    this.position.play(move);
    if (ply === 0) this.date = today();
    const [last, current] = [this.opponents.at(-1), opponentOf(this.settings, ply)];
    if (isNets && (!last || describe(last) !== describe(current))) this.opponents.push(current);
    this.save();
  }

  /** Takes back the person's last move, and the net's reply if it has come. */
  takeBack(): void {
    if (this.catchUp() || !this.canTakeBack) return;
    for (let plies = this.pliesSincePersonsTurn; plies > 0; plies--) this.position.undo();
    this.opponents = this.opponents.filter(({ ply }) => ply < this.position.moves.length);
    this.save();
  }

  change(changes: Partial<Settings>): void {
    this.catchUp();
    if (changes.net) this.goneNet = undefined;
    this.use({ ...this.settings, ...changes });
    this.save();
  }

  private use(settings: Settings): void {
    const needsLoading = settings.net !== this.settings.net || settings.webgpu !== this.settings.webgpu;
    this.settings = settings;
    if (needsLoading) this.loadNet();
  }

  private save(): void {
    this.isFollowing = false;
    this.isSaved = saveGame(this);
    this.refresh();
  }

  private refresh(): void {
    this.insight = undefined;
    this.askNet();
    this.onChange();
  }

  private askNet(): void {
    const { position, settings } = this;
    if (position.outcome || this.netState.kind !== "ready") return this.engine.stop();
    this.engine.ask({
      position: position.copy(),
      rating: Encoding.of(settings.net).takesRatings ? settings.rating : undefined,
      seconds: this.isPersonsTurn || this.isFollowing ? undefined : settings.seconds,
    });
  }
}

/** The person's local date, as PGN writes it. */
function today(): string {
  const now = new Date();
  return [now.getFullYear(), now.getMonth() + 1, now.getDate()].map((part) => String(part).padStart(2, "0")).join(".");
}
