"""Opens an ONNX model, or the one that a net wraps, in ONNX Runtime."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netconv import frameworks, progress
from netconv.errors import explained
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import CONTRACT, LC0, Interface, Metadata
from netconv.model.tensor import Array
from netconv.targets.onnx.stored import StoredWeights
from netconv.targets.runnable import Runnable


def load_onnx(path: Path) -> Runnable:
    return _load(str(path), interface=None)


def load_wrapped(net: WrappedNet) -> Runnable:
    model = _load(net.model, net.interface)
    return replace(
        model, kind="wrapped", metadata=replace(model.metadata, input_format=str(net.input_format))
    )


def _load(model: str | bytes, interface: Interface | None) -> Runnable:
    runtime = frameworks.load("onnxruntime")
    progress.report("loading the model")
    settings = runtime.SessionOptions()
    settings.log_severity_level = 4
    # Optimizing and repacking pay off only over many positions, and take seconds on a big net.
    settings.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.add_session_config_entry("session.disable_prepacking", "1")
    with explained("ONNX Runtime cannot load the model"):
        session = runtime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])

    inputs, outputs = [x.name for x in session.get_inputs()], [x.name for x in session.get_outputs()]
    interface = interface or (LC0 if LC0.planes in inputs else CONTRACT)
    interface.require(inputs, outputs)
    planes = session.get_inputs()[0]
    dtype = np.float16 if planes.type == "tensor(float16)" else np.float32

    def compute(batches: list[Array]) -> list[Any]:
        with explained("ONNX Runtime cannot run the model"):
            results = [session.run(outputs, {planes.name: batch.astype(dtype)}) for batch in batches]
        return [dict(zip(outputs, result, strict=True)) for result in results]

    metadata = Metadata.from_entries(session.get_modelmeta().custom_metadata_map)
    precision = "fp16" if dtype is np.float16 or metadata.precision == "fp16" else "fp32"
    batches = tuple(size for size in planes.shape[:1] if isinstance(size, int) and size > 0)
    return Runnable(
        "onnx",
        "ONNX Runtime",
        precision,
        metadata,
        interface,
        tuple(outputs),
        compute,
        batches,
        find_weights=StoredWeights(model),
    )
