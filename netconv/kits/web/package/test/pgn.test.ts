import { expect, test } from "vitest";
import { Position } from "../src/index.js";

const game = new Position(Position.startFEN, "e4 e5 Nf3 Nc6 Bc4 Bc5 O-O".split(" "));
const moves = "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O";

test.each([
  game.pgn({ White: 'a"]\n[b \\' }, { 0: "before", 1: "} 1-0\n[Event \"b\"]", 7: "after" }),
  `\uFEFF[Event “a”]\r\n[Site "C:\\"]\r\n\r\n[Result "1-0"]\r\n\r\n${moves} 1–0\r\n{White wins}\r\n$1`,
  "1.e4 {a (\nb} 1...e5 $1 (1...c5 (1...e6 *) 2.-- ) 2.♘f3!? ; 2. d4\rNc6 +/-\n%d4\n3.Bc4 N Bc5= 4.0-0 ½-½",
  "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1",
  "1 e4, e5 2 nf3, nc6 3 bc4, bc5 4 o-o",
  `Ada against Bob, 2024\n\n${moves} *\nBob resigned`,
  `[Variant "From Position"][FEN ""][Result "0-0"] ${moves} 0-0`,
])("the PGN %j is read", (text) => expect(Position.fromPGN(text).toJSON()).toEqual(game.toJSON()));

test("a game from a FEN may number its moves from anywhere", () => {
  const fen = "4k3/8/8/8/8/8/p7/4K3 b - - 0 1";
  const stored = Position.fromPGN(`[FEN "${fen}"]\n\n16... a1(Q)+ 17. Ke2`).toJSON();
  expect(stored).toMatchObject({ fen, moves: ["a2a1q", "e1e2"] });
});

test.each([
  [" \n", "holds no game"],
  ["1. e4 1-0 1. d4 0-1", "holds 2 games"],
  ["1. e4 e5\n\n1. d4", "holds 2 games"],
  ["1. e4 e5\r\n2. Ke3", 'line 2 of the PGN: "Ke3" is not a legal move'],
  ["1. e4 e5 2. Sf3", '"Sf3" is not a move in English notation'],
  ["1. e4 e5 2. N f3", '"N" is not a move'],
  ["1. e4 e5 3. Nf3", "move 2 is numbered 3"],
  ["12. e4", "begins at move 12 without a FEN tag"],
  ["1. e4 {best\nby test", "line 1 of the PGN: a comment is opened"],
  ["1. e4 e5)", "never opened"],
  ['[Event "a]\n1. e4', "not a whole tag"],
  ['[Variant "Atomic"] 1. e4', 'do not play "Atomic"'],
  ['[Event "a"]\n[FEN "8/8 w - -"]', /line 2 .* 2 ranks/],
  ["Nf3 Nf6 Ng1 Ng8 ".repeat(1001), "limit of 4000 plies"],
])("a faulty PGN (%#) is refused with its cause", (text, cause) => {
  expect(() => Position.fromPGN(text)).toThrow(cause);
});

test("one of several games can be chosen, whatever the others hold", () => {
  const text = `[Event "a"]\n1. e5 *\n[Event "b"]\n${moves}`;
  expect(Position.fromPGN(text, { game: 2 }).fen).toBe(game.fen);
  expect(() => Position.fromPGN(text, { game: 3 })).toThrow("no game 3");
});

test("a tag stays one tag, and a comment one comment", () => {
  expect(new Position().pgn({ White: 'a"]\n[b \\', "c]": "d" })).toMatch(/\[White "a\\"\] \[b \\\\"\]\n.*\[cX "d"\]/s);
  expect(game.pgn({}, { 0: "a", 1: "b}\nc" })).toContain("\n{ a } 1. e4 { b) c } 1... e5 2. Nf3");
});
