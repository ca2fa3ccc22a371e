"""Compares a model's results with the reference's, in chess terms."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import chess
import numpy as np

from netconv.backends.numpy_math import peak
from netconv.errors import NetconvError
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.targets.runnable import Runnable
from netconv.verification.evaluation import Batch
from netconv.verification.thresholds import THRESHOLDS, loosest


@dataclass(frozen=True)
class Error:
    mean: float
    worst: float


@dataclass(frozen=True)
class Report:
    verdict: str  # "pass"; "drift" beyond the precision's thresholds; or "broken"
    reasons: tuple[str, ...]
    positions: int
    top_move_agreement: float  # a share of the positions that have moves; near ties agree
    top_move_changes: int
    kl: Error  # over the legal moves, in nats
    logit_error: Error  # the largest among a position's legal moves
    value_error: Error  # the largest among win, draw and loss, or that of the one value
    moves_left_error: Error | None  # in plies
    worst_fen: str
    precision: str
    compression: str | None
    runtime: str
    simulated: bool

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so an error that is not finite is null."""

        def finite(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: None if value == math.inf else value for key, value in pairs}

        return {"passed": self.passed, **asdict(self, dict_factory=finite)}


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

    def __init__(self, model: Runnable, *reference_levels: str | None) -> None:
        """`reference_levels` are the precision and the compression of what the model is compared with."""
        self.model = model
        self.level = loosest(model.precision, model.compression, *reference_levels)
        self.thresholds = THRESHOLDS[self.level]
        self.kl, self.logit, self.value, self.moves_left = _Tally(), _Tally(), _Tally(), _Tally()
        self.top_move_changes = 0
        self.largest_logit = 0.0
        self.fen_not_finite = ""

    def add(self, batch: Batch, expected: Outputs[Array]) -> None:
        # In the runner every size is the same program, and padding to a large one would only cost time.
        actual = (self.model.run if self.model.simulated else self.model.run_at_every_size)(batch.planes)
        if actual.value.shape != expected.value.shape:
            raise NetconvError("is not a model of this net: one has win/draw/loss, and the other one value")
        if (actual.moves_left is None) != (expected.moves_left is None):
            raise NetconvError("is not a model of this net: only one of them has a moves-left head")
        self.largest_logit = max(self.largest_logit, peak(expected.policy))
        for row, (board, legal) in enumerate(zip(batch.boards, batch.legal_moves, strict=True)):
            if not all(np.isfinite(x[row]).all() for x in (*actual, *expected) if x is not None):
                self.fen_not_finite = self.fen_not_finite or board.fen()
            with np.errstate(all="ignore"):
                self.value.add(peak(actual.value[row] - expected.value[row]), board)
                if actual.moves_left is not None and expected.moves_left is not None:
                    self.moves_left.add(peak(actual.moves_left[row] - expected.moves_left[row]), board)
                if indices := list(legal.values()):
                    self._add_policy(board, expected.policy[row, indices], actual.policy[row, indices])

    def _add_policy(self, board: chess.Board, expected: Array, actual: Array) -> None:
        log_p, log_q = (x - np.logaddexp.reduce(x) for x in (expected.astype(float), actual.astype(float)))
        self.kl.add(abs(float(np.exp(log_p) @ (log_p - log_q))), board)
        self.logit.add(peak(actual - expected), board)
        self.top_move_changes += not expected.max() - expected[actual.argmax()] <= self.thresholds.tie

    def report(self) -> Report:
        if not self.value.count:
            raise NetconvError("there are no positions to compare on")
        limits = self.thresholds
        worst_cases = [
            ("a legal move's logit", self.logit, max(limits.logit, limits.logit_share * self.largest_logit)),
            ("the value", self.value, limits.value),
            ("moves left", self.moves_left, limits.moves_left),
        ]
        drifts = [
            f"{what} is off by {tally.worst:.3g}, where {self.level} allows {limit:.3g}"
            for what, tally, limit in worst_cases
            if tally.worst > limit
        ]
        breaks = [
            f"the mean {what} is {tally.error.mean:.3g}, far more than {self.level} can explain"
            for what, tally, limit in (
                ("KL", self.kl, limits.broken_kl),
                ("value error", self.value, limits.broken_value),
            )
            if tally.error.mean > limit
        ]
        if self.fen_not_finite:
            breaks, drifts = ["the results are not finite"], []
        worst = max(
            (case for case in worst_cases if case[1].count), key=lambda case: case[1].worst / case[2]
        )[1]
        return Report(
            verdict="broken" if breaks else "drift" if drifts else "pass",
            reasons=(*breaks, *drifts),
            positions=self.value.count,
            top_move_agreement=1 - self.top_move_changes / max(self.kl.count, 1),
            top_move_changes=self.top_move_changes,
            kl=self.kl.error,
            logit_error=self.logit.error,
            value_error=self.value.error,
            moves_left_error=self.moves_left.error if self.moves_left.count else None,
            worst_fen=self.fen_not_finite or worst.worst_fen,
            precision=self.model.precision,
            compression=self.model.compression,
            runtime=self.model.runtime,
            simulated=self.model.simulated,
        )
