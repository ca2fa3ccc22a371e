import { startFEN, type Board } from "./board.js";
import { outcomeOf } from "./outcome.js";
import { san } from "./rules.js";

// Every PGN game starts with these seven tags, in this order.
const requiredTags = ["Event", "Site", "Date", "Round", "White", "Black", "Result"];

/** Written here, since chess.js does not escape a tag's value. */
export function writePgn(
  last: Board,
  givenTags: Readonly<Record<string, string>>,
  comments: Readonly<Record<number, string>>,
): string {
  const boards = [...last.backwards()].reverse();
  const tags = new Map(Object.entries(givenTags).map(([name, value]) => [tagName(name), value]));
  const result = ["1-0", "0-1", "1/2-1/2"].find((text) => text === tags.get("Result")) ?? resultOn(last);
  tags.set("Result", result);
  for (const name of ["FEN", "SetUp", "Variant"]) tags.delete(name);
  if (boards[0].fen !== startFEN) tags.set("FEN", boards[0].fen).set("SetUp", "1");

  const header = [...new Set([...requiredTags, ...[...tags.keys()].sort()])].map(
    (name) => `[${name} "${tagValue(tags.get(name) ?? (name === "Date" ? "????.??.??" : "?"))}"]\n`,
  );
  const moves = boards.slice(1).flatMap((board, ply) => {
    const { fen, sideToMove, moveNumber } = boards[ply];
    const blacksNumber = ply === 0 || comments[ply] ? `${moveNumber}... ` : "";
    const number = sideToMove === "white" ? `${moveNumber}. ` : blacksNumber;
    return [number + san(fen, board.lastMove!), ...comment(comments[ply + 1])];
  });
  return `${header.join("")}\n${wrapped([...comment(comments[0]), ...moves, result])}\n\n`;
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
  return oneLine(text.replace(/["\\]/g, "\\$&"));
}

/** PGN cannot escape a brace, and one would end the comment. */
function comment(text: string | undefined): string[] {
  return text ? [`{ ${oneLine(text).replaceAll("{", "(").replaceAll("}", ")")} }`] : [];
}

function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, " ");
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
