"""Warnings about layers that do not fit fp16."""

from collections.abc import Mapping

from netconv.errors import warn
from netconv.model.scheme import Arithmetic
from netconv.passes.rescale import FP16_MAX
from netconv.runtime.runnable import Runnable


def warn_of_unscalable(at_risk: Mapping[str, float], name: object) -> None:
    if at_risk:
        # The first to overflow is the cause; the later ones only inherit its size.
        layer, peak = max(at_risk.items(), key=lambda item: item[1] > FP16_MAX)
        others = f" (and {len(at_risk) - 1} more)" if len(at_risk) > 1 else ""
        where = "beyond" if peak > FP16_MAX else "near"
        warn(
            f"{name}: {layer} reaches {peak:,.0f}{others}, {where} what "
            "fp16 holds, and cannot be rescaled; use --precision fp32"
        )


def warn_of_hidden_overflow(model: Runnable, peaks: Mapping[str, float], name: object) -> None:
    """A runtime that computes an fp16 model in float32 does not show its overflows."""
    if (
        model.quirks.widens_fp16
        and model.scheme.arithmetic is Arithmetic.FP16
        and not model.metadata.rescaled
    ):
        for layer, peak in peaks.items():
            if peak > FP16_MAX:
                warn(
                    f"{name}: {layer} reaches {peak:,.0f}, which will overflow on hardware that computes in "
                    "fp16; let netconv rescale it, or use fp32"
                )
                return
