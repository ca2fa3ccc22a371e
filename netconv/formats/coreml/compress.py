"""Compresses a package that came through TensorFlow, with coremltools' own optimizers and no calibration."""

import shutil
from pathlib import Path
from typing import Any

from netconv.errors import OptionError
from netconv.formats.coreml.package import Package
from netconv.support import frameworks

_WEIGHTED = ("conv", "linear", "matmul")
_SMALLEST_FOR_INT8 = 2048
_SMALLEST_FOR_A_PALETTE = 10_000  # below this, coremltools' k-means would also need scikit-learn


def require_compressible(kind: str, precision: str) -> None:
    if kind == "auto":
        raise OptionError("auto needs the net's own layers; through TensorFlow, name a kind such as int8")
    if kind != "int8" and precision != "fp16":
        raise OptionError(f"through TensorFlow, {kind} needs fp16; with fp32 only int8 compression works")


def compress(path: Path, kind: str) -> Any:
    """Replaces the package at `path`, and returns its new specification."""
    ct = frameworks.load("coremltools")
    optimize = ct.optimize.coreml
    # Never per block: the Neural Engine computes that wrongly. These defaults are per channel and per tensor.
    if kind == "int8":
        apply = optimize.linear_quantize_weights
        config = optimize.OpLinearQuantizerConfig(
            mode="linear_symmetric", weight_threshold=_SMALLEST_FOR_INT8
        )
    else:
        apply, bits = optimize.palettize_weights, int(kind.removeprefix("palette"))
        config = optimize.OpPalettizerConfig(
            mode="kmeans", nbits=bits, weight_threshold=_SMALLEST_FOR_A_PALETTE
        )
    configs = optimize.OptimizationConfig(
        op_type_configs=dict.fromkeys(_WEIGHTED, config),
        op_name_configs=dict.fromkeys(_first_layers(Package(path))),
    )
    compressed = apply(ct.models.MLModel(str(path), skip_model_load=True), configs)
    shutil.rmtree(path)
    compressed.save(str(path))
    return compressed.get_spec()


def _first_layers(package: Package) -> list[str]:
    """The layers that read the planes. They stay uncompressed, since one plane counts up to 100."""
    unweighted = {package.inputs[0].name}
    layers = []
    for operation in package.operations:
        if unweighted.intersection(operation.inputs()):
            if operation.kind in _WEIGHTED:
                layers.append(operation.name)
            else:
                unweighted.update(output.name for output in operation.outputs)
    return layers
