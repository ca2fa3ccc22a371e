"""Writes one file safely, such as a table, a plot or a script."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from netconv.output.replacing import refuse_folder, require_replaceable
from netconv.output.staging import staged
from netconv.support.digest import file_sha256

# A stamp fills the digits of a file's time below 10 ms, in the steps of 100 ns that Windows can store.
_STAMP_SPAN_NS, _STAMP_STEP_NS = 10_000_000, 100


def has_stamp(path: Path) -> bool:
    """Whether the file is as `writing_file` left it.

    A CSV has no place for a checksum, so the last digits of the file's modification time hold one. Saving
    the file changes them. So does a copy or a file system with coarse times, and such a file is kept too.
    """
    return path.stat().st_mtime_ns % _STAMP_SPAN_NS == _stamp_of(path)


@contextmanager
def writing_file(
    output: Path,
    inputs: Sequence[Path | None],
    force: bool,
    is_unchanged: Callable[[Path], bool] = has_stamp,
) -> Iterator[Path]:
    """Gives a path to write to. That file takes the output's place when the block ends without an error.

    It never replaces a folder or an input. Without `force`, it replaces only an unchanged earlier output.
    """

    def why_keep(path: Path) -> str | None:
        return None if is_unchanged(path) else "is a file that netconv did not write, or that was saved since"

    refuse_folder(output)
    require_replaceable(output, why_keep, inputs, force)
    with staged(output, output.suffix) as staging:
        yield staging.path
        refuse_folder(output)  # The checks run again, since minutes may have passed.
        require_replaceable(output, why_keep, inputs, force)
        stamp = _stamp_of(staging.path)
        staging.commit()
        now = output.stat().st_mtime_ns
        os.utime(output, ns=(now, now - (now - stamp) % _STAMP_SPAN_NS))


def _stamp_of(path: Path) -> int:
    return int(file_sha256(path), 16) * _STAMP_STEP_NS % _STAMP_SPAN_NS
