// Reads a move as people type it: in SAN, UCI or long notation, with or without capitals.
import { Lc0Error, quoted } from "../error.js";
import type { Board } from "./board.js";
import { indexOf, type Move } from "./move.js";
import { san } from "./rules.js";

const castling = /^[o0]-?[o0](?<long>-?[o0])?$/;
const squaresAndPromotion =
  /^(?<file>[a-h])?(?<rank>[1-8])?(?<sign>[-x:])?(?<to>[a-h][1-8])(?:[=/(]?(?<promotion>[nbrq])\)?)?$/;
const longestMove = 40; // in characters, with its number and annotations

/** Undoes what word processors and web pages make of plain characters. */
export function plain(text: string): string {
  return text
    .replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]|\p{Variation_Selector}/gu, "")
    .replace(/[\p{Dash_Punctuation}\u2212]/gu, "-")
    .replace(/[♔-♟]/g, (figurine) => "KQRBNP"[(figurine.charCodeAt(0) - "♔".charCodeAt(0)) % 6])
    .replace(/[“”„]/g, '"')
    .replace(/[×†‡…½]/g, (sign) => ({ "×": "x", "†": "+", "‡": "#", "…": "...", "½": "1/2" })[sign]!);
}

/** Returns the one legal move that the text can mean, or throws. */
export function readMove(board: Board, text: string): Move {
  const uci = board.legalMoves.find((move) => move.uci === text);
  if (uci) return uci;

  const bare = text.trim().length > longestMove ? "" : withoutAnnotations(text);
  const moves = movesFitting(board, bare);
  if (moves.length === 1) return moves[0];
  // Correct SAN is never ambiguous: bxc4 is the pawn's move, even if a bishop can capture there too.
  const names = moves.map((move) => san(board.fen, move));
  const exact = names.findIndex((name) => withoutAnnotations(name) === bare);
  if (exact >= 0) return moves[exact];

  const side = board.sideToMove === "white" ? "White" : "Black";
  const cause = moves.length
    ? `is ambiguous: it fits the legal moves ${new Intl.ListFormat("en-GB").format(names.sort())}`
    : `is not a legal move for ${side} at move ${board.moveNumber}`;
  throw new Lc0Error("illegalMove", `${quoted(text)} ${cause}`);
}

function withoutAnnotations(text: string): string {
  return plain(text)
    .replace(/\s/g, "")
    .replace(/^\d+\.+|^\.+|(?:[+#!?:]|e\.?p\.?)+$/g, "");
}

function movesFitting(board: Board, text: string): Move[] {
  const lower = text.toLowerCase();
  const castles = castling.exec(lower)?.groups;
  if (castles) {
    const kingsFile = castles.long ? "c" : "g";
    return board.legalMoves.filter((move) => isCastling(board, move) && move.to[0] === kingsFile);
  }
  // The first letter may name a piece or a file, and b may do either. A capital before a small letter is
  // not taken for a file: Bxc4 is a bishop's move, Dxe4 a queen's in German, and Cd5 a knight's in Spanish.
  const mayBePiece = /^[pnbrqk]/.test(lower) && !/^b\d/.test(text);
  const mayBeFile = !/^[A-DF-H][a-hx]/.test(text);
  return board.legalMoves.filter(
    (move) =>
      (mayBePiece && fits(board, move, lower.slice(1), lower[0])) || (mayBeFile && fits(board, move, lower)),
  );
}

/** `text` is in small letters, and lacks the letter of the piece. */
function fits(board: Board, move: Move, text: string, piece?: string): boolean {
  const { file, rank, sign, to, promotion } = squaresAndPromotion.exec(text)?.groups ?? {};
  const [fromFile, fromRank] = move.from;
  if ((file ?? fromFile) !== fromFile || (rank ?? fromRank) !== fromRank) return false;
  if (promotion && promotion !== move.promotion) return false;

  const mover = board.pieces[indexOf(move.from)].toLowerCase();
  if (file && rank) return (piece ?? mover) === mover && (to === move.to || to === board.destination(move));
  if ((piece ?? "p") !== mover || to !== move.to || isCastling(board, move)) return false;
  // Without its file, a pawn captures only if the text says so: d5 is never exd5.
  return mover !== "p" || Boolean(file) || (fromFile !== to[0]) === (sign === "x" || sign === ":");
}

function isCastling(board: Board, move: Move): boolean {
  return board.destination(move) !== move.to;
}
