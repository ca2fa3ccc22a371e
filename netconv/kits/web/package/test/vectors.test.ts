// Holds the library and each model to what netconv computed from the net.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bundledNets, Net, Position } from "../src/index.js";

interface Vector {
  fen: string;
  moves: string[];
  chess960: boolean;
  planes: string[];
  fifty_move_value: number;
  rating?: number;
  opponent_rating?: number;
  legal_moves: { uci: string; index: number; logit: number; probability: number }[];
  wdl?: [number, number, number];
  value?: number;
  moves_left?: number;
}

interface Vectors {
  input_format: number;
  positions: Vector[];
  tolerances: Record<string, { logit: number; value: number; moves_left: number }>;
}

const positionOf = (vector: Vector) => Position.fromJSON({ version: 1, ...vector });
const nameOf = ({ fen, moves }: Vector) => [fen, ...moves].join(" ");

function planesOf(vector: Vector): Float32Array {
  const values: Record<number, number> = { 109: vector.fifty_move_value };
  [vector.rating, vector.opponent_rating].forEach((rating, player) => {
    if (rating !== undefined) values[104 + player] = Math.min(rating / 5000, 1);
  });
  const planes = new Float32Array(112 * 64);
  vector.planes.forEach((digits, plane) => {
    const bits = BigInt(`0x${digits}`).toString(2).split("").reverse();
    bits.forEach((bit, square) => (planes[64 * plane + square] = bit === "1" ? (values[plane] ?? 1) : 0));
  });
  return planes;
}

function expectNear(actual: number | undefined, expected: number | undefined, tolerance: number, what: string) {
  if (expected === undefined) expect(actual, what).toBeUndefined();
  else expect(Math.abs(actual! - expected), what).toBeLessThanOrEqual(tolerance);
}

describe.each(bundledNets)("$name", (bundled) => {
  const file = new URL(`vectors/${bundled.name}.json`, import.meta.url);
  const { positions, tolerances, input_format } = JSON.parse(readFileSync(file, "utf8")) as Vectors;
  const tolerance = tolerances[bundled.metadata["netconv.precision"]];
  const vectors = positions.filter((vector) => !vector.chess960);
  let net: Net;
  beforeAll(async () => void (net = await Net.load(bundled)), 600_000);
  afterAll(() => net.release());

  function withRatingsOf(vector: Vector): Net {
    return Object.assign(net, { rating: vector.rating, opponentRating: vector.opponent_rating });
  }

  test("its planes are exact", () => {
    expect(vectors.length, "the vectors that are not Chess960").toBeGreaterThan(0);
    for (const vector of vectors) {
      const [actual, expected] = [net.encoding.planes(positionOf(vector), withRatingsOf(vector)), planesOf(vector)];
      const wrong = expected.findIndex((value, place) => value !== actual[place]);
      expect(wrong, `plane ${wrong >> 6}, square ${wrong & 63} of ${nameOf(vector)}`).toBe(-1);
    }
  });

  test("its encoding is the one that netconv recorded", () => {
    const [{ encoding }, [vector]] = [net, vectors];
    const takesRatings = vector.rating !== undefined;
    expect(encoding).toMatchObject({ number: input_format, takesRatings, isPlayableByLc0: !takesRatings });
    const position = positionOf(vector);
    const indices = new Map(vector.legal_moves.map(({ uci, index }) => [uci, index]));
    expect(encoding.policyIndices(position)).toEqual(position.legalMoves().map(({ uci }) => indices.get(uci)));
  });

  test("its indices are exact, and its results are the net's", async () => {
    for (const vector of vectors) {
      const { moves, wdl, value, movesLeft } = await withRatingsOf(vector).evaluation(positionOf(vector));
      const name = nameOf(vector);
      expect(moves.map(({ move, index }) => `${move.uci} ${index}`).sort(), name).toEqual(
        vector.legal_moves.map(({ uci, index }) => `${uci} ${index}`).sort(),
      );
      if (moves.length === 0) continue; // the library gives the game's result, and the vector the net's guess

      const logits = moves.map(({ logit }) => logit);
      expect(logits, `the order in ${name}`).toEqual(logits.toSorted((a, b) => b - a));
      for (const expected of vector.legal_moves) {
        const { logit, probability } = moves.find(({ index }) => index === expected.index)!;
        expectNear(logit, expected.logit, tolerance.logit, `the logit of ${expected.uci} in ${name}`);
        // Logits that are off by t change a probability by a factor of at most exp(2t).
        const limit = expected.probability * Math.expm1(2 * tolerance.logit) + 1e-9;
        expectNear(probability, expected.probability, limit, `the probability of ${expected.uci} in ${name}`);
      }
      [wdl?.win, wdl?.draw, wdl?.loss].forEach((chance, place) => {
        expectNear(chance, vector.wdl?.[place], tolerance.value, `the chances in ${name}`);
      });
      if (wdl) expect(value).toBe(wdl.win - wdl.loss);
      else expectNear(value, vector.value, tolerance.value, `the value of ${name}`);
      expectNear(movesLeft, vector.moves_left, tolerance.moves_left, `moves left in ${name}`);
    }
  });

  test("a batch gives each position its own results", async () => {
    const some = vectors.filter((vector) => vector.legal_moves.length > 0).slice(0, 19);
    const together = await net.evaluations(some.map(positionOf));
    for (const [row, vector] of some.entries()) {
      const alone = await net.evaluation(positionOf(vector));
      expectNear(together[row].moves[0].logit, alone.moves[0].logit, tolerance.logit, nameOf(vector));
      expectNear(together[row].value, alone.value, 2 * tolerance.value, nameOf(vector));
    }
  });
});
