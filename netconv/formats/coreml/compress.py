"""Compresses a package that came through TensorFlow, with coremltools' own optimizers and no calibration."""

import shutil
from pathlib import Path
from typing import Any

from netconv.errors import OptionError
from netconv.formats.coreml.package import Package
from netconv.model.scheme import PALETTE_BITS, Arithmetic, Scheme, Storage
from netconv.support import frameworks

_WEIGHTED = ("conv", "linear", "matmul")
_SMALLEST_FOR_INT8 = 2048
_SMALLEST_FOR_A_PALETTE = 10_000  # below this, coremltools' k-means would also need scikit-learn


def require_compressible(scheme: Scheme) -> None:
    if scheme.storage is Storage.AUTO:
        raise OptionError("auto needs the net's own layers; through TensorFlow, name a kind such as int8")
    if scheme.storage in PALETTE_BITS and scheme.arithmetic is not Arithmetic.FP16:
        raise OptionError(
            f"through TensorFlow, {scheme.storage} needs fp16; with fp32 only int8 compression works"
        )


def compress(path: Path, kind: Storage) -> Any:
    """Replaces the package at `path`, and returns its new specification."""
    ct = frameworks.load("coremltools")
    optimize = ct.optimize.coreml
    # These defaults work per channel and per tensor. The Neural Engine would compute blocks wrongly.
    if kind is Storage.INT8:
        apply = optimize.linear_quantize_weights
        config = optimize.OpLinearQuantizerConfig(
            mode="linear_symmetric", weight_threshold=_SMALLEST_FOR_INT8
        )
    else:
        apply, bits = optimize.palettize_weights, PALETTE_BITS[kind]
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
    """Finds the layers that read the planes. They stay uncompressed, since one plane counts up to 100."""
    unweighted = {package.inputs[0].name}
    layers = []
    for operation in package.operations:
        if unweighted.intersection(operation.inputs()):
            if operation.kind in _WEIGHTED:
                layers.append(operation.name)
            else:
                unweighted.update(output.name for output in operation.outputs)
    return layers
