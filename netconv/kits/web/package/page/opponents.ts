// Who made the net's moves. The person may change the net, its rating or its thinking time in mid-game.
import { Encoding } from "../src/index.js";
import type { Settings } from "./settings.js";

export interface Opponent {
  /** The number of plies before its first move. */
  ply: number;
  net: string;
  /** Only a net that takes ratings has one. */
  rating?: number;
  seconds: number;
}

export function opponentOf({ net, rating, seconds }: Settings, ply: number): Opponent {
  return { ply, net: net.name, rating: Encoding.of(net).takesRatings ? rating : undefined, seconds };
}

export function describe({ net, rating, seconds }: Opponent): string {
  return net + (rating ? ` at rating ${rating}` : "") + (seconds ? ` with ${seconds} s a move` : "");
}
