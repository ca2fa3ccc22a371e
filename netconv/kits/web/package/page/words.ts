// Pieces and moves in words, since a screen reader cannot pronounce Nxf6+.
import type { Piece, Position } from "../src/index.js";

const KINDS = { p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king" };

export function pieceName({ side, kind }: Piece): string {
  return `${side} ${KINDS[kind]}`;
}

export function lastMoveInWords(position: Position): string {
  const before = position.copy();
  const move = before.undo();
  if (!move) return "No moves yet";
  const san = before.san(move);
  // Only a capture en passant ends on an empty square.
  const captured = san.includes("x") && KINDS[before.piece(move.to)?.kind ?? "p"];
  const parts = [
    san.startsWith("O-O")
      ? `${before.sideToMove} castles ${move.to[0] === "g" ? "kingside" : "queenside"}`
      : `${pieceName(before.piece(move.from)!)} from ${move.from} to ${move.to}`,
    captured && `takes a ${captured}`,
    move.promotion && `promotes to a ${KINDS[move.promotion]}`,
    position.isCheck && (san.endsWith("#") ? "checkmate" : "check"),
  ];
  return `Last move: ${parts.filter(Boolean).join(", ")}`;
}
