"""Adds up how a model's results differ from the reference's, and holds them to the thresholds."""

import numpy as np

from netconv.encoding.batch import Batch
from netconv.errors import NetconvError
from netconv.model.budget import Budget
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.model.thresholds import ANOTHER_NET, Thresholds
from netconv.runtime.differences import Differences, largest_in_rows, where_played
from netconv.runtime.numpy_math import peak
from netconv.runtime.runnable import Runnable
from netconv.verification.report import Error, Report, Verdict


class _Tally:
    def __init__(self) -> None:
        self.count, self.total, self.worst, self.worst_fen = 0, 0.0, 0.0, ""

    def add(self, errors: Array, batch: Batch, count: int | None = None) -> None:
        """`count` is given if some of the positions do not count. Their errors must be 0."""
        row = int(errors.argmax())
        if errors[row] > self.worst or not self.worst_fen:
            self.worst, self.worst_fen = float(errors[row]), batch.boards[row].fen()
        self.count += len(errors) if count is None else count
        self.total += float(errors.sum())

    @property
    def error(self) -> Error:
        return Error(self.total / max(self.count, 1), self.worst)


class Comparison:
    """It keeps only sums, so that a long file of positions needs no more memory than a short one."""

    def __init__(self, thresholds: Thresholds, is_played: bool = False) -> None:
        """`is_played` tells that either side's results are as limited as those of `Runnable.play`."""
        self.thresholds, self.is_played = thresholds, is_played
        self.kl, self.value, self.moves_left = _Tally(), _Tally(), _Tally()
        self.legal_logit, self.any_logit = _Tally(), _Tally()
        self.relative = _Tally()  # The error over all 1858 logits, as a share of their spread.
        self.other_top_moves = 0
        self.largest_logit = 0.0
        self.fen_not_finite = ""

    def add(self, batch: Batch, expected: Outputs[Array], actual: Outputs[Array]) -> "Comparison":
        if actual.value.shape != expected.value.shape:
            raise NetconvError("is not a model of this net: one has win/draw/loss, and the other one value")
        if (actual.moves_left is None) != (expected.moves_left is None):
            raise NetconvError("is not a model of this net: only one of them has a moves-left head")
        for outputs in (*actual, *expected):
            if outputs is not None and not (is_finite := np.isfinite(outputs).all(axis=1)).all():
                self.fen_not_finite = self.fen_not_finite or batch.boards[int(is_finite.argmin())].fen()
        self.largest_logit = max(self.largest_logit, peak(expected.policy))
        if self.is_played:
            actual = where_played(batch, expected, actual)

        differences, with_moves = Differences.of(batch, expected, actual), int(batch.is_move[:, 0].sum())
        self.kl.add(differences.kl, batch, with_moves)
        self.legal_logit.add(differences.legal_logit, batch, with_moves)
        self.value.add(differences.value, batch)
        self.other_top_moves += int(differences.has_other_top_move.sum())
        with np.errstate(all="ignore"):
            errors, spread = actual.policy - expected.policy, np.maximum(expected.policy.std(axis=1), 1e-3)
            self.any_logit.add(largest_in_rows(errors), batch)
            self.relative.add(largest_in_rows((errors.std(axis=1) / spread)[:, None]), batch)
            if actual.moves_left is not None and expected.moves_left is not None:
                self.moves_left.add(largest_in_rows(actual.moves_left - expected.moves_left), batch)
        return self

    @property
    def same_top_move(self) -> float:
        return 1 - self.other_top_moves / max(self.kl.count, 1)

    def breaks(self, weights_are_verified: bool = False) -> list[str]:
        """The reasons, if any, to call the model broken: errors far beyond what rounding explains."""
        if self.fen_not_finite:
            return ["the results are not finite"]
        means = [
            ("KL", self.kl, self.thresholds.broken_kl),
            ("value error", self.value, self.thresholds.broken_value),
        ]
        if not weights_are_verified:
            means.append(("relative error over all 1858 logits", self.relative, ANOTHER_NET))
        return [
            f"the mean {what} is {tally.error.mean:.3g}, far more than {self.thresholds.name} can explain"
            for what, tally, limit in means
            if tally.error.mean > limit
        ]

    def drifts(self, factor: float = 1) -> list[str]:
        """The worst errors that are beyond `factor` times their thresholds."""
        return [
            f"{what} is off by {tally.worst:.3g}, where {self.thresholds.name} allows {factor * limit:.3g}"
            for what, tally, limit in self._worst_cases()
            if tally.worst > factor * limit and not self.fen_not_finite
        ]

    def beyond(self, budget: Budget) -> list[str]:
        return budget.excesses(self.kl.error.mean, self.value.error.mean)

    def _worst_cases(self) -> list[tuple[str, _Tally, float]]:
        limit = self.thresholds.logit_limit(self.largest_logit)
        return [
            ("a legal move's logit", self.legal_logit, limit)
            if self.legal_logit.worst > limit
            else ("a logit", self.any_logit, limit),
            ("the value", self.value, self.thresholds.value),
            ("moves left", self.moves_left, self.thresholds.moves_left),
        ]

    def report(self, model: Runnable, budget: Budget, verdict: Verdict, reasons: list[str]) -> Report:
        if not self.value.count:
            raise NetconvError("there are no positions to compare on")
        _, worst, _ = max(self._worst_cases(), key=lambda case: case[1].worst / case[2])
        return Report(
            verdict=verdict,
            reasons=tuple(reasons),
            positions=self.value.count,
            same_top_move=self.same_top_move,
            other_top_moves=self.other_top_moves,
            kl=self.kl.error,
            logit_error=self.legal_logit.error,
            value_error=self.value.error,
            moves_left_error=self.moves_left.error if self.moves_left.count else None,
            budget=budget,
            worst_fen=self.fen_not_finite or worst.worst_fen,
            precision=model.scheme.precision,
            compression=model.scheme.compression,
            runtime=model.runtime,
            simulated=model.simulated,
        )
