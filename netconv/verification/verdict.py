"""Decides whether a model is a right conversion, and whether it plays like its original.

`full_check` gives the verdict, for `verify` and for conversions alike. A conversion first tries a quicker
check, which answers only if the model is so far from every limit that the full one would agree.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import call

import chess

from netconv.encoding.batch import Batch, batch_size_for, in_chunks
from netconv.errors import damage, explained
from netconv.games.builtin import measuring_positions
from netconv.model.budget import Budget
from netconv.model.contract import BUILT_IN_GAMES
from netconv.model.net import Net
from netconv.model.scheme import Scheme
from netconv.model.thresholds import FP16, Thresholds, thresholds_for
from netconv.passes.quantize.cost import ValidationSet
from netconv.runtime.runnable import NUMPY, Runnable, rows_of
from netconv.support import progress
from netconv.support.cores import in_parallel
from netconv.verification.comparison import Comparison
from netconv.verification.effort import affordable_games, announce
from netconv.verification.faults import Findings, find_faults, run_for_verification, warn_of_softplus_fault
from netconv.verification.overflow import warn_of_hidden_overflow
from netconv.verification.reference import Original, Reference
from netconv.verification.report import Report, Verdict
from netconv.verification.weights import as_compressed, whole_tensors, wrong_weights

_ALL_RARE_POSITIONS = _GAME_POSITIONS = 64
# The quick check has few positions, so it passes a model only if it uses at most this share of each limit.
_CLEAR_SHARE = 0.5
# A compressed model costs what its quantized net does, if its own rounding adds less than this share of KL.
_NEGLIGIBLE_SHARE = 0.05
_NEGLIGIBLE_KL, _NEGLIGIBLE_VALUE_ERROR = 1e-4, 2e-3
# A model is damaged if it costs this many times what it records. A record from other positions says less.
_RECORD_FACTOR, _INTEGER_RECORD_FACTOR, _OTHER_RECORD_FACTOR = 2.5, 2, 10


def full_check(
    original: Original,
    model: Runnable,
    name: object,
    games: Iterable[chess.Board] | ValidationSet | None = None,
) -> Report:
    """The figures come from `games`, or else from the built-in games.

    A `ValidationSet` holds the positions on which the model's recorded cost was measured.
    """
    thresholds = thresholds_for(model.scheme, original.runnable.scheme)
    wrong, compared = wrong_weights(model, whole_tensors(original.net)) if original.net else ([], 0)
    # Once the model's compressed weights are put into the net, the two may differ only by rounding.
    is_compressed = model.scheme.compression and not wrong
    twin = as_compressed(original.net, model) if original.net and is_compressed else None
    is_plain = not thresholds.is_lossy and not model.scheme.is_quantized
    reference = Reference.measure(
        original.with_net(twin) if twin else original, _ALL_RARE_POSITIONS if is_plain else None
    )
    findings = find_faults(reference, model, _of_arithmetic(model) if twin else thresholds)
    findings.add_weights(wrong, compared)
    warn_of_hidden_overflow(model, reference.peaks, name)
    warn_of_softplus_fault(reference, model, findings, name)

    count = original.affordable(2, 16, _GAME_POSITIONS) if is_plain else original.positions_for_a_cost
    played = _play(original, model, thresholds, count if games is None else games)
    findings.breaks = findings.breaks or played.breaks(weights_are_verified=twin is not None)
    if not thresholds.is_lossy:  # Among thousands of positions, a lossy model's worst one says little.
        findings.drifts = findings.drifts or played.drifts()
    if model.metadata.mean_kl and not findings.breaks and not thresholds_for(reference.scheme).is_lossy:
        is_same_set = isinstance(games, ValidationSet)
        on_games = played if games is None or is_same_set else _play(original, model, thresholds, count)
        is_comparable = is_same_set or model.metadata.measured_on == BUILT_IN_GAMES
        findings.breaks = _worse_than_recorded(on_games, model, is_comparable)
    return _report(findings, played, model)


def quick_check(reference: Reference, model: Runnable) -> Report | None:
    """Checks a model that is not lossy, and works after the net has been freed. None is no answer."""
    findings = find_faults(reference, model, thresholds_for(model.scheme, reference.scheme))
    findings.add_weights(*wrong_weights(model, iter(reference.samples.items())))
    near_budget = findings.games.beyond(_budget_of(model).times(_CLEAR_SHARE, _CLEAR_SHARE))
    near_threshold = findings.games.drifts(_CLEAR_SHARE) or findings.rare.drifts(_CLEAR_SHARE)
    if not findings.breaks and (findings.drifts or near_budget or near_threshold):
        return None
    return _report(findings, findings.games, model)


def quick_check_compressed(
    original: Original, quantized: Net, cost: Comparison, model: Runnable
) -> Report | None:
    """Holds a model to the net that it was written from, whose `cost` is known. None is no answer."""
    findings = find_faults(Reference.measure(original.with_net(quantized)), model, _of_arithmetic(model))
    findings.add_weights(*wrong_weights(model, whole_tensors(quantized), is_quantized=True))
    findings.breaks = findings.breaks or cost.breaks(weights_are_verified=True)
    budget, margin = _budget_of(model), 1 - _NEGLIGIBLE_SHARE
    near_budget = cost.beyond(budget.times(margin, margin)) and not cost.beyond(budget)
    near_threshold = not cost.thresholds.is_lossy and cost.drifts(_CLEAR_SHARE)
    rounds_much = findings.games.kl.error.mean > _NEGLIGIBLE_SHARE * cost.kl.error.mean
    # In integers, one activation that is rounded the other way changes all later ones.
    if not findings.breaks and (near_budget or near_threshold or rounds_much or model.scheme.in_integers):
        return None
    return _report(findings, cost, model)


def check_budget(
    original: Original, model: Runnable, boards: Iterable[chess.Board] | None, budget: Budget
) -> Report:
    """Holds a model to the user's own budget, and to nothing else."""
    played = _play(original, model, FP16, original.positions_for_a_cost if boards is None else boards)
    if played.fen_not_finite:
        return played.report(model, budget, "broken", played.breaks())
    excesses = played.beyond(budget)
    return played.report(model, budget, "drift" if excesses else "pass", excesses)


