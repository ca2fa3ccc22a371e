"""Puts an ONNX model into a net, and takes it out of one."""

from dataclasses import replace
from pathlib import Path

from netconv.errors import warn
from netconv.formats.format import Output, Written
from netconv.formats.onnx.options import OnnxOptions, WrapOptions
from netconv.formats.onnx.write import make_model
from netconv.formats.source import Source
from netconv.lc0.wrapped import WrappedNet, write_wrapped
from netconv.model.contract import INTERFACES, LC0


def wrap(source: Source, output: Output, options: WrapOptions) -> Written:
    model = make_model(source, options.of_model, output.metadata)
    outputs = [x.name for x in model.skeleton.graph.output]
    write_wrapped(
        output.path,
        model.stream(),
        input_format=int(output.metadata.input_format),
        precision="fp16" if options.precision == "fp16" else "fp32",  # of the planes and the outputs
        has_wdl=LC0.wdl in outputs,
        has_moves_left=LC0.moves_left in outputs,
        license=source.license,
    )
    return Written()


def extract(net: WrappedNet, path: Path, options: OnnxOptions) -> Written:
    own = net.interface
    # An option is harmless if it asks for what the model already has, or only switches a check off.
    asked = replace(
        options,
        verify=True,
        rescale=True,
        precision="fp32" if options.precision == net.precision else options.precision,
        interface="netconv" if options.interface == own.name else options.interface,
    )
    if asked != OnnxOptions(precision="fp32"):
        warn(f"{net.file.path}: its ONNX model is extracted as it is, and the options do not apply")
    path.write_bytes(net.model)
    names = ", ".join(filter(None, (own.planes, own.policy, own.wdl, own.value, own.moves_left)))
    softmax = "; win/draw/loss is softmaxed" if own.wdl else ""
    known = f"the {own.name}" if own.name in INTERFACES else "a custom"
    note = (
        f"extracted the wrapped {net.precision} model unchanged; it has {known} interface ({names}{softmax})"
    )
    return Written(notes=(note,))
