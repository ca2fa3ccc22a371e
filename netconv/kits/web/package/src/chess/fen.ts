import { validateFen } from "chess.js";
import { Lc0Error } from "../error.js";
import { Board, emptySquare } from "./board.js";
import { opponent } from "./move.js";
import { isCheck } from "./rules.js";

export const noChess960 = "this kit does not play Chess960";

/** For each castling right, the indices of its king's and its rook's square. */
export const castlingSquares = { K: [4, 7], Q: [4, 0], k: [60, 63], q: [60, 56] } as const;
const rights = ["K", "Q", "k", "q"] as const;

/** Gives the FEN in its usual form, or throws. It refuses much that chess.js would play on from, wrongly. */
export function checkedFen(text: string): string {
  const refuse = (cause: string) =>
    new Lc0Error("invalidFEN", `${JSON.stringify(text)} is no valid FEN: ${cause}`);
  const fields = text.trim().split(/\s+/);
  if (fields.length < 4 || fields.length > 6) {
    throw refuse("it needs pieces, side to move, castling, en passant, and at most two counters");
  }
  const [ranks, side, castling, enPassant, count = "0", moveNumber = "1"] = fields;
  if (![count, moveNumber].every((counter) => /^\d{1,9}$/.test(counter))) {
    throw refuse("the counters must be whole numbers");
  }
  if (/^[KQkq]*[A-Ha-h][A-HKQa-hkq]*$/.test(castling)) {
    throw refuse(`its castling rights name files, and ${noChess960}`);
  }
  if (!/^(-|[KQkq]{1,4})$/.test(castling)) throw refuse("castling must be - or letters out of KQkq");

  const held = rights.filter((right) => castling.includes(right));
  const counters = `${Number(count)} ${Math.max(Number(moveNumber), 1)}`;
  const fen = `${ranks} ${side} ${held.join("") || "-"} ${enPassant} ${counters}`;
  const { error } = validateFen(fen);
  if (error) throw refuse(error.replace("Invalid FEN: ", ""));

  const board = new Board(fen);
  for (const right of held) {
    const kingAndRook = castlingSquares[right].map((square) => board.pieces[square]).join("");
    if (kingAndRook !== (right === right.toUpperCase() ? "KR" : "kr")) {
      throw refuse(`the castling right ${right} needs king and rook on their usual squares; ${noChess960}`);
    }
  }
  if (!fitsEnPassant(board)) throw refuse(`no pawn can just have skipped ${enPassant}`);
  if (isCheck(`${ranks} ${side === "w" ? "b" : "w"} - - 0 1`)) {
    throw refuse(`${opponent(board.sideToMove)} is in check, but not to move`);
  }
  return fen;
}

function fitsEnPassant({ enPassant, pieces, sideToMove }: Board): boolean {
  if (enPassant === undefined) return true;
  const [step, pawn] = sideToMove === "white" ? [-8, "p"] : [8, "P"];
  const isClear = pieces[enPassant] === emptySquare && pieces[enPassant - step] === emptySquare;
  return isClear && pieces[enPassant + step] === pawn;
}
