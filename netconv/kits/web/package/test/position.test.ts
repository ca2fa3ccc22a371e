import { expect, test } from "vitest";
import { Position } from "../src/index.js";

test.each([
  ["", "must begin with the pieces"],
  ["1. e4 e5 2. Nf3 Nc6", "must begin with the pieces"],
  ["4k3/8/8/8/8/8/4K3 w - - 0 1", "it has 7 ranks"],
  ["4k3/8/8/8/8/8/7/4K3 w - - 0 1", "rank 2 has 7 squares"],
  ["4k3/9/8/8/8/8/8/4K3 w - - 0 1", "rank 7 has 9 squares"],
  ["4k3/44/8/8/8/8/8/4K3 w - - 0 1", "with one digit"],
  ["4k3/8/8/8/8/8/8/3DK3 w - - 0 1", '"D" is not the letter of a piece'],
  ["4k3/8/8/8/8/8/8/4K3", "it lacks the side to move"],
  ["4k3/8/8/8/8/8/8/4K3 KQkq - 0 1", 'the side to move must be w or b, not "KQkq"'],
  ["4k3/8/8/8/8/8/8/4K3 w 0 1", "the castling rights must be"],
  ["4k3/8/8/8/8/8/8/4K3 w - 0 1", 'the en passant square must be - or a square on rank 6, not "0"'],
  ["4k3/8/8/8/8/8/8/4K3 w - - 1x 1", "whole numbers"],
  ["4k3/8/8/8/8/8/8/4K3 w - - 0 1 moves e1e2", '"moves e1e2" follows'],
  ["8/8/8/8/8/8/8/8 w - - 0 1", "white has no king"],
  ["3kk3/8/8/8/8/8/8/4K3 w - - 0 1", "black has 2 kings"],
  ["P3k3/8/8/8/8/8/8/4K3 w - - 0 1", "a pawn cannot stand on a8"],
  ["4k3/8/8/8/8/8/8/4K3 w K - 0 1", /right K needs the king on e1 and a rook on h1$/],
  ["4k3/8/8/8/8/8/8/4K3 w - e6 0 1", "skipped e6"],
  ["4k3/4R3/8/8/8/8/8/4K3 w - - 0 1", "black is in check"],
  ["bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", "Chess960"],
  ["nrkbbqrn/pppppppp/8/8/8/8/PPPPPPPP/NRKBBQRN w KQkq - 0 1", "Chess960"],
])("%s is refused", (fen, cause) => {
  expect(() => new Position(fen)).toThrow(cause);
});

test.each([" 4k3/8/8/8/8/8/8/R3K2R  w QK -\r\n", "\uFEFFFEN: “4k3/8/8/8/8/8/8/R3K2R\u00a0w KQ – 0 1”"])(
  "the FEN %j is read as it is meant",
  (fen) => expect(new Position(fen).fen).toBe("4k3/8/8/8/8/8/8/R3K2R w KQ - 0 1"),
);

const crowded = new Position("7k/1P6/8/3p1pP1/2p1P3/1PN3N1/4B2P/R3K2R w KQ f6 0 30");

test.each(
  Object.entries({
    e1g1: ["e1g1", "e1h1", "O-O", "0-0", "o-o", "oo", "0–0", "Ke1-g1"],
    e1c1: ["o-o-o", "0-0-0+", "e1a1"],
    g3f5: ["Nxf5", "nf5", "NF5", "g3-f5", "Ng3f5", "g3 f5", "G3F5", "♘×f5", "30. Nxf5!?", " N:f5\n"],
    e4d5: ["exd5", "ed5", "Exd5", "e4xd5", "Pxd5"],
    g5f6: ["gxf6 e.p.", "gf6"],
    b7b8n: ["b8=n", "b8N", "b7b8n", "B8=N", "b8(N)", "b7-b8/N"],
    b3b4: ["b4", "B4", "b3-b4"],
    b3c4: ["bxc4", "b3xc4"],
    e2c4: ["Bc4", "Bxc4", "be2c4"],
    e2f3: ["bf3"],
  }).flatMap(([uci, texts]) => texts.map((text) => [text, uci])),
)("%j is the move %s", (text, uci) => expect(crowded.move(text).uci).toBe(uci));

test.each([
  ["bc4", "Bxc4 and bxc4"],
  ["b8", "b8=B, b8=N, b8=Q+ and b8=R+"],
  ["b7b8", "b8=B, b8=N, b8=Q+ and b8=R+"],
])("%j is ambiguous", (text, moves) => {
  expect(() => crowded.move(text)).toThrow(`is ambiguous: it fits the legal moves ${moves}`);
});

test.each(["", "--", "d5", "e2e4", "Kg1", "Sf5", "Gxf6", "h3=Q", "Rg3f5", "e5 h3"])("%j is no move", (text) => {
  expect(() => crowded.move(text)).toThrow("is not a legal move for White at move 30");
});

test("of two knights, the text must name one", () => {
  const position = new Position("4k3/8/8/8/8/2N3N1/8/4K3 w - - 0 1");
  expect(() => position.play("Ne4")).toThrow("Nce4 and Nge4");
  expect(position.play("nce4")).toBe(position.lastMove);
  expect([position.piece("e4"), position.piece("c3")]).toEqual([{ side: "white", kind: "n" }, undefined]);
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
