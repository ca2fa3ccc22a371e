/** The ways in which an input format of Lc0 differs from the classical one. */
export interface Lc0Format {
  /** Castling rights are shown as the rooks' squares. */
  readonly hasCastlingSquares?: boolean;
  /** The board is turned by its symmetries, and the history ends at the last irreversible move. */
  readonly isCanonical?: boolean;
  /** The fifty-move count is divided by 100. */
  readonly countsInHundreds?: boolean;
  /** The history shows only positions that were repeated. */
  readonly showsOnlyRepetitions?: boolean;
  /** Plane 110 shows whether Black is to move. */
  readonly isArmageddon?: boolean;
}
