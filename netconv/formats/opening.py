"""Turns what the user gave into a `Source`. This is the one place that tells the kinds of input apart."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from netconv.errors import NetconvError, OptionError, about
from netconv.formats.registry import FORMATS, format_of
from netconv.formats.source import UNSAVED_MODEL, Source
from netconv.formats.tensorflow.format import open_keras_model
from netconv.lc0.reader import read_net
from netconv.model.net import Net
from netconv.runtime.runnable import Runnable, runnable_net


class KerasModel(Protocol):
    """Stands for `keras.Model`, which cannot be named without importing Keras."""

    def get_layer(self, *arguments: Any, **keywords: Any) -> Any: ...


# A larger net stays in NumPy, since ONNX Runtime would need several copies of its weights in memory.
_MOST_PARAMETERS_FOR_ONNX = 50_000_000

PathLike = str | os.PathLike[str]
SourceLike = Net | PathLike | KerasModel


def path_of(given: SourceLike) -> Path | None:
    """None for a Keras model in memory."""
    if isinstance(given, Net):
        return given.file.path
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if not isinstance(given, getattr(sys.modules.get("keras"), "Model", ())):
        raise OptionError(f"expected a net, a path or a Keras model, not {type(given).__name__}")
    return None


def open_source(
    given: SourceLike,
    policy_head: str | None = None,
    value_head: str | None = None,
    on_start: Callable[[], object] = lambda: None,
) -> Source:
    """The heads apply to a net that is yet to be read, and `on_start` is called as that begins."""
    if isinstance(given, Net):
        return _source_of(given)
    path = path_of(given)
    with about(path or UNSAVED_MODEL):
        if path is None:
            return open_keras_model(given)
        refuse_fragment(path)
        if format := format_of(path, (format for format in FORMATS if not format.is_net)):
            return format.open(path)
        if path.is_dir():
            titles = " nor a ".join(format.title for format in FORMATS if format.folder_entries)
            raise NetconvError(f"a folder that is neither a {titles}")
        return _source_of(read_net(path, policy_head, value_head, on_start))


def _source_of(net: Net) -> Source:
    def in_onnx_runtime() -> Runnable:
        from netconv.formats.onnx.load import load_net

        return load_net(net)

    def load() -> Runnable:
        gains = net.file.parameters <= _MOST_PARAMETERS_FOR_ONNX and find_spec("onnxruntime")
        return replace(runnable_net(net), for_long_run=in_onnx_runtime if gains else None)

    return replace(Source.of_net(net), load=load)


def refuse_fragment(path: Path) -> None:
    for format in FORMATS:
        format.refuse_fragment(path)
