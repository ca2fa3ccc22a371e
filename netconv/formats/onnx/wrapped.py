"""Loads and writes nets that wrap an ONNX model."""

from pathlib import Path

from netconv.formats.onnx.adapters import ADAPTERS
from netconv.formats.onnx.backend import make_model, require_quantizable, uses_winograd
from netconv.formats.onnx.build import OnnxSettings
from netconv.formats.onnx.format import WRAPPED
from netconv.formats.onnx.load import load_wrapped
from netconv.formats.onnx.options import DEFAULT_OPSET, WrapOptions
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source, WrappedSource
from netconv.lc0.reader import read_wrapped_net
from netconv.lc0.wrapped import oldest_release, write_wrapped
from netconv.model.contract import LC0


def load(path: Path) -> Source:
    net = read_wrapped_net(path)
    return WrappedSource(WRAPPED.name, WRAPPED.title, path, lambda: load_wrapped(net), net)


def settings(plan: Plan[None], source: Source, options: WrapOptions) -> OnnxSettings:
    require_quantizable(plan, source)
    return OnnxSettings(plan.floats, ADAPTERS["lc0"], winograd=uses_winograd(plan, source, options))


def write(job: Job[OnnxSettings]) -> Written:
    model, precision = make_model(job), job.plan.floats
    outputs = [x.name for x in model.skeleton.graph.output]
    write_wrapped(
        job.path,
        model.stream(),
        input_format=job.plan.encoding.number,
        precision=precision,
        has_wdl=LC0.wdl in outputs,
        has_moves_left=LC0.moves_left in outputs,
        license=job.source.license,
    )
    engine = f"Lc0 0.{oldest_release(precision)} or newer"
    return Written(notes=(f"needs {engine}, with an ONNX Runtime that knows opset {DEFAULT_OPSET}",))
