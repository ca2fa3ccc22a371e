"""Draws a move from a net's probabilities."""

import random
from dataclasses import dataclass

import numpy as np

from netconv.model.tensor import Array


@dataclass
class Draw:
    """The defaults are those of the kits' `chooseMove`."""

    temperature: float = 0.8
    floor: float = 0.03  # A move that is less likely is never played, unless it is the first choice.
    top_p: float = 1.0

    def choose(self, probabilities: Array, generator: random.Random) -> int:
        """Takes the moves' probabilities with the highest first, and returns the chosen move's rank."""
        likely = probabilities[probabilities >= self.floor]
        if not self.temperature or len(likely) < 2:
            return 0
        totals = np.cumsum((likely / likely[0]) ** (1 / self.temperature))
        # As in Maia-3's engine, the move that would take the total beyond `top_p` is left out.
        kept = totals[: max(np.count_nonzero(totals <= self.top_p * totals[-1]), 1)].tolist()
        return generator.choices(range(len(kept)), cum_weights=kept)[0]
