import { Lc0Error } from "../error.js";

export const maia3 = 1003;

/** What an input format does. */
export interface InputFormat {
  readonly number: number;
  readonly hasCastlingSquares: boolean;
  readonly isCanonical: boolean;
  readonly countsInHundreds: boolean;
  readonly showsOnlyRepetitions: boolean;
  readonly isArmageddon: boolean;
}

export function inputFormat(number: number): InputFormat {
  if (![1, 2, 3, 4, 5, 132, 133, maia3].includes(number)) {
    throw new Lc0Error("unusableModel", `the model has the unknown input format ${number}`);
  }
  return {
    number,
    hasCastlingSquares: [2, 3, 4, 5, 132, 133].includes(number),
    isCanonical: [3, 4, 5, 132, 133].includes(number),
    countsInHundreds: [4, 5, 132, 133].includes(number),
    showsOnlyRepetitions: [5, 133].includes(number),
    isArmageddon: [132, 133].includes(number),
  };
}
