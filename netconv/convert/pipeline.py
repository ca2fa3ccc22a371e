"""One conversion, from start to end: read, measure, write aside, verify, put in place."""

import gc
import importlib
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.convert.destinations import (
    naming_advice,
    output_path,
    require_replaceable,
    warn_of_misleading_name,
)
from netconv.convert.metadata import metadata_for, with_cost, with_rescaled
from netconv.convert.result import Conversion
from netconv.convert.staging import Staging, staged
from netconv.errors import NetconvError, about, warn
from netconv.formats.format import Format, Output, OwnOptions, Written
from netconv.formats.opening import PathLike, SourceLike, open_source, path_of
from netconv.formats.options import Options
from netconv.formats.registry import tensorflow_format_of
from netconv.formats.source import UNSAVED_MODEL, Source
from netconv.model.net import Net
from netconv.model.thresholds import is_lossy
from netconv.passes.rescale import rescale
from netconv.runtime.runnable import Runnable
from netconv.support import progress
from netconv.support.streams import open_closed_streams
from netconv.verification.overflow import warn_of_hidden_overflow, warn_of_unscalable
from netconv.verification.report import Report

if TYPE_CHECKING:  # these need python-chess, which a conversion without checks does not wait for
    import chess

    from netconv.convert.compression import Compressed
    from netconv.verification.reference import Original, Reference


@dataclass
class _Unverified:
    written: Written = field(default_factory=Written)
    reference: "Reference | None" = None
    original: "Original | None" = None  # kept only if the proof runs it again
    compressed: "Compressed | None" = None
    rescaled: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def convert(
    format: Format[OwnOptions], given: SourceLike, output: PathLike | None, options: OwnOptions
) -> Conversion:
    start = time.perf_counter()
    open_closed_streams()
    path = path_of(given)
    name, destination = path or UNSAVED_MODEL, output_path(path, output, format)
    with about(name):
        if path and not isinstance(given, Net):
            path.stat()  # a missing input must not leave an empty output folder behind
        require_replaceable(destination, format, path)
        with staged(destination, format.suffix) as staging:
            with ThreadPoolExecutor(1) as background:
                model = _write(format, given, staging, options, background)
            report = None
            if model.reference and options.verify:
                gc.collect()  # frees the source's weights before the model is loaded
                report = _verify(model, format.open(staging.path), options, name)
            progress.report("finishing")
            require_replaceable(destination, format, path)  # again, since minutes may have passed
            size = staging.commit(model.written.second_file)
    warn_of_misleading_name(destination, format)
    notes = (*model.notes, *model.written.notes, *naming_advice(destination, format))
    cost = model.compressed.summary if model.compressed else None
    if cost and report:  # the report may have figures of the saved model itself
        cost = replace(
            cost,
            top_move_agreement=report.top_move_agreement,
            mean_kl=report.kl.mean,
            mean_value_error=report.value_error.mean,
        )
    return Conversion(destination, size, time.perf_counter() - start, report, model.rescaled, notes, cost)


def fit_fp16(net: Net, reference: "Reference") -> tuple[Net, tuple[str, ...]]:
    """The net as fp16 can hold it, and the names of the layers that were scaled."""
    scaled = rescale(net, reference.peaks)
    warn_of_unscalable(scaled.at_risk, net.file.path)
    return scaled.net, scaled.layers


