"""Loads and writes ONNX models."""

from dataclasses import replace
from pathlib import Path

from netconv.errors import NetconvError, warn
from netconv.formats.format import Job, Route, Written
from netconv.formats.onnx.format import ONNX
from netconv.formats.onnx.load import load_onnx
from netconv.formats.onnx.options import OnnxOptions
from netconv.formats.onnx.write import make_model
from netconv.formats.options import Options
from netconv.formats.source import Source, WrappedSource
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import INTERFACES


def load(path: Path) -> Source:
    return Source(ONNX.name, ONNX.title, path, lambda: load_onnx(path))


def check(source: Source, route: Route, options: Options) -> None:
    if route == "tensorflow" and (options.compress or options.precision == "int8"):
        raise NetconvError(
            f"can be quantized for ONNX only if it is read back into a net: {source.why_no_net()}"
        )


def write(job: Job, options: OnnxOptions) -> Written:
    if isinstance(job.source, WrappedSource):
        return _extract(job.source.wrapped, job.path, options)
    return Written(second_file=make_model(job, options).save(job.path, job.final_name))


def _extract(net: WrappedNet, path: Path, options: OnnxOptions) -> Written:
    own = net.interface
    # An option is harmless if it asks for what the model already has, or only switches a check off.
    asked = replace(
        options,
        verify=True,
        rescale=True,
        force=False,
        precision="fp32" if options.precision == net.precision else options.precision,
        interface="netconv" if options.interface == own.name else options.interface,
    )
    if asked != OnnxOptions():
        warn(f"{net.file.path}: its ONNX model is extracted as it is, and the options do not apply")
    path.write_bytes(net.model)
    names = ", ".join(filter(None, (own.planes, own.policy, own.wdl, own.value, own.moves_left)))
    softmax = "; win/draw/loss is softmaxed" if own.wdl else ""
    known = f"the {own.name}" if own.name in INTERFACES else "a custom"
    note = (
        f"extracted the wrapped {net.precision} model unchanged; it has {known} interface ({names}{softmax})"
    )
    return Written(notes=(note,))
