"""One conversion, from start to end: read, measure, write aside, verify, put in place."""

import gc
import importlib
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.convert.destinations import naming_advice, output_path, require_replaceable
from netconv.convert.metadata import metadata_for, with_rescaled
from netconv.convert.staging import Staging, staged
from netconv.errors import NetconvError, about, warn
from netconv.formats.format import Format, Output, OwnOptions, Written
from netconv.formats.opening import PathLike, SourceLike, open_source, path_of
from netconv.formats.options import Options
from netconv.formats.registry import tensorflow_format_of
from netconv.formats.source import UNSAVED_MODEL, Source
from netconv.model.net import Net
from netconv.passes.rescale import rescale
from netconv.support import progress
from netconv.verification.overflow import warn_of_hidden_overflow, warn_of_unscalable
from netconv.verification.report import Report
from netconv.verification.thresholds import is_lossy

if TYPE_CHECKING:  # these need python-chess, which a conversion without checks does not wait for
    from netconv.verification.reference import Original, Reference


@dataclass(frozen=True)
class Conversion:
    """What a conversion did. It can be used wherever the output's path can."""

    path: Path
    size: int  # in bytes
    seconds: float
    verification: Report | None
    rescaled: tuple[str, ...]  # the layers that were scaled to fit fp16
    notes: tuple[str, ...]

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True)
class _Unverified:
    written: Written
    reference: "Reference | None" = None
    original: "Original | None" = None  # kept only for a lossy model, whose proof runs it again
    rescaled: tuple[str, ...] = ()


def convert(
    format: Format[OwnOptions], given: SourceLike, output: PathLike | None, options: OwnOptions
) -> Conversion:
    start = time.perf_counter()
    path = path_of(given)
    name, destination = path or UNSAVED_MODEL, output_path(path, output, format)
    with about(name):
        if path and not isinstance(given, Net):
            path.stat()  # a missing input must not leave an empty output folder behind
        require_replaceable(destination, format, path)
        with staged(destination, format.suffix) as staging:
            model = _write(format, given, staging, options)
            report = None
            if model.reference and options.verify:
                gc.collect()  # frees the source's weights before the model is loaded
                report = _verify(model, format.open(staging.path), options, name)
            progress.report("finishing")
            require_replaceable(destination, format, path)  # again, since minutes may have passed
            size = staging.commit(model.written.second_file)
    notes = (*model.written.notes, *naming_advice(destination, format))
    return Conversion(destination, size, time.perf_counter() - start, report, model.rescaled, notes)


def fit_fp16(net: Net, reference: "Reference") -> tuple[Net, tuple[str, ...]]:
    """The net as fp16 can hold it, and the names of the layers that were scaled."""
    scaled = rescale(net, reference.peaks)
    warn_of_unscalable(scaled.at_risk, net.file.path)
    return scaled.net, scaled.layers


def _write(
    format: Format[OwnOptions], given: SourceLike, staging: Staging, options: OwnOptions
) -> _Unverified:
    def preload() -> None:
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
    source = open_source(given, options.policy_head, options.value_head, meanwhile=preload)
    if extracted := format.extract(source, staging.path, options):
        return _Unverified(extracted)
    if not source.tensorflow:
        source.require_net()
    elif options.via_keras:
        source = source.with_net(None)
    metadata = metadata_for(source, options)

    reference = kept = None
    rescaled: tuple[str, ...] = ()
    if options.verify or (source.net and options.needs_rescaling):
        from netconv.verification.reference import Original, Reference

        original = Original.of(source, int(metadata.input_format))
        reference = Reference.measure(original, with_probes=options.verify)
        if is_lossy(options.compression or options.precision) or is_lossy(original.runnable.precision):
            kept = original
        if source.net and options.needs_rescaling:
            net, rescaled = fit_fp16(source.net, reference)
            source, metadata = source.with_net(net), with_rescaled(metadata, rescaled)
    written = format.write(source, Output(staging.path, staging.output.name, metadata), options)
    if source.departure:
        note = f"converted through TensorFlow, which is slower and cannot rescale: {source.departure}"
        written = replace(written, notes=(*written.notes, note))
    return _Unverified(written, reference, kept, rescaled)


def _verify(model: _Unverified, saved: Source, options: Options, name: Path | str) -> Report:
    from netconv.verification.proof import prove, prove_quickly

    assert model.reference
    progress.report("verifying")
    try:
        if model.original:
            report = prove(model.original, saved.as_model, None, name)
        else:
            report = prove_quickly(model.reference, saved.as_model)
    except NetconvError as error:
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
    if options.compression and not report.compression:
        warn(f"{name}: no tensor is large enough to be compressed")
    return report
