"""Makes up for standard streams that the process was started without, as by `2>&-`."""

import os
import sys


def open_closed_streams() -> None:
    """Otherwise the next file that is opened takes the free number, and a library's log lands in it."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        try:
            os.fstat(number)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)  # It gets the lowest free number.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115


def reserve_standard_output() -> None:
    """Keeps standard output for `sys.stdout`, and sends what native code prints there to standard error.

    Core ML prints from its own threads and at exit too, so this lasts as long as the process.
    """
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding)
    os.dup2(2, 1)
