"""The step of a conversion that verifies the saved model, and decides whether it may be put in place."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from netconv.convert.prepare import Prepared
from netconv.convert.result import Quantization
from netconv.errors import NetconvError, warn
from netconv.formats.format import Format
from netconv.formats.plan import Plan
from netconv.formats.source import Source
from netconv.games.positions import as_boards
from netconv.model.scheme import Arithmetic
from netconv.support import progress
from netconv.verification.overflow import warn_of_hidden_overflow
from netconv.verification.reference import Original
from netconv.verification.report import Report, describe_loss
from netconv.verification.verdict import full_check


def verify_saved(
    format: Format,
    saved: Path,
    plan: Plan[Any],
    prepared: Prepared,
    name: object,
    reopen: Callable[[], Source],
) -> Report:
    """The source was freed to make room for the model, so it is opened again if the full check needs it."""
    gc.collect()
    progress.report("verifying")
    try:
        model = format.backend.load(saved).as_model
        if prepared.quick_check and (report := prepared.quick_check(model)):
            if report.verdict != "broken":
                warn_of_hidden_overflow(model, prepared.unscaled_peaks, name)
            return report
        source = reopen()
        net = source.net if plan.uses_net else None
        original = Original(source.as_reference, plan.encoding, net, source.parameters)
        given = None if plan.positions is None else as_boards(plan.positions)
        return full_check(original, model, name, prepared.measuring or given)
    except NetconvError as error:
        if error.path not in (None, saved):  # The error is about an input, such as the file of positions.
            raise
        raise NetconvError(f"the converted model cannot be verified: {error.cause}") from error


def require_acceptable(
    report: Report | None, cost: Quantization | None, plan: Plan[Any], name: object
) -> None:
    """Raises if the model must be discarded, and warns if it does not play like its source."""
    if report and report.verdict == "broken":
        reason = report.reasons[0] + _advice_if_broken(plan)
        raise NetconvError(f"the converted model is broken and was discarded: {reason}")
    if report:
        excesses = plan.budget.excesses(report.kl.mean, report.value_error.mean)
    else:
        excesses = plan.budget.excesses(cost.mean_kl, cost.mean_value_error) if cost else []
    if excesses and plan.must_keep_budget:
        raise NetconvError(f"the converted model is beyond the budget and was discarded: {excesses[0]}")
    if report and report.verdict == "drift":
        warn(f"{name}: the model drifts from its source: {'; '.join(report.reasons)}")
    elif excesses and (figures := report or cost):
        loss = describe_loss(figures.same_top_move, figures.positions, excesses[0])
        warn(f"{name}: the model is lossy: {loss}")
    is_named = plan.scheme.compression and not plan.scheme.is_chosen_by_budget
    if is_named and not (cost if plan.quantizes else not report or report.compression):
        warn(f"{name}: no tensor is large enough to be compressed")


def _advice_if_broken(plan: Plan[Any]) -> str:
    if plan.floats is Arithmetic.FP16 and not plan.may_rescale:
        return "; leave out --no-rescale, or use --precision fp32"
    return "; try --precision fp32" if plan.floats is not Arithmetic.FP32 and not plan.quantizes else ""
