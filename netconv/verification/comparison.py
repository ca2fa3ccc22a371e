"""Compares a model's results with the reference's, in chess terms and logit by logit."""

import math

import chess
import numpy as np

from netconv.encoding.batch import Batch
from netconv.errors import NetconvError
from netconv.model.budget import Budget
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.model.thresholds import ANOTHER_NET, THRESHOLDS
from netconv.runtime.numpy_math import peak
from netconv.runtime.runnable import Runnable
from netconv.verification.report import Error, Report


class _Tally:
    def __init__(self) -> None:
        self.count, self.total, self.worst, self.worst_fen = 0, 0.0, 0.0, ""

    def add(self, error: float, board: chess.Board) -> None:
        error = error if math.isfinite(error) else math.inf
        if error > self.worst or not self.count:
            self.worst, self.worst_fen = error, board.fen()
        self.count += 1
        self.total += error

    @property
    def error(self) -> Error:
        return Error(self.total / max(self.count, 1), self.worst)


class Comparison:
    """Takes batch after batch, and keeps only sums, so that a long file needs no more memory than a short."""

    def __init__(self, level: str) -> None:
        """`level` is the precision or compression whose thresholds apply."""
        self.level, self.thresholds = level, THRESHOLDS[level]
        self.kl, self.value, self.moves_left = _Tally(), _Tally(), _Tally()
        self.legal_logit, self.any_logit = _Tally(), _Tally()
        self.unlikeness = _Tally()  # the error over all 1858 logits, as a share of their spread
        self.top_move_changes = 0  # beyond near ties
        self.other_top_moves = 0
        self.largest_logit = 0.0
        self.fen_not_finite = ""

    def add(self, batch: Batch, expected: Outputs[Array], actual: Outputs[Array]) -> None:
        if actual.value.shape != expected.value.shape:
            raise NetconvError("is not a model of this net: one has win/draw/loss, and the other one value")
        if (actual.moves_left is None) != (expected.moves_left is None):
            raise NetconvError("is not a model of this net: only one of them has a moves-left head")
        self.largest_logit = max(self.largest_logit, peak(expected.policy))
        for row, (board, legal) in enumerate(zip(batch.boards, batch.legal_moves, strict=True)):
            if not all(np.isfinite(x[row]).all() for x in (*actual, *expected) if x is not None):
                self.fen_not_finite = self.fen_not_finite or board.fen()
            with np.errstate(all="ignore"):
                errors = actual.policy[row] - expected.policy[row]
                self.any_logit.add(peak(errors), board)
                self.unlikeness.add(float(errors.std() / max(expected.policy[row].std(), 1e-3)), board)
                self.value.add(peak(actual.value[row] - expected.value[row]), board)
                if actual.moves_left is not None and expected.moves_left is not None:
                    self.moves_left.add(peak(actual.moves_left[row] - expected.moves_left[row]), board)
                if indices := list(legal.values()):
                    self._add_policy(board, expected.policy[row, indices], actual.policy[row, indices])

    def _add_policy(self, board: chess.Board, expected: Array, actual: Array) -> None:
        log_p, log_q = (x - np.logaddexp.reduce(x) for x in (expected.astype(float), actual.astype(float)))
        self.kl.add(abs(float(np.exp(log_p) @ (log_p - log_q))), board)
        self.legal_logit.add(peak(actual - expected), board)
        self.top_move_changes += not expected.max() - expected[actual.argmax()] <= self.thresholds.tie
        self.other_top_moves += bool(expected.argmax() != actual.argmax())

    @property
    def top_move_agreement(self) -> float:
        return 1 - self.top_move_changes / max(self.kl.count, 1)

    @property
    def same_top_move(self) -> float:
        return 1 - self.other_top_moves / max(self.kl.count, 1)

    def breaks(self, weights_are_proved: bool = False) -> list[str]:
        """The reasons, if any, to call the model broken: errors far beyond what rounding explains."""
        if self.fen_not_finite:
            return ["the results are not finite"]
        limits = self.thresholds
        means = [
            ("KL", self.kl, limits.broken_kl),
            ("value error", self.value, limits.broken_value),
            (
                "relative error over all 1858 logits",
                self.unlikeness,
                math.inf if weights_are_proved else ANOTHER_NET,
            ),
        ]
        return [
            f"the mean {what} is {tally.error.mean:.3g}, far more than {self.level} can explain"
            for what, tally, limit in means
            if tally.error.mean > limit
        ]

    def drifts(self) -> list[str]:
        """The worst errors that are beyond their thresholds."""
        return [
            f"{what} is off by {tally.worst:.3g}, where {self.level} allows {limit:.3g}"
            for what, tally, limit in self._worst_cases()
            if tally.worst > limit and not self.fen_not_finite
        ]

    def beyond(self, budget: Budget) -> list[str]:
        return budget.excesses(self.kl.error.mean, self.value.error.mean)

    def _worst_cases(self) -> list[tuple[str, _Tally, float]]:
        limit = self.thresholds.logit_limit(self.largest_logit)
        is_legal = self.legal_logit.worst > limit or self.any_logit.worst <= limit
        return [
            ("a legal move's logit", self.legal_logit, limit)
            if is_legal
            else ("a logit", self.any_logit, limit),
            ("the value", self.value, self.thresholds.value),
            ("moves left", self.moves_left, self.thresholds.moves_left),
        ]

    def report(self, model: Runnable, verdict: str, reasons: list[str]) -> Report:
        if not self.value.count:
            raise NetconvError("there are no positions to compare on")
        cases = [
            (tally.worst / limit, tally.worst_fen) for _, tally, limit in self._worst_cases() if tally.count
        ]
        return Report(
            verdict=verdict,
            reasons=tuple(reasons),
            positions=self.value.count,
            top_move_agreement=self.top_move_agreement,
            top_move_changes=self.top_move_changes,
            same_top_move=self.same_top_move,
            other_top_moves=self.other_top_moves,
            kl=self.kl.error,
            logit_error=self.legal_logit.error,
            value_error=self.value.error,
            moves_left_error=self.moves_left.error if self.moves_left.count else None,
            worst_fen=self.fen_not_finite or max(cases, key=lambda case: case[0])[1],
            precision=model.precision,
            compression=model.compression,
            runtime=model.runtime,
            simulated=model.simulated,
        )
