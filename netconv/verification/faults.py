"""Looks for faults in a model by running it on the few inputs of a `Reference`."""

from dataclasses import dataclass, field

import numpy as np

from netconv.encoding.batch import Batch
from netconv.errors import warn
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.model.thresholds import LOSSY_FACTOR_OUTSIDE_GAMES, Thresholds
from netconv.runtime.differences import largest_in_rows
from netconv.runtime.runnable import Runnable, rows_of
from netconv.verification.comparison import Comparison
from netconv.verification.effort import cut_to_afford
from netconv.verification.move_table import misplaced_moves
from netconv.verification.reference import Reference


@dataclass
class Findings:
    rare: Comparison
    games: Comparison
    breaks: list[str] = field(default_factory=list)
    drifts: list[str] = field(default_factory=list)
    probes: int = 0
    weights_compared: int = 0

    def add_weights(self, wrong: list[str], compared: int) -> None:
        self.weights_compared = compared
        if wrong:
            others = f", nor are {len(wrong) - 1} more tensors" if wrong[1:] else ""
            self.breaks.append(f"the stored {wrong[0]} is not the net's{others}")


def run_for_verification(model: Runnable, given: Batch | Array) -> Outputs[Array]:
    # In the simulator every batch size is the same program, and padding to a large one would only cost time.
    return model.run(given) if model.simulated else model.run_at_every_size(given)


def find_faults(reference: Reference, model: Runnable, thresholds: Thresholds) -> Findings:
    reference, model = cut_to_afford(reference, model)
    if not model.takes_planes:
        reference = reference.without_probes()
    given = reference.planes if model.takes_planes else reference.rare + reference.games
    expected, actual = reference.outputs, run_for_verification(model, given)
    is_played = reference.is_played or bool(model.play)
    rare_rows, game_rows, probe_rows = reference.rows
    rare, games = (
        Comparison(thresholds, is_played).add(batch, rows_of(expected, rows), rows_of(actual, rows))
        for batch, rows in ((reference.rare, rare_rows), (reference.games, game_rows))
    )
    factor = LOSSY_FACTOR_OUTSIDE_GAMES if thresholds.is_lossy else 1
    breaks, drifts = rare.breaks() or games.breaks(), games.drifts() or rare.drifts(factor)
    if not breaks and not drifts and len(probe_rows):
        drifts = _probe_drifts(expected.policy[probe_rows], actual.policy[probe_rows], thresholds, factor)

    is_finite = np.isfinite(actual.policy).all() and np.isfinite(expected.policy).all()
    if is_finite and not is_played and (misplaced := misplaced_moves(expected.policy, actual.policy)):
        breaks.append("the move table is wrong: index {} has the logit of index {}".format(*misplaced[0]))
    if model.wdl_reader and model.wdl_reader.has_warned and model.metadata.value:
        breaks.append("a program that trusts its metadata would misread win/draw/loss")
    return Findings(rare, games, breaks, drifts, len(probe_rows))


def _probe_drifts(expected: Array, actual: Array, thresholds: Thresholds, factor: float) -> list[str]:
    with np.errstate(invalid="ignore"):
        errors = largest_in_rows(actual - expected)
    limits = [factor * thresholds.logit_limit(largest) for largest in largest_in_rows(expected)]
    error, limit = max(zip(errors, limits, strict=True), key=lambda pair: pair[0] / pair[1])
    if error <= limit:
        return []
    return [
        f"on a made-up input that sets rare planes, a logit is off by {error:.3g}, where {thresholds.name} "
        f"allows {limit:.3g}; is a plane ignored or misplaced?"
    ]


def warn_of_softplus_fault(reference: Reference, model: Runnable, findings: Findings, name: object) -> None:
    if faulty_model := model.quirks.with_softplus_fault:
        faulty = find_faults(reference, faulty_model, findings.rare.thresholds).rare
        if faulty.drifts() and faulty.drifts() != findings.rare.drifts():
            warn(
                f"{name}: with the Neural Engine's softplus fault modelled, logits are off by up to "
                f"{faulty.legal_logit.worst:.2g} and the top move changes in {faulty.other_top_moves} "
                f"of {faulty.value.count} positions; see `netconv check`"
            )
