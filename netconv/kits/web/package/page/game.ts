// A game between a person and a net. It knows nothing of how it is shown.
import type { Position, Side } from "../src/index.js";
import { Engine } from "./engine.js";
import type { Insight, NetState } from "./messages.js";
import { restoreGame, saveGame } from "./saved-game.js";
import { type Settings, takesRatings } from "./settings.js";

export class Game {
  position: Position;
  person: Side;
  settings: Settings;
  netState: NetState = { kind: "loading", loadedBytes: 0 };
  /** Of the present position, once the net has looked at it. */
  insight: Insight | undefined;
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
    const saved = restoreGame();
    this.position = saved.position;
    this.person = saved.person;
    this.settings = saved.settings;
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
    this.netState = { kind: "loading", loadedBytes: 0 };
    this.insight = undefined;
    this.engine.stop();
    this.engine.load(this.settings);
    this.onChange();
  }

  start(position: Position, person: Side): void {
    this.position = position;
    this.person = person;
    this.goOn();
  }

  /** Throws for anything but a legal move, in UCI notation or SAN. */
  play(move: string): void {
    this.position.play(move);
    this.goOn();
  }

  /** Takes back the person's last move, and the net's reply if it has come. */
  takeBack(): void {
    if (!this.canTakeBack) return;
    for (let plies = this.pliesSincePersonsTurn; plies > 0; plies--) this.position.undo();
    this.goOn();
  }

  change(changes: Partial<Settings>): void {
    this.settings = { ...this.settings, ...changes };
    if ("net" in changes || "webgpu" in changes) this.loadNet();
    this.goOn();
  }

  private goOn(): void {
    this.insight = undefined;
    saveGame(this);
    this.askNet();
    this.onChange();
  }

  private askNet(): void {
    const { position, settings } = this;
    if (position.outcome || this.netState.kind !== "ready") return this.engine.stop();
    this.engine.ask({
      position: position.toJSON(),
      rating: takesRatings(settings.net) ? settings.rating : undefined,
      seconds: this.isPersonsTurn ? undefined : settings.seconds,
    });
  }
}
