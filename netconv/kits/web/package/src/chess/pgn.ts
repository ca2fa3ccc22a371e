import { startFEN, type Board } from "./board.js";
import { outcomeOf } from "./outcome.js";
import { san } from "./rules.js";

// Every PGN game starts with these seven tags, in this order.
const requiredTags = ["Event", "Site", "Date", "Round", "White", "Black", "Result"];

/** Written here, since chess.js does not escape a tag's value. */
export function pgnOf(last: Board, givenTags: Readonly<Record<string, string>>): string {
  const boards = [...last.backwards()].reverse();
  const tags = new Map(Object.entries(givenTags).map(([name, value]) => [tagName(name), value]));
  const result = ["1-0", "0-1", "1/2-1/2"].find((text) => text === tags.get("Result")) ?? resultOn(last);
  tags.set("Result", result);
  for (const name of ["FEN", "SetUp", "Variant"]) tags.delete(name);
  if (boards[0].fen !== startFEN) tags.set("FEN", boards[0].fen).set("SetUp", "1");

  const header = [...new Set([...requiredTags, ...[...tags.keys()].sort()])].map(
    (name) => `[${name} "${tagValue(tags.get(name) ?? (name === "Date" ? "????.??.??" : "?"))}"]\n`,
  );
  const moves = boards.slice(1).map((board, ply) => {
    const { fen, sideToMove, moveNumber } = boards[ply];
    const text = san(fen, board.lastMove!);
    if (sideToMove === "white") return `${moveNumber}. ${text}`;
    return ply === 0 ? `${moveNumber}... ${text}` : text;
  });
  return `${header.join("")}\n${wrapped([...moves, result])}\n\n`;
}

function resultOn(board: Board): string {
  const outcome = outcomeOf(board);
  return outcome ? { white: "1-0", black: "0-1", draw: "1/2-1/2" }[outcome.winner ?? "draw"] : "*";
}

/** PGN allows letters and digits in a name, and underscores after the first of them. */
function tagName(text: string): string {
  return text.replace(/^_|\W/gu, "X") || "X";
}

function tagValue(text: string): string {
  return text.replace(/["\\]/g, "\\$&").replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, " ");
}

/** PGN keeps the lines of moves under 80 characters. */
function wrapped([first, ...words]: string[]): string {
  const lines = [first];
  for (const word of words) {
    if (lines[lines.length - 1].length + 1 + word.length < 80) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines.join("\n");
}