def _of_arithmetic(model: Runnable) -> Thresholds:
    return thresholds_for(Scheme(model.scheme.arithmetic))


def _budget_of(model: Runnable) -> Budget:
    """The budget that the model was made for, or else the usual one."""
    with explained("the model is damaged: its recorded budget cannot be read"):
        limits = (float(x) if x else None for x in (model.metadata.max_kl, model.metadata.max_value_error))
        return Budget.of(model.scheme, *limits)


def _play(
    original: Original,
    model: Runnable,
    thresholds: Thresholds,
    games: Iterable[chess.Board] | ValidationSet | int,
) -> Comparison:
    """Runs both on the positions. A number stands for so many positions of the built-in games."""
    known = games.expected if isinstance(games, ValidationSet) else None
    boards: Iterable[chess.Board]
    if isinstance(games, int):
        boards = measuring_positions(affordable_games(model, games))
    elif isinstance(games, ValidationSet):
        boards = games.batch.boards[: affordable_games(model, len(games.games))]
    else:
        boards = games
    if isinstance(boards, list):
        announce(model, len(boards))
    advance = progress.counter("playing", len(boards)) if isinstance(boards, list) else lambda _: None

    comparison = Comparison(thresholds, is_played=bool(model.play or original.runnable.play))
    source = original.for_many_positions if thresholds.is_lossy else original.runnable
    both_in_numpy = all(x.runtime == NUMPY or x.simulated for x in (model, source))
    for chunk in in_chunks(boards, batch_size_for(model.batches)):
        batch, done = Batch.of(chunk, original.encoding), comparison.value.count
        runs = [
            partial(rows_of, known, slice(done, done + len(chunk))) if known else partial(source.run, batch),
            partial(run_for_verification, model, batch),
        ]
        with progress.listening(lambda *_: None):
            comparison.add(batch, *(in_parallel(call, runs) if both_in_numpy else map(call, runs)))
        advance(len(chunk))
    return comparison


def _worse_than_recorded(on_games: Comparison, model: Runnable, on_same_positions: bool) -> list[str]:
    """Finds damage that the thresholds, which must suit every net, would take for the cost of compression."""
    factor = _INTEGER_RECORD_FACTOR if model.scheme.in_integers else _RECORD_FACTOR
    factor, recorded = factor if on_same_positions else _OTHER_RECORD_FACTOR, model.metadata
    with explained("the model is damaged: its recorded cost cannot be read"):
        kl, value_error = float(recorded.mean_kl), float(recorded.mean_value_error)
    means = [
        ("KL", on_games.kl.error.mean, kl, _NEGLIGIBLE_KL),
        ("value error", on_games.value.error.mean, value_error, _NEGLIGIBLE_VALUE_ERROR),
    ]
    return [
        damage(f"its mean {what} is {mean:.3g}, but was {own:.3g} when it was written")
        for what, mean, own, negligible in means
        if mean > factor * own + negligible
    ]


def _report(findings: Findings, figures: Comparison, model: Runnable) -> Report:
    budget = _budget_of(model)
    verdict: Verdict
    if reasons := findings.breaks + findings.drifts:
        verdict = "broken" if findings.breaks else "drift"
    elif reasons := figures.beyond(budget):
        verdict = "lossy" if figures.thresholds.is_lossy else "drift"
    else:
        verdict = "pass"
    report = figures.report(model, budget, verdict, reasons)
    return replace(report, probes=findings.probes, weights_compared=findings.weights_compared)
