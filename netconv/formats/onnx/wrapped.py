"""Loads and writes nets that wrap an ONNX model."""

from pathlib import Path

from netconv.formats.format import Job, Written
from netconv.formats.onnx.backend import check as check
from netconv.formats.onnx.format import WRAPPED
from netconv.formats.onnx.load import load_wrapped
from netconv.formats.onnx.options import DEFAULT_OPSET, OnnxOptions, WrapOptions
from netconv.formats.onnx.write import make_model
from netconv.formats.source import Source, WrappedSource
from netconv.lc0.reader import read_wrapped_net
from netconv.lc0.wrapped import oldest_release, write_wrapped
from netconv.model.contract import LC0


def load(path: Path) -> Source:
    net = read_wrapped_net(path)
    return WrappedSource(WRAPPED.name, WRAPPED.title, path, lambda: load_wrapped(net), net)


def write(job: Job, options: WrapOptions) -> Written:
    model = make_model(job, OnnxOptions(precision=options.precision, interface="lc0"))
    outputs = [x.name for x in model.skeleton.graph.output]
    precision = "fp16" if options.precision == "fp16" else "fp32"  # of the planes and the outputs
    write_wrapped(
        job.path,
        model.stream(),
        input_format=int(job.metadata.input_format),
        precision=precision,
        has_wdl=LC0.wdl in outputs,
        has_moves_left=LC0.moves_left in outputs,
        license=job.source.license,
    )
    engine = f"Lc0 0.{oldest_release(precision)} or newer"
    return Written(notes=(f"needs {engine}, with an ONNX Runtime that knows opset {DEFAULT_OPSET}",))
