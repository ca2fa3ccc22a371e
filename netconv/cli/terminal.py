"""Everything that reaches the user: results, warnings, errors and the progress bar."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from netconv.errors import NetconvError, NetconvWarning, os_error_cause, summarize

if TYPE_CHECKING:
    from netconv.verification.report import Report

_bar: Any = None


def printable(text: str) -> str:
    """Escapes control characters, since names and licences come from untrusted files."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(*lines: str) -> None:
    with _bar_cleared():
        click.echo("\n".join(map(printable, lines)))


def say_json(record: object) -> None:
    with _bar_cleared():
        click.echo(json.dumps(record, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(*(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def warning(message: str) -> None:
    _complain("warning", "yellow", message)


def error(message: str) -> None:
    _complain("error", "red", message)


def _complain(label: str, color: str, message: str) -> None:
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", fg=color, bold=True)
    with _bar_cleared():
        click.echo(f"{prefix} {printable(message)}", err=True)


def explain(failure: Exception, subject: object = None) -> str:
    if isinstance(failure, NetconvError):
        return str(failure)
    where = f"{subject}: " if subject else ""
    if isinstance(failure, OSError):
        return f"{where}{os_error_cause(failure)}"
    return f"{where}unexpected {type(failure).__name__}: {summarize(failure)} (--debug shows the traceback)"


def some(names: Sequence[str], shown: int = 4) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if names[shown:] else "")


def top_move_changes(report: "Report") -> str:
    return f"the top move changes in {1 - report.top_move_agreement:.1%} of {report.positions:,} positions"


def format_size(size: int) -> str:
    for unit, bytes_in_unit in (("GB", 1e9), ("MB", 1e6)):
        if size >= bytes_in_unit:
            return f"{size / bytes_in_unit:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"


@contextmanager
def warnings_to(receiver: Callable[[str], None]) -> Iterator[None]:
    """Passes on netconv's own warnings as they arise, and drops the others."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("always", NetconvWarning)
        warnings.showwarning = lambda message, *_, **__: receiver(str(message))
        yield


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
def _bar_cleared() -> Iterator[None]:
    if _bar is None:
        yield
        return
    with _bar.get_lock():
        _bar.clear()
        yield
        _bar.refresh()
