"""The step of a conversion before the writing: it runs the source, and rescales and quantizes its net."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from netconv.convert.compression import Compressed, compress
from netconv.convert.result import Quantization
from netconv.formats.plan import Plan
from netconv.formats.source import Source
from netconv.model.contract import BUILT_IN_GAMES, Metadata
from netconv.model.net import Net
from netconv.model.scheme import Arithmetic
from netconv.model.thresholds import thresholds_for
from netconv.passes.quantize.cost import ValidationSet
from netconv.passes.rescale import rescale
from netconv.runtime.runnable import Runnable
from netconv.verification.overflow import warn_of_unscalable
from netconv.verification.reference import Original, Reference
from netconv.verification.report import Report
from netconv.verification.verdict import quick_check, quick_check_compressed


@dataclass(frozen=True)
class Prepared:
    """What is known of a model before it is written. Unless it is quantized, this does not hold the net."""

    metadata: Metadata
    quick_check: Callable[[Runnable], Report | None] | None = None
    rescaled: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    unscaled_peaks: Mapping[str, float] = field(default_factory=dict)
    cost: Quantization | None = None
    measuring: ValidationSet | None = None  # The cost was measured on these positions.


def prepare(source: Source, plan: Plan[Any]) -> tuple[Net | None, Prepared]:
    net = source.net if plan.uses_net else None
    if plan.route == "extract" or not (plan.verifies or plan.rescales or plan.quantizes):
        return net, Prepared(plan.metadata)
    original = Original(source.as_reference, plan.encoding, net, source.parameters)
    # Rare positions show where fp16 overflows, and test a model's own encoder. Without either, half will do.
    needs_few = plan.floats is Arithmetic.FP32 and not plan.metadata.interface
    reference = Reference.measure(original, -(-original.positions_for_faults // 2) if needs_few else None)
    net, rescaled = fit_fp16(net, reference) if net and plan.rescales else (net, ())
    compressed, notes = compress(net, original, plan) if net and plan.quantizes else (None, ())

    metadata, peaks = _metadata(plan, rescaled, compressed), {} if plan.rescales else reference.peaks
    if compressed:
        check = partial(quick_check_compressed, original, compressed.net, compressed.cost)
        cost, measuring = compressed.summary, compressed.measuring
        return compressed.net, Prepared(metadata, check, rescaled, notes, peaks, cost, measuring)
    # These need many positions, which only the full check runs.
    is_lossy = thresholds_for(plan.scheme, reference.scheme).is_lossy
    needs_many = is_lossy or plan.must_keep_budget or plan.positions is not None
    quick = None if needs_many else partial(quick_check, reference)
    return net, Prepared(metadata, quick, rescaled, notes, peaks)


def fit_fp16(net: Net, reference: Reference) -> tuple[Net, tuple[str, ...]]:
    """Returns the net as fp16 can hold it, and the names of the layers that were scaled."""
    scaled = rescale(net, reference.peaks)
    warn_of_unscalable(scaled.at_risk, net.file.path)
    return scaled.net, scaled.layers


def _metadata(plan: Plan[Any], rescaled: tuple[str, ...], compressed: Compressed | None) -> Metadata:
    metadata = plan.metadata.with_rescaled(rescaled)
    if not compressed:
        return replace(metadata, precision=plan.floats.value) if plan.scheme.in_integers else metadata
    return replace(
        metadata,
        compression=plan.scheme.compression or "",
        mean_kl=f"{compressed.summary.mean_kl:.3g}",
        mean_value_error=f"{compressed.summary.mean_value_error:.3g}",
        same_top_move=f"{compressed.summary.same_top_move:.4g}",
        measured_on=BUILT_IN_GAMES if plan.positions is None else "given positions",
    )
