import { expect, test } from "vitest";
import { Position } from "../src/index.js";

test.each([
  ["8/8/8/8/8/8/8/8 w - - 0 1", "missing white king"],
  ["4k3/8/8/8/8/8/8/4K3", "it needs pieces"],
  ["4k3/8/8/8/8/8/8/4K3 w - - 1x 1", "whole numbers"],
  ["4k3/8/8/8/8/8/8/4K3 w K - 0 1", "castling right K"],
  ["4k3/8/8/8/8/8/8/4K3 w - e6 0 1", "skipped e6"],
  ["4k3/4R3/8/8/8/8/8/4K3 w - - 0 1", "black is in check"],
  ["bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", "Chess960"],
  ["bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w KQkq - 2 9", "Chess960"],
])("%s is refused", (fen, cause) => {
  expect(() => new Position(fen)).toThrow(cause);
});

test("a FEN may lack its counters, and have space around it", () => {
  expect(new Position(" 4k3/8/8/8/8/8/8/R3K2R  w QK -\r\n").fen).toBe("4k3/8/8/8/8/8/8/R3K2R w KQ - 0 1");
});

test("a move is read in every usual form, and never guessed", () => {
  const position = new Position("4k3/P7/8/8/8/2N3N1/8/4K2R w K - 0 1");
  for (const move of ["e1g1", "e1h1", "O-O", "0-0", { from: "e1", to: "g1" }]) {
    expect(position.move(move).uci).toBe("e1g1");
  }
  for (const move of ["a7a8", "Ne4", "--", "", "e2e4"]) expect(() => position.play(move)).toThrow("legal");
  expect(position.legalMoves("a7").map((move) => position.san(move)).sort().join()).toBe("a8=B,a8=N,a8=Q+,a8=R+");
  expect([position.piece("e8"), position.piece("e7")]).toEqual([{ side: "black", kind: "k" }, undefined]);
});

test("a pinned pawn sets the en passant flag, but does not hinder a repetition", () => {
  const position = new Position("8/8/8/8/k2p3R/8/4P3/4K3 w - - 0 1", ["e4"]);
  expect(position.fen).toContain(" e3 ");
  for (const move of "Ka5 Kd1 Ka4 Ke1 Ka5 Kd1 Ka4 Ke1".split(" ")) position.play(move);
  expect(position.outcome).toEqual({ reason: "threefoldRepetition" });
});

test("a copy and a saved game keep the history", () => {
  const position = new Position(Position.startFEN, ["f3", "e5", "g4", "Qh4#"]);
  const [copy, restored] = [position.copy(), Position.fromJSON(JSON.parse(JSON.stringify(position)))];
  expect(copy.undo()?.uci).toBe("d8h4");
  expect(copy.outcome).toBeUndefined();
  expect(position.outcome).toEqual({ winner: "black", reason: "checkmate" });
  expect(restored.pgn()).toContain("1. f3 e5 2. g4 Qh4# 0-1");
});

test.each([
  [null, "must be an object"],
  [{ version: 2 }, "version 2"],
  [{ version: 1, fen: Position.startFEN, moves: ["e2e5"], chess960: false }, "e2e5"],
  [{ version: 1, fen: Position.startFEN, moves: [], chess960: true }, "Chess960"],
])("the saved game %j is refused", (stored, cause) => {
  expect(() => Position.fromJSON(stored)).toThrow(cause);
});

test("a tag of a PGN stays one tag", () => {
  expect(new Position().pgn({ White: 'a"]\n[b \\', "c]": "d" })).toMatch(/\[White "a\\"\] \[b \\\\"\]\n.*\[cX "d"\]/s);
});
