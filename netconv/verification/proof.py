"""Decides whether a model is a right conversion, and whether it plays like its original."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import chess
import numpy as np

from netconv.encoding.batch import batch_size_for, in_batches
from netconv.errors import damage, explained, warn
from netconv.games.builtin import measuring_positions
from netconv.games.positions import Positions, as_boards
from netconv.model.budget import Budget
from netconv.model.contract import BUILT_IN_GAMES, Metadata, Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.model.thresholds import LOSSY_PROBE_FACTOR, is_lossy, loosest
from netconv.passes.quantize.cost import ValidationSet
from netconv.runtime.numpy_math import peak
from netconv.runtime.runnable import NUMPY, Runnable, joined, rows_of
from netconv.support import progress
from netconv.support.cores import in_parallel
from netconv.verification.comparison import Comparison
from netconv.verification.effort import announce, cut_to_afford, game_positions
from netconv.verification.move_table import misplaced_moves
from netconv.verification.overflow import warn_of_hidden_overflow
from netconv.verification.reference import Original, Reference
from netconv.verification.report import Report
from netconv.verification.weights import as_compressed, whole_tensors, wrong_weights

_ALL_POSITIONS = 64
_INTEGER_KL_FACTOR, _NEGLIGIBLE_KL = 2, 1e-4
_NEGLIGIBLE_SHARE, _NEGLIGIBLE_VALUE_ERROR = 0.05, 2e-3
# How many times its recorded cost makes a model damaged. The cost of other positions says less of these.
_RECORD_FACTOR, _OTHER_RECORD_FACTOR = 2.5, 10


@dataclass
class _Findings:
    comparison: Comparison  # where the report's figures come from
    breaks: list[str]
    drifts: list[str]
    probes: int
    weights_compared: int = 0


def prove_quickly(reference: Reference, model: Runnable) -> Report:
    """A conversion's own check of a model that is not lossy. It works after the net has been freed."""
    findings = _test_outputs(reference, model, loosest(model.precision, *reference.levels))
    _add_weights(findings, *wrong_weights(model, iter(reference.samples.items())))
    return _report(findings, model, Budget())


def prove(
    original: Original,
    model: Runnable,
    positions: Positions | None,
    name: object,
    budget: Budget | None = None,
) -> Report:
    """The whole proof. The figures come from `positions`, or else from the built-in positions or games.

    A `budget` is always judged on games. Without one, the usual one for the model's precision counts.
    """
    boards = None if positions is None else as_boards(positions)
    own = original.runnable
    level = loosest(model.precision, model.compression, own.precision, own.compression)
    wrong, compared = wrong_weights(model, whole_tensors(original.net)) if original.net else ([], 0)
    # With the model's own compressed weights in the net, the two may differ only by rounding.
    twin = as_compressed(original.net, model) if original.net and model.compression and not wrong else None
    standard = original.with_net(twin) if twin else original

    takes_all = boards is None and budget is None and not is_lossy(level) and not model.compression
    reference = Reference.measure(standard, _ALL_POSITIONS if takes_all else None)
    findings = _test_outputs(reference, model, model.precision if twin else level)
    _add_weights(findings, wrong, compared)
    warn_of_hidden_overflow(model, reference.peaks, name)
    _warn_of_softplus_fault(reference, model, findings, name)
    if not takes_all:
        findings.comparison = played = play(original, model, boards, level)
        findings.breaks = findings.breaks or played.breaks(weights_are_proved=twin is not None)
        if not is_lossy(level):  # among thousands of positions, a lossy model's worst one says little
            findings.drifts = findings.drifts or played.drifts()
    if (
        model.metadata.mean_kl
        and not findings.breaks
        and not is_lossy(loosest(own.precision, own.compression))
    ):
        on_games = findings.comparison if boards is None else play(original, model, None, level)
        findings.breaks = _worse_than_recorded(on_games, model.metadata)
    return _report(findings, model, budget or Budget.of(model.precision))


def _worse_than_recorded(on_games: Comparison, recorded: Metadata) -> list[str]:
    """Finds damage that the thresholds, which must suit every net, would take for the cost of compression."""
    factor = _RECORD_FACTOR if recorded.measured_on == BUILT_IN_GAMES else _OTHER_RECORD_FACTOR
    with explained("the model is damaged: its recorded cost cannot be read"):
        means = [
            ("KL", on_games.kl.error.mean, float(recorded.mean_kl), _NEGLIGIBLE_KL),
            (
                "value error",
                on_games.value.error.mean,
                float(recorded.mean_value_error),
                _NEGLIGIBLE_VALUE_ERROR,
            ),
        ]
    return [
        damage(f"its mean {what} is {mean:.3g}, but was {own:.3g} when it was written")
        for what, mean, own, negligible in means
        if mean > factor * own + negligible
    ]


def prove_quantized(
    original: Original,
    quantized: Net,
    measuring: ValidationSet,
    cost: Comparison,
    budget: Budget,
    model: Runnable,
) -> Report:
    """Holds a model to the quantized net that it was written from, whose `cost` has been measured."""
    findings = _test_outputs(Reference.measure(original.with_net(quantized)), model, model.precision)
    _add_weights(findings, *wrong_weights(model, whole_tensors(quantized), is_quantized=True))
    expected = cost.kl.error.mean
    rounds_much = (
        model.precision == "int8" or findings.comparison.kl.error.mean > _NEGLIGIBLE_SHARE * expected
    )
    planes = measuring.batch.planes
    if rounds_much and game_positions(model, len(planes)) == len(planes):
        cost = Comparison(cost.level)  # the model's own rounding counts too
        cost.add(measuring.batch, measuring.expected, _run_in_pieces(model, planes))
    # In integers, one activation that is rounded the other way changes all later ones, so only means agree.
    if model.precision == "int8" and cost.kl.error.mean > _INTEGER_KL_FACTOR * expected + _NEGLIGIBLE_KL:
        findings.breaks.append(
            f"the mean KL is {cost.kl.error.mean:.3g}, where integers should cost {expected:.3g}"
        )
    findings.comparison, findings.breaks = cost, findings.breaks or cost.breaks(weights_are_proved=True)
    return _report(findings, model, budget)


