import { Lc0Error, quoted } from "../error.js";
import { Board, emptySquare } from "./board.js";
import { opponent, squares } from "./move.js";
import { plain } from "./notation.js";
import { isCheck } from "./rules.js";

export const noChess960 = "this kit does not play Chess960";

/** For each castling right, the indices of its king's and its rook's square. */
export const castlingSquares = { K: [4, 7], Q: [4, 0], k: [60, 63], q: [60, 56] } as const;
const rights = ["K", "Q", "k", "q"] as const;

/** Gives the FEN in its usual form, or throws. It refuses much that chess.js would play on from, wrongly. */
export function checkedFen(text: string): string {
  const refuse = (cause: string) => new Lc0Error("invalidFEN", `${quoted(text)} is not a valid FEN: ${cause}`);
  const fields = plain(text)
    .trim()
    .replace(/^(fen\b:?\s*)?["'`]?|["'`]$/gi, "")
    .split(/\s+/);
  const spellingFault = faultInRanks(fields[0]) ?? faultInFields(fields);
  if (spellingFault) throw refuse(spellingFault);

  const [ranks, side, castling, enPassant, count = "0", moveNumber = "1"] = fields;
  const held = rights.filter((right) => castling.includes(right));
  const counters = `${Number(count)} ${Math.max(Number(moveNumber), 1)}`;
  const board = new Board(`${ranks} ${side} ${held.join("") || "-"} ${enPassant} ${counters}`);
  const fault = faultInPieces(board) ?? faultInCastling(board) ?? faultInLastMove(board);
  if (fault) throw refuse(fault);
  return board.fen;
}

function faultInRanks(text: string): string | undefined {
  const ranks = text.split("/");
  if (ranks.length === 1) return "it must begin with the pieces, in eight ranks with / between them";
  const stray = /[^pnbrqkPNBRQK\d/]/u.exec(text);
  if (stray) return `${quoted(stray[0])} is not the letter of a piece`;
  if (ranks.length !== 8) return `it has ${ranks.length} ranks, not 8`;
  for (const [row, rank] of ranks.entries()) {
    const width = [...rank].reduce((sum, letter) => sum + (/\d/.test(letter) ? Number(letter) : 1), 0);
    if (width !== 8) return `rank ${8 - row} has ${width} squares, not 8`;
    if (/\d\d|0/.test(rank)) return `rank ${8 - row} must count adjacent empty squares with one digit from 1 to 8`;
  }
}

function faultInFields([, side, castling, enPassant, ...counters]: (string | undefined)[]): string | undefined {
  const wrong = (field: string | undefined, name: string, rule: string) =>
    field === undefined ? `it lacks ${name}, which must be ${rule}` : `${name} must be ${rule}, not ${quoted(field)}`;
  if (side !== "w" && side !== "b") return wrong(side, "the side to move", "w or b");
  if (!/^(-|[KQkq]{1,4})$/.test(castling ?? "")) {
    if (/^[A-HKQa-hkq]{1,4}$/.test(castling ?? "") && /[A-Ha-h]/.test(castling ?? "")) {
      return `its castling rights name files, and ${noChess960}`;
    }
    return wrong(castling, "the castling rights", "- or letters out of KQkq");
  }
  const rank = side === "w" ? 6 : 3;
  if (!new RegExp(`^(-|[a-h]${rank})$`).test(enPassant ?? "")) {
    return wrong(enPassant, "the en passant square", `- or a square on rank ${rank}`);
  }
  const counter = counters.slice(0, 2).find((field) => !/^\d{1,9}$/.test(field ?? ""));
  if (counter !== undefined) return wrong(counter, "the counters", "whole numbers");
  if (counters.length > 2) return `${quoted(counters.slice(2).join(" "))} follows its last field`;
}

function faultInPieces({ pieces }: Board): string | undefined {
  for (const [side, king] of Object.entries({ white: "K", black: "k" })) {
    const count = pieces.split(king).length - 1;
    if (count !== 1) return count ? `${side} has ${count} kings` : `${side} has no king`;
  }
  const stranded = squares.find((square, index) => /[18]/.test(square) && /p/i.test(pieces[index]));
  if (stranded) return `a pawn cannot stand on ${stranded}`;
}

function faultInCastling({ castling, pieces }: Board): string | undefined {
  for (const right of rights.filter((right) => castling.includes(right))) {
    const [kingsHome, rooksHome] = castlingSquares[right];
    const [king, rook] = right === right.toUpperCase() ? "KR" : "kr";
    if (pieces[kingsHome] === king && pieces[rooksHome] === rook) continue;
    const cause = `the castling right ${right} needs the king on ${squares[kingsHome]} and a rook on ${squares[rooksHome]}`;
    // Chess960 starts with the same row of pieces on both sides.
    const firstRank = pieces.slice(0, 8);
    const isShuffled = !firstRank.includes(emptySquare) && firstRank.toLowerCase() === pieces.slice(56);
    return isShuffled ? `${cause}, and ${noChess960}` : cause;
  }
}

function faultInLastMove({ fen, enPassant, pieces, sideToMove }: Board): string | undefined {
  if (enPassant !== undefined) {
    const [step, pawn] = sideToMove === "white" ? [-8, "p"] : [8, "P"];
    const isClear = pieces[enPassant] === emptySquare && pieces[enPassant - step] === emptySquare;
    if (!isClear || pieces[enPassant + step] !== pawn) return `no pawn can just have skipped ${squares[enPassant]}`;
  }
  const waiting = opponent(sideToMove);
  if (isCheck(`${fen.split(" ")[0]} ${waiting[0]} - - 0 1`)) return `${waiting} is in check, but not to move`;
}
