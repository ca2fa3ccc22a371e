"""Loads and writes ONNX models."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from netconv.errors import NetconvError, warn
from netconv.formats.onnx.adapters import ADAPTERS, PlanesAdapter
from netconv.formats.onnx.build import OnnxSettings, build_model
from netconv.formats.onnx.format import ONNX
from netconv.formats.onnx.load import load_onnx, read_model
from netconv.formats.onnx.maia3 import checkpoint_to_give
from netconv.formats.onnx.options import GraphOptions, OnnxOptions
from netconv.formats.onnx.stored import count_weights
from netconv.formats.onnx.winograd import suits_winograd, transformable_weights
from netconv.formats.onnx.write import OnnxModel, stamp
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source, WrappedSource
from netconv.formats.tensorflow.source import as_tensorflow
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import INTERFACES, MAIA3_SIMPLIFIED
from netconv.model.scheme import Arithmetic
from netconv.support import frameworks


class OnnxSource(Source):
    def why_no_net(self) -> str:
        with suppress(NetconvError):  # A model that cannot be loaded gets the usual answer.
            if self.path and self.runnable.interface is MAIA3_SIMPLIFIED:
                parameters = count_weights(read_model(self.path)).total()
                advice = checkpoint_to_give(self.runnable.metadata.source, parameters)
                return f"an ONNX export of Maia-3; {advice}"
        return super().why_no_net()


def load(path: Path) -> Source:
    return OnnxSource(ONNX.name, ONNX.title, path, lambda: load_onnx(path))


def settings(plan: Plan[None], source: Source, options: OnnxOptions) -> OnnxSettings:
    adapter = ADAPTERS[options.interface]
    if plan.route != "direct" and not isinstance(adapter, PlanesAdapter):
        cause = "leave out --via keras" if source.net else source.why_no_net()
        raise NetconvError(f"the {options.interface} interface needs a net's own layers: {cause}")
    if isinstance(source, WrappedSource):
        _warn_of_unused(options, source.wrapped)
    else:
        adapter.require_fit(plan.encoding)
        require_quantizable(plan, source)
    batch = plan.batches[0] if plan.batches else None
    return OnnxSettings(plan.floats, adapter, options.opset, batch, uses_winograd(plan, source, options))


def uses_winograd(plan: Plan[None], source: Source, options: GraphOptions) -> bool:
    if options.winograd and plan.route == "tensorflow":
        cause = "leave out --via keras" if source.net else source.why_no_net()
        raise NetconvError(f"--winograd cannot rewrite a model that goes through TensorFlow: {cause}")
    if plan.route != "direct" or plan.scheme.arithmetic is not Arithmetic.FP32:
        return False
    net = source.require_net()
    if options.winograd is None:
        return suits_winograd(net)
    if options.winograd and not transformable_weights(net):
        warn(f"{source.name}: has no 3x3 convolutions, so --winograd changes nothing")
        return False
    return options.winograd


def require_quantizable(plan: Plan[None], source: Source) -> None:
    if plan.route == "tensorflow" and plan.scheme.is_quantized:
        raise NetconvError(
            f"can be quantized for ONNX only if it is read back into a net: {source.why_no_net()}"
        )


def write(job: Job[OnnxSettings]) -> Written:
    if isinstance(job.source, WrappedSource):
        return _extract(job.source.wrapped, job.path)
    return Written(second_file=make_model(job).save(job.path, job.final_name))


def make_model(job: Job[OnnxSettings]) -> OnnxModel:
    own = job.plan.settings
    if job.plan.route == "tensorflow":
        frameworks.load("tf2onnx")
        from netconv.formats.onnx.from_tensorflow import convert_tensorflow

        model = convert_tensorflow(as_tensorflow(job), own)
    else:
        model = build_model(job.require_net(), own)
    metadata = replace(job.metadata, winograd="true" if own.winograd else "")
    stamp(model.skeleton, own.opset, metadata, job.source.license)
    return model


def _warn_of_unused(options: OnnxOptions, net: WrappedNet) -> None:
    # An option is harmless if it asks for what the model already has, or only switches a check off.
    asked = replace(
        options,
        verify=True,
        rescale=True,
        force=False,
        precision="fp32" if options.precision == net.precision else options.precision,
        interface="netconv" if options.interface == net.interface.name else options.interface,
    )
    if asked != OnnxOptions():
        warn(f"{net.file.path}: its ONNX model is extracted as it is, and the options do not apply")


def _extract(net: WrappedNet, path: Path) -> Written:
    own = net.interface
    path.write_bytes(net.model)
    names = ", ".join(filter(None, (own.planes, own.policy, own.wdl, own.value, own.moves_left)))
    softmax = "; win/draw/loss is softmaxed" if own.wdl else ""
    known = f"the {own.name}" if own.name in INTERFACES else "a custom"
    note = (
        f"extracted the wrapped {net.precision} model unchanged; it has {known} interface ({names}{softmax})"
    )
    return Written(notes=(note,))
