"""Imports the big frameworks when they are needed, and silences their output."""

import importlib.util
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from netconv.errors import SILENCING, NetconvError, summarize
from netconv.support import progress
from netconv.support.streams import open_closed_streams

# Set this logger to DEBUG to see the frameworks' output.
LOGGER = logging.getLogger("netconv")

# coremltools imports each of these that it finds, which takes seconds.
FRONT_ENDS = ("tensorflow", "torch", "torchvision", "torchaudio", "transformers", "sklearn", "scipy")
_TENSORFLOW = ("tensorflow", "keras", "tf2onnx")  # The light install leaves these out.
HIDDEN_FROM_COREMLTOOLS: list[str] = []  # Only the command hides them, since that disables them for good.
AFTER_IMPORT: list[Callable[[], None]] = []


def is_debugging() -> bool:
    return LOGGER.level == logging.DEBUG


def load(name: str, install: str = "") -> Any:
    """`install` is the argument of `pip install` that brings the module, if that is not its name."""
    if sys.modules.get(name):
        return importlib.import_module(name)
    from netconv.support.patches import hidden_modules

    require(name, install)
    progress.report(f"loading {name}")
    with quiet(), hidden_modules(HIDDEN_FROM_COREMLTOOLS if name == "coremltools" else ()):
        try:
            module = importlib.import_module(name)
        except ImportError as error:
            advice = f"; run `pip install {install}`" if install else ""
            raise NetconvError(
                f"this needs {name}, which cannot be imported: {summarize(error)}{advice}"
            ) from error
    for callback in AFTER_IMPORT:
        callback()
    return module


def require(name: str, install: str = "") -> None:
    """Says what to install if the module is missing, without importing it."""
    package = name.partition(".")[0]
    if sys.modules.get(package) or importlib.util.find_spec(package):
        return
    if package in _TENSORFLOW:
        raise NetconvError(
            "this needs TensorFlow, which is not installed; run `pip install .` in netconv's folder, which "
            "adds tensorflow, keras and tf2onnx where they exist (see the table of systems in its README)"
        )
    raise NetconvError(
        f"this needs {package}, which is not installed; run `pip install {install or package}`"
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Drops all that is printed, logged or warned inside, by Python and by C++ alike.

    The frameworks keep global state, as this does, so only one thread at a time gets in.
    """
    with SILENCING, ExitStack() as stack:
        if not is_debugging():
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable()
            _silence_standard_error(stack)
            for name, redirect in (("stdout", redirect_stdout), ("stderr", redirect_stderr)):
                stack.enter_context(redirect(stack.enter_context(_Muffler(name))))
        yield


def _silence_standard_error(stack: ExitStack) -> None:
    open_closed_streams()
    stack.callback(os.close, saved := os.dup(2))
    stack.callback(os.dup2, saved, 2)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)


class _Muffler(io.TextIOBase):
    """Drops text until its block ends. A logger that is made meanwhile keeps it, and must work later."""

    def __init__(self, stream_name: str) -> None:
        self.stream_name = stream_name
        self.released = False

    def __exit__(self, *_: object) -> None:
        self.released = True

    def write(self, text: str) -> int:
        stream = getattr(sys, self.stream_name)
        if self.released and stream is not self:
            stream.write(text)
        return len(text)