def judge(
    original: Original, model: Runnable, boards: Iterable[chess.Board] | None, budget: Budget
) -> Report:
    """Holds a model to the user's own budget, and to nothing else."""
    own = original.runnable
    played = play(original, model, boards, loosest("fp16", model.precision, own.precision))
    if played.fen_not_finite:
        return played.report(model, "broken", played.breaks())
    excesses = played.beyond(budget)
    return played.report(model, "drift" if excesses else "pass", excesses)


def _run(model: Runnable, planes: Array) -> Outputs[Array]:
    # In the simulator every size is the same program, and padding to a large one would only cost time.
    return model.run(planes) if model.simulated else model.run_at_every_size(planes)


def _run_in_pieces(model: Runnable, planes: Array) -> Outputs[Array]:
    step, parts = batch_size_for(model.batches), []
    for start in range(0, len(planes), step):
        progress.report("playing", start / len(planes))
        with progress.listening(lambda *_: None):
            parts.append(_run(model, planes[start : start + step]))
    return joined(parts)


def _test_outputs(reference: Reference, model: Runnable, level: str) -> _Findings:
    reference, model = cut_to_afford(reference, model)
    count, expected = len(reference.batch.boards), reference.outputs
    actual = _run(model, np.concatenate([reference.batch.planes, reference.probes]))
    comparison = Comparison(level)
    comparison.add(reference.batch, rows_of(expected, slice(count)), rows_of(actual, slice(count)))
    breaks, drifts = comparison.breaks(), comparison.drifts()

    with np.errstate(invalid="ignore"):
        errors = [peak(row) for row in actual.policy[count:] - expected.policy[count:]]
    factor = LOSSY_PROBE_FACTOR if is_lossy(level) else 1
    limits = [factor * comparison.thresholds.logit_limit(peak(row)) for row in expected.policy[count:]]
    error, limit = max(zip(errors, limits, strict=True), key=lambda pair: pair[0] / pair[1])
    if error > limit and not breaks and not drifts:
        drifts.append(
            f"on a made-up input that sets rare planes, a logit is off by {error:.3g}, where {level} allows "
            f"{limit:.3g}; is a plane ignored or misplaced?"
        )
    is_finite = np.isfinite(actual.policy).all() and np.isfinite(expected.policy).all()
    if is_finite and (misplaced := misplaced_moves(expected.policy, actual.policy)):
        breaks.append("the move table is wrong: index {} has the logit of index {}".format(*misplaced[0]))
    if model.wdl_reader and model.wdl_reader.has_warned and model.metadata.value:
        breaks.append("a program that trusts its declaration would misread win/draw/loss")
    return _Findings(comparison, breaks, drifts, len(reference.probes))


def _add_weights(findings: _Findings, wrong: list[str], compared: int) -> None:
    findings.weights_compared = compared
    if wrong:
        others = f", nor are {len(wrong) - 1} more tensors" if wrong[1:] else ""
        findings.breaks.append(f"the stored {wrong[0]} is not the net's{others}")


def play(
    original: Original,
    model: Runnable,
    boards: Iterable[chess.Board] | None,
    level: str,
    stage: str = "playing",
) -> Comparison:
    """Runs both on the positions, by default those of the built-in games."""
    if boards is None:
        boards = measuring_positions(game_positions(model, original.game_positions))
        announce(model, len(boards))
    advance = progress.counter(stage, len(boards)) if isinstance(boards, list) else lambda _: None
    comparison = Comparison(level)
    both_in_numpy = all(x.runtime == NUMPY or x.simulated for x in (model, original.runnable))
    for batch in in_batches(boards, original.input_format, model.batches):
        runs = [partial(_run, model, batch.planes), partial(original.runnable.run, batch.planes)]
        with progress.listening(lambda *_: None):
            actual, expected = in_parallel(call, runs) if both_in_numpy else map(call, runs)
        comparison.add(batch, expected, actual)
        advance(len(batch.boards))
    return comparison


def _report(findings: _Findings, model: Runnable, budget: Budget) -> Report:
    comparison = findings.comparison
    if findings.breaks or findings.drifts:
        verdict, reasons = "broken" if findings.breaks else "drift", findings.breaks + findings.drifts
    elif reasons := comparison.beyond(budget):
        verdict = "lossy" if is_lossy(comparison.level) else "drift"
    else:
        verdict = "pass"
    report = comparison.report(model, verdict, reasons)
    return replace(report, probes=findings.probes, weights_compared=findings.weights_compared)


def _warn_of_softplus_fault(reference: Reference, model: Runnable, findings: _Findings, name: object) -> None:
    if model.with_softplus_fault:
        faulty = _test_outputs(reference, model.with_softplus_fault, findings.comparison.level).comparison
        if faulty.drifts() and faulty.drifts() != findings.comparison.drifts():
            warn(
                f"{name}: with the Neural Engine's softplus fault modelled, logits are off by up to "
                f"{faulty.legal_logit.worst:.2g} and the top move changes in {faulty.top_move_changes} "
                f"of {faulty.value.count} positions; see `netconv check`"
            )
