"""The progress bar, on standard error."""

import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from netconv.cli.printable import printable

_bar: Any = None


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[Callable[[str, float], None]]:
    """Gives a function that shows a label and a fraction, on a terminal only."""
    global _bar
    if not enabled or not sys.stderr.isatty():
        yield lambda label, fraction: None
        return
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a signal would leak

    def show(label: str, fraction: float) -> None:
        bar.bar_format = (
            "{desc} {percentage:3.0f}% |{bar:20}| {elapsed}" if fraction else "{desc} ... {elapsed}"
        )
        is_new = printable(label) != bar.desc
        bar.desc = printable(label)
        if not bar.update(fraction - bar.n) and is_new:
            bar.refresh()

    width = _columns() - 1
    # On a descriptor of its own, because standard error is closed off while a framework works.
    with (
        os.fdopen(os.dup(sys.stderr.fileno()), "w", errors="replace") as stream,
        tqdm(
            total=1, file=stream, leave=False, ncols=width, nrows=24, miniters=0, bar_format="{desc}"
        ) as bar,
    ):
        _bar, finished = bar, threading.Event()

        def keep_the_clock_running() -> None:
            while not finished.wait(0.5):
                bar.refresh()

        clock = threading.Thread(target=keep_the_clock_running, daemon=True)
        clock.start()
        try:
            yield show
        finally:
            finished.set()
            clock.join()
            _bar = None


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:  # on Windows, NUL passes for a terminal
        return 80


@contextmanager
def bar_cleared(for_result: bool = False) -> Iterator[None]:
    if _bar is None:
        yield
        return
    with _bar.get_lock():
        if for_result and not _bar.disable and _results_are_piped():
            _bar.close()  # for good, since the pipe's reader may print to the terminal at any time
        _bar.clear()
        yield
        _bar.refresh()


def _results_are_piped() -> bool:
    mode = os.fstat(sys.stdout.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
