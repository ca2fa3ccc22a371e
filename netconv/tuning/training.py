"""The recipe: what the net is trained towards, for how long, and which of its weights are kept."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from netconv.encoding.batch import BATCH_SIZE
from netconv.errors import OptionError
from netconv.model.tensor import Array
from netconv.support import progress
from netconv.tuning.examples import ExampleFile, Examples
from netconv.tuning.held_out import Measurement
from netconv.tuning.learner import Learner
from netconv.tuning.result import OPENING_PLIES

_RATE = 2e-4
# The base net's share in each target. One move says little about the others, and would soon be memorised.
# In the opening the same positions come again and again, and there the player's habits are to be learnt.
_BASE_SHARE, _BASE_SHARE_IN_OPENING = 0.5, 0.1
_MOVES_FOR_FULL_SHARES = 10_000  # More moves than these need less of the base net.
# At the end, weights part of the way from the first ones to the last are tried too. They overfit less.
_PARTS_OF_THE_WAY = (0.75, 0.5)


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    rate: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        epochs = 1 if self.epochs is None else self.epochs
        for name, number, least in (("epochs", epochs, 1), ("seed", self.seed, 0)):
            if not isinstance(number, Integral) or number < least:
                raise OptionError(f"{name} must be a whole number from {least} on, not {number!r}")
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < math.inf):
            raise OptionError(f"rate must be a number above 0, such as {_RATE}, not {self.rate!r}")

    def epochs_for(self, moves: int) -> int:
        return self.epochs or (2 if moves < 100_000 else 1)


def held_out_count(games: int) -> int:
    """Holds out a fifth of up to 100 games, a tenth of some hundreds, and a falling share of thousands."""
    return max(min(games // 5, 20), min(games // 10, 100 + games // 100))


def train(
    learner: Learner, file: ExampleFile, training: Array, held_out: Array, before: Measurement, recipe: Recipe
) -> bool:
    """Leaves the learner with the weights that do best on the held-out games, if any improve on the first."""
    first, epochs = learner.weights, recipe.epochs_for(len(training))
    best, best_fit = first, -math.inf

    def keep_if_best() -> None:
        nonlocal best, best_fit
        measured = Measurement.of(learner, file, held_out)
        if measured.improves_on(before) and measured.later_fit() > best_fit:
            best, best_fit = learner.weights, measured.later_fit()

    steps = epochs * math.ceil(len(training) / BATCH_SIZE)
    step, chance = learner.trainer(recipe.rate or _RATE, steps), np.random.default_rng(recipe.seed)
    with progress.counting("training", steps):
        for _ in range(epochs):
            for examples in file.batches(chance.permutation(training)):
                step(examples, _target_policy(examples, len(training)))
                progress.count(1)
            keep_if_best()
        last = learner.weights
        for part in _PARTS_OF_THE_WAY:
            learner.weights = [(1 - part) * old + part * new for old, new in zip(first, last, strict=True)]
            keep_if_best()
    learner.weights = best
    return best is not first


def _target_policy(examples: Examples, moves: int) -> Array:
    records = examples.records
    share = np.where(records["ply"] < OPENING_PLIES, _BASE_SHARE_IN_OPENING, _BASE_SHARE).astype(np.float32)
    share *= min(math.sqrt(_MOVES_FOR_FULL_SHARES / moves), 1)
    policy: Array = examples.base_policy * share[:, None]
    policy[np.arange(len(records)), records["played"]] += 1 - share
    return policy
