"""Draws a move from a net's probabilities."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class Draw:
    """The defaults are those of the kits' `chooseMove`."""

    temperature: float = 0.8
    floor: float = 0.03  # A move that is less likely is never played, unless it is the first choice.
    top_p: float = 1.0

    def choose(self, logits: Sequence[float], generator: random.Random) -> int:
        """Takes the moves' logits with the highest first, and returns the chosen move's rank."""
        weights = [math.exp(logit - logits[0]) for logit in logits]
        least = self.floor * sum(weights)
        likely = [weight for weight in weights if weight >= least]
        if not self.temperature or len(likely) < 2:
            return 0
        totals = list(accumulate(weight ** (1 / self.temperature) for weight in likely))
        # As in Maia-3's engine, the move that would take the total beyond `top_p` is left out.
        kept = [total for total in totals if total <= self.top_p * totals[-1]] or totals[:1]
        return generator.choices(range(len(kept)), cum_weights=kept)[0]
