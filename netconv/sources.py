"""What a conversion starts from: a net, a net that wraps ONNX, or a TensorFlow model."""

import importlib
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from netconv import frameworks
from netconv.errors import NetconvError, OptionError, require_choice, warn
from netconv.lc0.reader import file_sha256, read_net_or_wrapped
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import (
    CONTRACT,
    INPUT_FORMATS,
    INTERFACES,
    Metadata,
    storable,
    value_meaning,
)
from netconv.model.net import Net
from netconv.targets.detect import model_kind, refuse_part_of_a_model
from netconv.targets.options import TITLES, Options
from netconv.targets.tensorflow.model import TensorFlowModel, from_keras, load_tensorflow
from netconv.version import VERSION

# A `Net`, a path, or a Keras model, whose type cannot be named without importing Keras.
Source = Any


def source_path(source: Source) -> Path | None:
    if isinstance(source, Net):
        return source.file.path
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not isinstance(source, getattr(sys.modules.get("keras"), "Model", ())):
        raise OptionError(f"expected a net, a path or a Keras model, not {type(source).__name__}")
    return None


def source_name(source: Source) -> Path | str:
    return source_path(source) or "the Keras model"


def open_source(source: Source, options: Options) -> Net | WrappedNet | TensorFlowModel:
    if isinstance(source, Net):
        return source
    path = source_path(source)
    if path:
        refuse_part_of_a_model(path)
    kind = model_kind(path) if path else "keras"
    if path and not kind:
        return read_net_or_wrapped(path, options.policy_head, options.value_head, lambda: _preload(options))
    if kind in ("coreml", "onnx"):
        article = "an" if kind == "onnx" else "a"
        raise NetconvError(f"{article} {TITLES[kind]}, not an Lc0 net; name the net that it was made from")
    if options.kind in ("keras", "savedmodel"):
        raise NetconvError(
            f"a {TITLES[str(kind)]}, not an Lc0 net; netconv takes one only to Core ML and ONNX, "
            "since Keras has `model.save` and `model.export` for the rest"
        )
    if options.policy_head or options.value_head:
        raise NetconvError(
            "a TensorFlow model has one head of each kind; choose heads when converting the net"
        )
    return load_tensorflow(path) if path else from_keras(source)


def _preload(options: Options) -> None:
    if options.verify:
        importlib.import_module("netconv.verification.proof")
    if options.kind == "coreml":
        frameworks.load("coremltools")
    elif options.kind in ("onnx", "wrapped"):
        importlib.import_module("netconv.targets.onnx.write")
        if options.verify:
            frameworks.load("onnxruntime")


def warn_of_departures(model: TensorFlowModel, name: object) -> None:
    """Names the outputs that a conversion leaves out."""
    if others := [output for output in model.function.structured_outputs if output not in model.outputs]:
        warn(f"{name}: leaving out {', '.join(others)}, for which the contract has no place")


def metadata_of(source: Net | TensorFlowModel, path: Path | None, options: Options) -> Metadata:
    softmaxed = INTERFACES[options.tensor_names].softmaxed
    if isinstance(source, Net):
        settle_input_format(Metadata.of(source, ""), options.input_format, source.file.path)
        return Metadata.of(source, options.precision, softmaxed)

    if source.is_softmaxed and softmaxed:
        raise NetconvError(
            f"{CONTRACT.value} is already softmaxed, and the lc0 interface would apply softmax twice; "
            "remove its softmax"
        )
    # A model that netconv wrote, and nobody saved again, still stands for its net.
    metadata = source.metadata
    if not metadata.source:
        name = storable(path.resolve().name) if path else source.owner.name
        metadata = replace(
            metadata, source=name, source_sha256=file_sha256(path) if path and path.is_file() else ""
        )
    return replace(
        metadata,
        input_format=str(settle_input_format(metadata, options.input_format, path or metadata.source)),
        value=value_meaning(source.has_wdl, softmaxed or source.is_softmaxed),
        precision=options.precision,
        version=VERSION,
    )


def settle_input_format(metadata: Metadata, named: int | None, name: object) -> int:
    """The format that a model records. The user's word is needed only where it records none."""
    if named is not None:
        require_choice("input_format", named, INPUT_FORMATS)
    if not metadata.input_format:
        if named is None:
            warn(f"{name}: does not record its input format; assuming 1, the usual one (see --input-format)")
        return named or 1
    if metadata.input_format not in map(str, INPUT_FORMATS):
        raise NetconvError(f"records the unknown input format {metadata.input_format}")
    if named not in (None, int(metadata.input_format)):
        raise NetconvError(f"has the input format {metadata.input_format}, not {named}")
    return int(metadata.input_format)
