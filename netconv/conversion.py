"""One conversion, from start to end: read, measure, write aside, verify, put in place."""

import gc
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from netconv import frameworks, progress
from netconv.destinations import PathLike, naming_advice, output_path, require_replaceable
from netconv.errors import NetconvError, about, warn
from netconv.lc0.reader import require_weights
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import INTERFACES
from netconv.model.net import Net
from netconv.model.rescale import rescale
from netconv.sources import Source, metadata_of, open_source, source_name, source_path, warn_of_departures
from netconv.staging import Staging, staged
from netconv.targets.coreml.write import DEFAULT_TARGET, choose_target
from netconv.targets.load import load_runnable
from netconv.targets.options import SUFFIXES, Options
from netconv.targets.runnable import runnable_net
from netconv.targets.tensorflow.model import TensorFlowModel
from netconv.targets.write import write_model
from netconv.verification.overflow import warn_of_hidden_overflow, warn_of_unscalable
from netconv.verification.thresholds import is_lossy

if TYPE_CHECKING:  # these need python-chess, which a conversion without checks does not
    from netconv.verification.reference import Original, Reference
    from netconv.verification.report import Report

_BYTES_PER_PARAMETER_VIA_KERAS = 90
_MUCH_MEMORY = 3e9


@dataclass(frozen=True)
class Conversion:
    """What a conversion did. It can be used wherever the output's path can."""

    path: Path
    size: int  # in bytes
    seconds: float
    verification: "Report | None"
    rescaled: tuple[str, ...]  # the layers that were scaled to fit fp16
    notes: tuple[str, ...]

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def convert(
    given: Source, output: PathLike | None, options: Options, on_read: Callable[[Net], None] | None = None
) -> Conversion:
    start = time.perf_counter()
    path = source_path(given)
    destination = output_path(path, output, options.kind)
    with about(source_name(given)):
        if path and not isinstance(given, Net):
            path.stat()  # before any folder is made for the output of a missing file
        require_replaceable(destination, options.kind, path)
        with staged(destination, SUFFIXES[options.kind]) as staging:
            written = _write(given, staging, options, on_read)
            report = None
            if written.reference and options.verify:
                gc.collect()  # the source's weights can go before the model is loaded
                report = _verify(written, staging.path, options, source_name(given))
            progress.report("finishing")
            require_replaceable(destination, options.kind, path)  # again, since minutes may have passed
            size = staging.commit(written.external_data)
    notes = (*written.notes, *naming_advice(destination, options.kind))
    return Conversion(destination, size, time.perf_counter() - start, report, written.rescaled, notes)


@dataclass
class _Written:
    reference: "Reference | None" = None
    original: "Original | None" = None  # kept only for a lossy model, whose proof runs it again
    external_data: Path | None = None
    rescaled: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _write(
    given: Source, staging: Staging, options: Options, on_read: Callable[[Net], None] | None
) -> _Written:
    written = _Written()
    if options.kind == "coreml":
        frameworks.require_coremltools_writer()
    source = open_source(given, options)
    if options.kind == "coreml" and choose_target(options) != (options.target or DEFAULT_TARGET):
        written.notes = ("target raised to iOS 16 / macOS 13, which compression needs",)
    if isinstance(source, WrappedNet):
        if options.kind == "onnx":
            return _Written(notes=(_extract(source, staging.path, options),))
        source = require_weights(source)

    if on_read and isinstance(source, Net):
        on_read(source)
    metadata = metadata_of(source, source_path(given), options)
    _warn_of_memory(source, options, source_name(given))
    if isinstance(source, TensorFlowModel):
        warn_of_departures(source, source_name(given))
    if options.verify or (isinstance(source, Net) and options.needs_rescaling):
        from netconv.verification.reference import Original, Reference

        if isinstance(source, Net):
            original = Original(runnable_net(source), source.input_format, source, source.file.parameters)
        else:
            original = Original(source.runnable(), int(metadata.input_format), None, source.parameters)
        if is_lossy(options.compress or options.precision) or is_lossy(original.runnable.precision):
            written.original = original
        written.reference = Reference.measure(original, with_probes=options.verify)
        if isinstance(source, Net) and options.needs_rescaling:
            scaled = rescale(source, written.reference.peaks)
            warn_of_unscalable(scaled.at_risk, source.file.path)
            source, written.rescaled = scaled.net, scaled.layers
            metadata = replace(metadata, rescaled=",".join(written.rescaled))
    written.external_data = write_model(source, staging.path, staging.output.name, options, metadata)
    return written


def _verify(written: _Written, model: Path, options: Options, name: Path | str) -> "Report":
    from netconv.verification.proof import prove, prove_quickly

    assert written.reference
    progress.report("verifying")
    try:
        converted = load_runnable(model)
        if written.original:
            report = prove(written.original, converted, None, name)
        else:
            report = prove_quickly(written.reference, converted)
    except NetconvError as error:
        raise NetconvError(f"the converted model cannot be verified: {error.cause}") from error
    if report.verdict == "broken":
        advice = "; try --precision fp32" if options.precision != "fp32" and not options.compress else ""
        if options.precision == "fp16" and not options.rescale:
            advice = "; leave out --no-rescale, or use --precision fp32"
        raise NetconvError(f"the converted model is broken and was discarded: {report.reasons[0]}{advice}")
    if not options.rescale:  # otherwise, rescaling has already named what it could not mend
        warn_of_hidden_overflow(converted, written.reference.peaks, name)
    if report.verdict == "drift":
        warn(f"{name}: the model drifts from its source: {'; '.join(report.reasons)}")
    if options.compress and not report.compression:
        warn(f"{name}: no tensor is large enough to be compressed")
    return report


def _warn_of_memory(source: Net | TensorFlowModel, options: Options, name: Path | str) -> None:
    if isinstance(source, Net) and options.via != "keras":
        return
    parameters = source.file.parameters if isinstance(source, Net) else source.parameters
    if (needed := parameters * _BYTES_PER_PARAMETER_VIA_KERAS) > _MUCH_MEMORY:
        advice = "; without --via keras it takes seconds" if isinstance(source, Net) else ""
        warn(f"{name}: the way through TensorFlow will need about {needed / 1e9:.0f} GB and minutes{advice}")


def _extract(net: WrappedNet, path: Path, options: Options) -> str:
    """Writes the model that a net wraps, and says what it is."""
    # Verifying and rescaling have no bearing, and asking for what the model already has is fine.
    as_it_is = Options("onnx", options.precision if options.precision == net.precision else "fp32")
    interface = "netconv" if options.interface == net.interface_name else options.interface
    if replace(options, verify=True, rescale=True, interface=interface) != as_it_is:
        warn(f"{net.file.path}: its ONNX model is extracted as it is, and the options do not apply")
    path.write_bytes(net.model)
    own = net.interface
    names = ", ".join(filter(None, (own.planes, own.policy, own.wdl, own.value, own.moves_left)))
    softmax = "; win/draw/loss is softmaxed" if own.wdl else ""
    known = f"the {net.interface_name}" if net.interface_name in INTERFACES else "a custom"
    return (
        f"extracted the wrapped {net.precision} model unchanged; it has {known} interface ({names}{softmax})"
    )
