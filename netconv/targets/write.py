"""Writes a net, or a TensorFlow model, as the kind that the options name."""

from pathlib import Path

from netconv import frameworks
from netconv.lc0.wrapped import write_wrapped
from netconv.model.contract import Metadata
from netconv.model.net import Net
from netconv.targets.coreml.write import write_package
from netconv.targets.options import Options
from netconv.targets.tensorflow.model import TensorFlowModel, build_keras, from_keras
from netconv.targets.tensorflow.write import write_keras, write_saved_model


def write_model(
    source: Net | TensorFlowModel, path: Path, final_name: str, options: Options, metadata: Metadata
) -> Path | None:
    """Returns the file of external data that it wrote beside `path`, if it needed one."""
    license = source.file.license if isinstance(source, Net) else ""
    if options.kind in ("keras", "savedmodel"):
        assert isinstance(source, Net)
        (write_keras if options.kind == "keras" else write_saved_model)(source, path, metadata)
        return None

    if isinstance(source, Net) and options.via == "keras":
        source = from_keras(build_keras(source, "fp32"))
    if options.kind == "coreml":
        write_package(source, path, options, metadata, license)
        return None

    from netconv.targets.onnx.write import build_model, stamp

    if isinstance(source, Net):
        model, has_moves_left = build_model(source, options), source.moves_left is not None
    else:
        frameworks.load("tf2onnx")
        from netconv.targets.onnx.from_tensorflow import convert_tensorflow

        model, has_moves_left = convert_tensorflow(source, options), source.has_moves_left
    stamp(model.skeleton, options.opset, metadata, license)
    if options.kind == "onnx":
        return model.save(path, final_name)
    write_wrapped(
        path,
        model.stream(),
        input_format=int(metadata.input_format),
        precision=options.precision,
        has_wdl=source.has_wdl,
        has_moves_left=has_moves_left,
        license=license,
    )
    return None
