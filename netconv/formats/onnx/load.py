"""Opens an ONNX model, or the one that a net wraps, in ONNX Runtime."""

import io
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from netconv.errors import NetconvError, explained
from netconv.formats.onnx.build import OnnxSettings, build_model
from netconv.formats.onnx.damage import raise_known_damage
from netconv.formats.onnx.ends import find_ends
from netconv.formats.onnx.options import OnnxCompression
from netconv.formats.onnx.stored import StoredWeights, count_weights, needs_of
from netconv.formats.onnx.winograd import SMALLEST_FASTER_BATCH, suits_winograd
from netconv.formats.onnx.write import stamp
from netconv.lc0.container import is_gzipped, read_gzipped
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import CONTRACT, FEN, MAIA3, MAIA3_SIMPLIFIED, Interface, Metadata, value_meaning
from netconv.model.net import Net
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array
from netconv.runtime.runnable import Quirks, Runnable, needs_of_engine
from netconv.runtime.wdl import WdlReader
from netconv.support import frameworks, progress
from netconv.support.cores import cores

_WITHOUT_PLANES = (FEN, MAIA3_SIMPLIFIED)


def read_model(path: Path) -> str | bytes:
    """A path or the bytes, as ONNX Runtime takes them."""
    return read_gzipped(path) if is_gzipped(path) else str(path)


def load_onnx(path: Path) -> Runnable:
    return _load(read_model(path), path, interface=None)


def load_wrapped(net: WrappedNet) -> Runnable:
    model = _load(net.model, net.file.path, net.interface)
    if model.wdl_reader and model.metadata.softmaxed is False:
        output = net.interface.wdl or net.interface.value
        model.wdl_reader.warn_once(
            f"{output} gives logits, but Lc0 takes a wrapped model's value as it is; "
            "netconv applies the softmax, but Lc0 will misjudge every position: "
            "make the net with `netconv wrap` instead"
        )
    value = model.metadata.value or value_meaning(bool(net.interface.wdl), softmaxed=True)
    metadata = replace(model.metadata, input_format=str(net.input_format), value=value)
    return replace(model, metadata=metadata, find_needs=partial(needs_of_engine, net.file))


def load_net(net: Net) -> Runnable:
    """A net as an ONNX model in memory, for many positions."""
    plain = _load_in_memory(net, OnnxSettings())
    if not suits_winograd(net):
        return plain
    for_batches = cache(lambda: _load_in_memory(net, OnnxSettings(winograd=True)))

    def compute(batches: list[Array]) -> list[Any]:
        return (for_batches() if len(batches[0]) >= SMALLEST_FASTER_BATCH else plain).compute(batches)

    return replace(plain, compute=compute, for_long_run=None)


def _load_in_memory(net: Net, settings: OnnxSettings) -> Runnable:
    model = build_model(net, settings)
    stamp(model.skeleton, settings.opset, Metadata.of(net, settings.floats), license="")
    file = io.BytesIO()
    model.stream().write_to(file.write)
    return _load(file.getvalue(), net.file.path, CONTRACT, optimize=True)


def _start_session(model: str | bytes, folder: Path, optimize: bool) -> Any:
    runtime = frameworks.load("onnxruntime")
    progress.report("loading the model")
    settings = runtime.SessionOptions()
    settings.log_severity_level = 4
    settings.intra_op_num_threads = cores()
    if not optimize:  # that and repacking pay off only over many positions, and take seconds on a big net
        settings.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.add_session_config_entry("session.disable_prepacking", "1")
    if isinstance(model, bytes):  # otherwise its external data would be sought in the working folder
        settings.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    try:
        with explained("ONNX Runtime cannot load the model"):
            return runtime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    except NetconvError:
        raise_known_damage(model if isinstance(model, bytes) else Path(model).read_bytes(), folder)
        raise


def _load(model: str | bytes, path: Path, interface: Interface | None, optimize: bool = False) -> Runnable:
    session = _start_session(model, path.absolute().parent, optimize)
    metadata = Metadata.from_entries(session.get_modelmeta().custom_metadata_map)
    ends = find_ends(session, interface)
    if ends.interface is MAIA3_SIMPLIFIED:
        # Others' exports record nothing, and keep float32 at both ends whatever their weights are.
        stored = count_weights(model).most_common(1)
        precision = metadata.precision or (stored[0][0] if stored else "")
        metadata = replace(metadata, input_format=str(MAIA3), precision=precision)
    metadata = replace(metadata, interface=ends.interface.name if ends.interface in _WITHOUT_PLANES else "")
    recorded = metadata.precision if metadata.precision in ("fp16", "int8") else "fp32"
    precision = "fp16" if ends.is_half else recorded
    compression = metadata.compression if metadata.compression in get_args(OnnxCompression) else None
    runnable = Runnable(
        "ONNX Runtime",
        Scheme.of(precision, compression),
        metadata,
        ends.interface,
        tuple(x.name for x in session.get_outputs()),
        ends.compute,
        ends.batches,
        inputs=tuple(x.name for x in session.get_inputs()),
        find_weights=StoredWeights(model),
        wdl_reader=WdlReader.of(path, metadata, ends.softmaxed),
        play=ends.play,
        quirks=Quirks(widens_fp16=True),
        find_needs=partial(needs_of, model, path.parent, reads_fens=bool(ends.play)),
    )

    def optimized() -> Runnable:
        faster = _load(model, path, interface, optimize=True)
        return replace(runnable, compute=faster.compute, play=faster.play)

    # In other precisions, optimizing would change the rounding.
    return replace(runnable, as_in_an_app=optimized, for_long_run=optimized if precision == "fp32" else None)
