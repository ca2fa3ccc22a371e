import { Lc0Error, messageOf, quoted, requireSetting } from "../error.js";
import { Board, startFEN } from "./board.js";
import { checkedFen, noChess960 } from "./fen.js";
import { readMove } from "./notation.js";
import { gamesIn, type Token, type WrittenGame } from "./pgn-tokens.js";

const mostPlies = 4000; // The longest games of engines have about 1,000.
const mostCharacters = 10_000_000;

// Variant tags, in small letters and without spaces or punctuation.
const chess = /^(standard|normal|classical|orthodox|odds|(from|custom)position)?(chess)?$/;
const chess960 = /960|freestyle|fischer?andom|frc/;

/** Returns the last board of a game's main line. `wanted` counts from 1, and may be left out if there is one game. */
export function readPgn(text: string, wanted?: number): Board {
  const isValid = wanted === undefined || (Number.isInteger(wanted) && wanted >= 1);
  requireSetting(isValid, "game", "a whole number from 1", wanted);
  const refuse = (cause: string) => new Lc0Error("invalidPGN", `the PGN ${cause}`);
  if (text.length > mostCharacters) throw refuse("is longer than the limit of 10 million characters");

  let [count, last]: [number, WrittenGame?] = [0];
  for (last of gamesIn(text)) if (++count === wanted) return replay(last);
  if (!last) throw refuse("holds no game: it has neither tags nor moves");
  if (wanted) throw refuse(`has no game ${wanted}: it holds ${count}`);
  if (count > 1) throw refuse(`holds ${count} games, and only one can be read at a time`);
  return replay(last);
}

function replay({ tags, tokens }: WrittenGame): Board {
  const [variant, fen] = [tags.get("variant"), tags.get("fen")];
  const name = variant?.text.toLowerCase().replace(/[\W_]/g, "") ?? "";
  if (variant && !chess.test(name)) {
    throw faultAt(variant, chess960.test(name) ? noChess960 : `the nets do not play ${quoted(variant.text)}`);
  }
  let board = new Board(fen?.text ? reading(fen, () => checkedFen(fen.text)) : startFEN);
  let plies = 0;
  // A game from a FEN may count its moves from anywhere.
  let numberOffset = fen?.text ? undefined : 0;
  // Only the Result tag tells the forfeit 0-0 from castling.
  const endsInForfeit = tokens.at(-1)?.text === tags.get("result")?.text;
  for (const token of mainLine(endsInForfeit ? tokens.slice(0, -1) : tokens)) {
    if (token.kind === "move") {
      if (++plies > mostPlies) throw faultAt(token, `the game is longer than the limit of ${mostPlies} plies`);
      board = board.after(reading(token, () => readMove(board, token.text)));
      continue;
    }
    // A wrong number shows that moves were lost, also where the rest happens to be legal.
    const written = parseInt(token.text);
    numberOffset ??= written - board.moveNumber;
    const due = board.moveNumber + numberOffset;
    if (written === due) continue;
    const cause = plies ? `move ${due} is numbered ${written}` : `the game begins at move ${written} without a FEN tag`;
    throw faultAt(token, `${cause}; are moves missing?`);
  }
  return board;
}

/** Yields the moves and their numbers, and leaves out the variations. */
function* mainLine(tokens: readonly Token[]): Generator<Token> {
  const opened: Token[] = [];
  for (const token of tokens) {
    const { kind, text } = token;
    if (kind === "openComment") throw faultAt(token, "a comment is opened with { and never closed");
    if (kind === "variation") opened.push(token);
    else if (kind === "variationEnd") {
      if (!opened.pop()) throw faultAt(token, "a variation is closed with ) but was never opened");
    } else if (opened.length) continue;
    else if (kind === "nullMove") throw faultAt(token, `a net cannot read the null move ${quoted(text)}`);
    else if (kind !== "unknown") yield token;
    else throw faultAt(token, `${quoted(text)} is not ${text[0] === "[" ? "a whole tag" : "a move in English notation"}`);
  }
  if (opened.length) throw faultAt(opened[0], "a variation is opened with ( and never closed");
}

function reading<Result>(token: Token, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw faultAt(token, messageOf(error));
  }
}

function faultAt({ line }: Token, cause: string): Lc0Error {
  return new Lc0Error("invalidPGN", `line ${line} of the PGN: ${cause}`);
}
