"""Turns what the user gave into a `Source`. This is the one place that tells the kinds of input apart."""

import os
import sys
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from netconv.catalog.locating import Download, locate
from netconv.catalog.published import nearest_name
from netconv.errors import NetconvError, NetconvWarning, OptionError, about, os_error_cause
from netconv.formats.registry import FORMATS, model_format_of
from netconv.formats.source import UNSAVED_MODEL, NetSource, Source
from netconv.lc0.container import refuse_checkpoint
from netconv.lc0.reader import read_net
from netconv.maia3.reader import is_checkpoint, read_maia3
from netconv.model.net import Net
from netconv.runtime.runnable import Runnable


class KerasModel(Protocol):
    """Stands for `keras.Model`, which cannot be named without importing Keras."""

    def get_layer(self, *arguments: Any, **keywords: Any) -> Any: ...


# This is enough for BT4. A larger net stays in NumPy, since ONNX Runtime loads several copies of the weights.
_MOST_PARAMETERS_FOR_ONNX = 250_000_000

PathLike = str | os.PathLike[str]
SourceLike = Net | PathLike | KerasModel


def path_of(given: SourceLike) -> Path | None:
    """Where the file is, or will be once it is downloaded. None for a Keras model in memory."""
    if isinstance(given, Net):
        return given.file.path
    if isinstance(given, str | os.PathLike):
        return Path(locate(given))
    if not isinstance(given, getattr(sys.modules.get("keras"), "Model", ())):
        raise OptionError(f"expected a net, a path or a Keras model, not {type(given).__name__}")
    return None


def open_source(given: SourceLike, policy_head: str | None = None, value_head: str | None = None) -> Source:
    """The heads apply to a net that is yet to be read."""
    if isinstance(given, Net):
        return _source_of(given)
    if not isinstance(given, str | os.PathLike):
        path_of(given)  # This refuses anything but a Keras model.
        from netconv.formats.tensorflow.source import open_keras_model

        with about(UNSAVED_MODEL):
            return open_keras_model(given)
    place = locate(given)
    source = _open_file(fetched(place), policy_head, value_head)
    return replace(source, label=str(place)) if isinstance(place, Download) else source


def fetched(given: PathLike) -> Path:
    """The path of a file or folder that exists. A name or an address is downloaded if that is needed."""
    place = locate(given)
    with about(place):
        if not isinstance(place, Download):
            _require_existing(place)
        elif place.may_change or not place.is_cached:
            from netconv.catalog.fetching import fetch

            fetch(place, _require_readable)
    return Path(place)


def _require_existing(path: Path) -> None:
    try:
        path.stat()
    except FileNotFoundError as error:
        refuse_checkpoint(path)
        nearest = nearest_name(path.name)
        advice = f"; did you mean the name {nearest}? `netconv nets` lists the names" if nearest else ""
        raise NetconvError(os_error_cause(error) + advice) from error


def _require_readable(path: Path) -> None:
    # The warnings come again when the file is used.
    with warnings.catch_warnings(action="ignore", category=NetconvWarning):
        _open_file(path).load()


def _open_file(path: Path, policy_head: str | None = None, value_head: str | None = None) -> Source:
    with about(path):
        refuse_fragment(path)
        if format := model_format_of(path):
            return format.backend.load(path)
        refuse_checkpoint(path)
        if path.is_dir():
            titles = " nor a ".join(format.title for format in FORMATS if format.folder_entries)
            raise NetconvError(f"a folder that is neither a {titles}")
        return _source_of(read_any_net(path, policy_head, value_head))


def read_any_net(path: Path, policy_head: str | None = None, value_head: str | None = None) -> Net:
    """Reads an Lc0 net or a checkpoint of Maia-3, whichever the file holds."""
    return (read_maia3 if is_checkpoint(path) else read_net)(path, policy_head, value_head)


def _source_of(net: Net) -> Source:
    def in_onnx_runtime() -> Runnable:
        from netconv.formats.onnx.load import load_net

        return load_net(net)

    gains = net.file.parameters <= _MOST_PARAMETERS_FOR_ONNX and find_spec("onnxruntime")
    return NetSource.of(net, in_onnx_runtime if gains else None)


def refuse_fragment(path: Path) -> None:
    for format in FORMATS:
        if format.fragment and (cause := format.fragment(path)):
            raise NetconvError(cause)
