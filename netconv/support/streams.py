"""Makes up for standard streams that the process was started without, as by `2>&-`."""

import os
import sys


def open_closed_streams() -> None:
    """Otherwise the next file that is opened takes the free number, and a library's log lands in it."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        try:
            os.fstat(number)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)  # it gets the lowest free number
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
