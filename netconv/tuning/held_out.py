"""Measures a net on the games that it does not train on."""

from dataclasses import dataclass

import numpy as np

from netconv.model.tensor import Array
from netconv.runtime.intervals import GameSums
from netconv.runtime.numpy_math import log_softmax, softmax
from netconv.support import progress
from netconv.tuning.examples import ExampleFile
from netconv.tuning.learner import Learner
from netconv.tuning.result import OPENING_PLIES, Change, Figures

_MOVE = np.dtype([("game", int), ("ply", int), ("hit", float), ("log_probability", float), ("value", float)])


@dataclass(frozen=True)
class Measurement:
    moves: Array  # It has a row for each held-out move.

    @staticmethod
    def of(learner: Learner, file: ExampleFile, held_out: Array) -> "Measurement":
        parts = []
        for examples in file.batches(held_out):
            outputs, records = learner.predict(examples.planes), examples.records
            part = np.zeros(len(records), _MOVE)
            part["game"], part["ply"] = records["game"], records["ply"]
            with np.errstate(all="ignore"):  # Too high a rate can make the weights NaN.
                policy = log_softmax(np.where(examples.legal, outputs.policy, -np.inf))
                is_wdl = outputs.value.shape[1] == 3
                part["value"] = softmax(outputs.value) @ [1, 0, -1] if is_wdl else outputs.value[:, 0]
            part["hit"] = policy.argmax(axis=1) == records["played"]
            part["log_probability"] = policy[np.arange(len(records)), records["played"]]
            parts.append(part)
            progress.count(0)  # This lets the caller stop the work.
        return Measurement(np.concatenate(parts))

    def mean(self, name: str) -> float:
        return float(self.moves[name].mean())

    def later_fit(self) -> float:
        """Gives the mean log-probability after the opening, whose memorised moves would hide overfitting."""
        later = self.moves[self.moves["ply"] >= OPENING_PLIES]
        return float((later if len(later) else self.moves)["log_probability"].mean())

    def improves_on(self, other: "Measurement") -> bool:
        is_likelier = self.mean("log_probability") > other.mean("log_probability")
        return is_likelier and self.mean("hit") >= other.mean("hit")


def figures(before: Measurement, after: Measurement) -> dict[str, Figures]:
    """Compares the two nets in each part of the game that has moves."""
    is_early = before.moves["ply"] < OPENING_PLIES
    parts = {"all": np.ones_like(is_early), "opening": is_early, "later": ~is_early}
    return {name: _figures(before.moves[x], after.moves[x]) for name, x in parts.items() if x.any()}


def _figures(before: Array, after: Array) -> Figures:
    def change(name: str) -> Change:
        sums = GameSums(2)
        for game, *pair in zip(before["game"], before[name], after[name], strict=True):
            sums.add(game, pair)
        return Change(sums.mean(0), sums.mean(1), sums.difference_interval(1, 0) if sums.games > 1 else None)

    return Figures(len(before), change("hit"), change("log_probability"))
