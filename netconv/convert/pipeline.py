"""One conversion, from top to bottom: open, plan, prepare, write aside, prove, put in place."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from netconv.convert.compression import compress
from netconv.convert.destinations import naming_advice, output_path, warn_of_misleading_name
from netconv.convert.plan import Plan, settle
from netconv.convert.replacing import why_keep_model
from netconv.convert.result import Conversion, Quantization
from netconv.errors import NetconvError, about, warn
from netconv.formats.format import Format, Job
from netconv.formats.opening import PathLike, SourceLike, open_source, path_of
from netconv.formats.options import Options
from netconv.formats.source import UNSAVED_MODEL, Source
from netconv.model.contract import Metadata
from netconv.model.net import Net
from netconv.output.replacing import require_replaceable
from netconv.output.staging import staged
from netconv.passes.rescale import rescale
from netconv.runtime.runnable import Runnable
from netconv.support import progress
from netconv.support.streams import open_closed_streams
from netconv.verification.overflow import warn_of_hidden_overflow, warn_of_unscalable
from netconv.verification.proof import prove, prove_quantized, prove_quickly
from netconv.verification.reference import Original, Reference
from netconv.verification.report import Report


@dataclass(frozen=True)
class _Prepared:
    """What is known of a model before it is written. A quick proof does not keep the net in memory."""

    metadata: Metadata
    prove: Callable[[Runnable], Report] | None = None
    rescaled: tuple[str, ...] = ()
    cost: Quantization | None = None
    notes: tuple[str, ...] = ()
    unscaled_peaks: Mapping[str, float] = field(default_factory=dict)  # where rescaling has not judged them


def convert(format: Format, given: SourceLike, output: PathLike | None, options: Options) -> Conversion:
    start = time.perf_counter()
    open_closed_streams()
    path = path_of(given)
    name, destination = path or UNSAVED_MODEL, output_path(path, output, format)
    why_keep = partial(why_keep_model, format=format)
    check_destination = partial(require_replaceable, destination, inputs=[path, *options.input_files])
    with about(name):
        if path and not isinstance(given, Net):
            path.stat()  # a missing input must not leave an empty output folder behind
        check_destination(why_keep, force=True)  # at first, only for what not even force may replace
        with staged(destination, format.suffix) as staging:
            source = open_source(given, options.policy_head, options.value_head)
            plan = settle(format, source, options)
            if plan.route != "extract":  # that gives a model without netconv's marks, known only by its bytes
                check_destination(why_keep, force=options.force)
            net, prepared = _prepare(source, plan)
            written = format.backend.write(
                Job(source, plan.route, net, prepared.metadata, staging.path, staging.output.name), options
            )
            del source, net  # their weights must be gone before the model is loaded
            report = None
            if prepared.prove:
                report = _prove(prepared, format, staging.path, name)
                _judge(report, plan, options, name)
            progress.report("finishing")
            check_destination(partial(why_keep, new=staging.path), force=options.force)  # it may have changed
            size = staging.commit(written.second_file)
    warn_of_misleading_name(destination, format)
    notes = (*prepared.notes, *plan.notes, *written.notes, *naming_advice(destination, format))
    cost = prepared.cost.as_in(report) if prepared.cost and report else prepared.cost
    return Conversion(destination, size, time.perf_counter() - start, report, prepared.rescaled, notes, cost)


def _prepare(source: Source, plan: Plan) -> tuple[Net | None, _Prepared]:
    """Runs the source for reference, and then rescales and quantizes its net."""
    net = source.net if plan.uses_net else None
    if not (plan.proof or plan.rescales or plan.quantization):
        return net, _Prepared(plan.metadata)
    original = Original(source.as_reference, int(plan.metadata.input_format), net, source.parameters)
    reference = Reference.measure(original, with_probes=bool(plan.proof))
    net, rescaled = fit_fp16(net, reference) if net and plan.rescales else (net, ())
    compressed, notes = compress(net, original, plan) if net and plan.quantization else (None, ())

    metadata = plan.metadata.with_rescaled(rescaled)
    proof: Callable[[Runnable], Report]
    if compressed:
        net, metadata = compressed.net, compressed.recorded_in(metadata)
        proof = partial(
            prove_quantized, original, net, compressed.measuring, compressed.comparison, plan.budget
        )
    elif plan.proof == "games":
        proof = partial(prove, original, positions=plan.positions, budget=plan.budget, name=source.name)
    else:
        proof = partial(prove_quickly, reference)
    if plan.quantization == "integer" and not compressed:
        metadata = replace(metadata, precision=plan.precision)
    cost = compressed.summary if compressed else None
    peaks = {} if plan.rescales else reference.peaks
    return net, _Prepared(metadata, proof if plan.proof else None, rescaled, cost, notes, peaks)


def fit_fp16(net: Net, reference: Reference) -> tuple[Net, tuple[str, ...]]:
    """The net as fp16 can hold it, and the names of the layers that were scaled."""
    scaled = rescale(net, reference.peaks)
    warn_of_unscalable(scaled.at_risk, net.file.path)
    return scaled.net, scaled.layers


def _prove(prepared: _Prepared, format: Format, saved: Path, name: Path | str) -> Report:
    assert prepared.prove
    gc.collect()
    progress.report("verifying")
    try:
        model = format.backend.load(saved).as_model
        report = prepared.prove(model)
    except NetconvError as error:
        if error.path not in (None, saved):  # it is about an input, such as the file of positions
            raise
        raise NetconvError(f"the converted model cannot be verified: {error.cause}") from error
    if report.verdict != "broken":
        warn_of_hidden_overflow(model, prepared.unscaled_peaks, name)
    return report


def _judge(report: Report, plan: Plan, options: Options, name: Path | str) -> None:
    """Raises if the model must be discarded, and warns of lesser faults."""
    if report.verdict == "broken":
        advice = (
            "; try --precision fp32" if plan.precision in ("fp16", "bf16") and not plan.quantization else ""
        )
        if plan.precision == "fp16" and not options.rescale:
            advice = "; leave out --no-rescale, or use --precision fp32"
        raise NetconvError(f"the converted model is broken and was discarded: {report.reasons[0]}{advice}")
    excesses = plan.budget.excesses(report.kl.mean, report.value_error.mean)
    if excesses and options.has_own_budget:
        if not options.spends_budget:
            raise NetconvError(f"the converted model is beyond the budget and was discarded: {excesses[0]}")
        warn(f"{name}: the budget is too small for {report.precision}: {excesses[0]}")
    elif report.verdict == "drift":
        warn(f"{name}: the model drifts from its source: {'; '.join(report.reasons)}")
    if options.compress not in (None, "auto") and not report.compression:
        warn(f"{name}: no tensor is large enough to be compressed")
