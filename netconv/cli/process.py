"""Process-wide settings for the `netconv` command. The library must leave these alone."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from netconv.support import frameworks, progress

_received: list[int] = []
_VISIBLE_GPUS = os.environ.get("CUDA_VISIBLE_DEVICES")  # This is the user's own setting.


class Stopped(BaseException):
    """Raised by a signal, so that every `finally` on the way out still runs."""


@contextmanager
def own_process() -> Iterator[None]:
    # Converting needs no GPU, and must not take the memory of one that is training.
    os.environ.update(CUDA_VISIBLE_DEVICES="-1", KERAS_BACKEND="tensorflow")
    os.environ.setdefault("KERAS_HOME", os.devnull)  # Otherwise importing Keras creates ~/.keras.
    os.environ.setdefault("MPLCONFIGDIR", os.devnull)  # Likewise for matplotlib's cache of fonts.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Importing a framework makes millions of objects and no garbage.
    gc.set_threshold(200_000)
    frameworks.AFTER_IMPORT.append(gc.freeze)

    def stop(number: int, _: object) -> None:
        _received.append(number)
        raise Stopped

    known = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]
    try:
        try:
            for number in handled:
                signal.signal(number, stop)
            yield
        finally:
            _stop_if_signalled()
    except Stopped:
        # make and shell loops stop only if the process dies of the signal itself.
        signal.signal(_received[0], signal.SIG_DFL)
        signal.raise_signal(_received[0])
        sys.exit(128 + _received[0])
    finally:
        for number in handled:  # Nothing is left to clean up, so `Stopped` would only print a traceback.
            signal.signal(number, signal.SIG_DFL)
        gc.freeze()  # Otherwise Python spends its exit collecting the frameworks' objects.


def allow_gpus() -> None:
    """Lets TensorFlow see the GPUs again. A command that trains calls this before it imports TensorFlow."""
    del os.environ["CUDA_VISIBLE_DEVICES"]
    if _VISIBLE_GPUS is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = _VISIBLE_GPUS
    os.environ.setdefault("TF_DETERMINISTIC_OPS", "1")  # Otherwise a GPU adds in any order.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def listening(listener: progress.Listener) -> AbstractContextManager[None]:
    """Follows the work's progress, and makes each report a point at which it stops after a signal."""

    def listen(stage: str, fraction: float) -> None:
        _stop_if_signalled()
        listener(stage, fraction)

    return progress.listening(listen)


def _stop_if_signalled() -> None:
    """The frameworks have bare `except:` clauses, which can swallow the first `Stopped`."""
    if _received:
        raise Stopped


def enable_debugging() -> None:
    frameworks.LOGGER.setLevel(logging.DEBUG)
