"""Everything that reaches the user: results, warnings and errors."""

import json
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from netconv.cli.progress_bar import bar_cleared
from netconv.cli.tables import table_lines
from netconv.errors import NetconvError, NetconvWarning, os_error_cause, summarize
from netconv.support.text import printable


def say(*lines: str) -> None:
    with bar_cleared(for_result=True):
        click.echo("\n".join(map(printable, lines)))


def say_json(record: object) -> None:
    with bar_cleared(for_result=True):
        click.echo(json.dumps(record, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    say(*(indent + line for line in table_lines(cells, width() - len(indent))))


def width() -> int:
    """Gives the columns that results may fill. A file or a pipe takes lines of any length."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def warning(message: str) -> None:
    _complain("warning", "yellow", message)


def error(message: str) -> None:
    _complain("error", "red", message)


def _complain(label: str, color: str, message: str) -> None:
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", fg=color, bold=True)
    with bar_cleared():
        click.echo(f"{prefix} {printable(message)}", err=True)


def explain(failure: Exception, subject: object = None) -> str:
    if isinstance(failure, NetconvError):
        return str(failure)
    where = f"{subject}: " if subject else ""
    if isinstance(failure, OSError):
        return f"{where}{os_error_cause(failure)}"
    return f"{where}unexpected {type(failure).__name__}: {summarize(failure)} (--debug shows the traceback)"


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