def _write(
    format: Format[OwnOptions], given: SourceLike, staging: Staging, options: OwnOptions, background: Executor
) -> _Unverified:
    def preload() -> None:
        """Runs while the net is read and run. Whoever needs a module later meets its errors again."""
        if options.verify:
            importlib.import_module("netconv.verification.proof")
        format.preload(options)

    path = path_of(given)
    if format.is_tensorflow and path and (found := tensorflow_format_of(path)):
        raise NetconvError(
            f"a {found.title}, not an Lc0 net; netconv takes one only to other formats, "
            "since Keras has `model.save` and `model.export` for these two"
        )
    format.require_libraries(options)
    source = open_source(
        given, options.policy_head, options.value_head, on_start=lambda: background.submit(preload)
    )
    if extracted := format.extract(source, staging.path, options):
        return _Unverified(extracted)
    if not source.tensorflow:
        source.require_net()
    elif options.via_keras:
        source = source.with_net(None)
    metadata = metadata_for(source, options)
    # Through TensorFlow, a format compresses by its own means, if it has any.
    is_direct = source.net is not None and not options.via_keras
    quantizes = is_direct and bool(options.compression or options.precision == "int8")

    model = _Unverified()
    if options.verify or quantizes or (source.net and options.needs_rescaling):
        from netconv.verification.reference import Original, Reference

        original = Original.of(source, int(metadata.input_format))
        model.reference = Reference.measure(original, with_probes=options.verify)
        levels = (options.compression or options.precision, original.runnable.precision)
        if any(map(is_lossy, levels)) or options.positions or options.own_budget:
            model.original = original
        if source.net and options.needs_rescaling:
            net, model.rescaled = fit_fp16(source.net, model.reference)
            source, metadata = source.with_net(net), with_rescaled(metadata, model.rescaled)
        if quantizes:
            from netconv.convert.compression import compress

            model.compressed, model.notes = compress(
                source.require_net(), original, options, _boards(options)
            )
            if model.compressed:
                source = source.with_net(model.compressed.net)
                metadata = with_cost(metadata, model.compressed.summary, options.compression)
            elif options.precision == "int8":
                metadata = replace(metadata, precision="fp32")
    background.shutdown()
    model.written = format.write(source, Output(staging.path, staging.output.name, metadata), options)
    if source.departure:
        model.notes += (
            f"converted through TensorFlow, which is slower and cannot rescale: {source.departure}",
        )
    return model


def _boards(options: Options) -> "Iterator[chess.Board] | None":
    from netconv.chess.positions import as_boards

    return None if options.positions is None else as_boards(options.positions)


def _prove(model: _Unverified, saved: Runnable, options: Options, name: Path | str) -> Report:
    from netconv.verification.proof import prove, prove_quantized, prove_quickly

    assert model.reference
    if not model.original:
        return prove_quickly(model.reference, saved)
    if compressed := model.compressed:
        return prove_quantized(
            model.original, compressed.net, saved, compressed.boards, compressed.comparison
        )
    boards = _boards(options)
    if boards is None and options.own_budget:
        from netconv.chess.games import measuring_positions
        from netconv.verification.effort import game_positions

        boards = iter(measuring_positions(game_positions(saved, model.original.game_positions)))
    return prove(model.original, saved, boards, name)


def _verify(model: _Unverified, saved: Source, options: Options, name: Path | str) -> Report:
    assert model.reference
    progress.report("verifying")
    try:
        report = _prove(model, saved.as_model, options, name)
    except NetconvError as error:
        if error.path == options.positions:
            raise
        raise NetconvError(f"the converted model cannot be verified: {error.cause}") from error
    if report.verdict == "broken":
        advice = (
            "; try --precision fp32"
            if options.precision in ("fp16", "bf16") and not options.compression
            else ""
        )
        if options.precision == "fp16" and not options.rescale:
            advice = "; leave out --no-rescale, or use --precision fp32"
        raise NetconvError(f"the converted model is broken and was discarded: {report.reasons[0]}{advice}")
    if not options.rescale:  # otherwise, rescaling has already named what it could not mend
        warn_of_hidden_overflow(saved.as_model, model.reference.peaks, name)
    if report.verdict == "drift":
        warn(f"{name}: the model drifts from its source: {'; '.join(report.reasons)}")
    if options.own_budget and (
        excesses := options.own_budget.excesses(report.kl.mean, report.value_error.mean)
    ):
        if not options.spends_budget:
            raise NetconvError(f"the converted model is beyond the budget and was discarded: {excesses[0]}")
        warn(f"{name}: the budget is too small for {report.precision}: {excesses[0]}")
    if options.compression not in (None, "auto") and not report.compression:
        warn(f"{name}: no tensor is large enough to be compressed")
    return report
