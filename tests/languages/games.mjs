// Replays each game of games.json in chess.js, and prints its FENs and legal moves at the end.
import { readFileSync } from "node:fs";
import { Chess } from "chess.js";

for (const [fen, moves] of JSON.parse(readFileSync("games.json", "utf8"))) {
  const game = new Chess(fen);
  const fens = [fen, ...moves.map((move) => game.move(move).after)];
  console.log(JSON.stringify([fens, game.moves({ verbose: true }).map((move) => move.lan)]));
}
