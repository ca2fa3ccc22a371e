"""What netconv raises and warns, and how a message comes to name its file."""

import errno
import os
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

# A thread holds this while it silences the process for a framework. A warning must wait, or it would be lost.
SILENCING = threading.RLock()


class NetconvError(Exception):
    """A bad input, an unusable destination or a failed check."""

    def __init__(self, cause: str, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path

    def __str__(self) -> str:
        return self.cause if self.path is None else f"{os.fspath(self.path)}: {self.cause}"


class OptionError(NetconvError, ValueError):
    """A wrong call: an option's value is unknown, or two options do not go together."""


class NetconvWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


def warn(message: str) -> None:
    with SILENCING:
        warnings.warn(message, NetconvWarning, stacklevel=2)


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise OptionError(f"{option} must be one of {', '.join(map(str, choices))}, not {value!r}")


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Makes the errors raised inside name `path`, unless they already name a file."""
    try:
        yield
    except NetconvError as error:
        if error.path is None and not isinstance(error, OptionError):
            error.path = path
        raise
    except OSError as error:
        raise NetconvError(os_error_cause(error), path) from error
    except MemoryError as error:
        raise NetconvError("out of memory", path) from error


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turns whatever another library raises into an error that begins with `failure`."""
    try:
        yield
    except (NetconvError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        # Native code reports a full disk only in words.
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number)) from error
        if "[MIL FileWriter]" in str(error) or "filesystem error: cannot copy" in str(error):
            raise OSError("coremltools could not write the weights; is the disk full?") from error
        raise NetconvError(f"{failure}: {summarize(error)}") from error


def damage(cause: str) -> str:
    return f"the model is damaged: {cause}; copy or convert it again"


def os_error_cause(error: OSError) -> str:
    return os.strerror(error.errno).lower() if error.errno else summarize(error)


def summarize(error: BaseException) -> str:
    """Gives only the first line of an exception, since frameworks write pages."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__
