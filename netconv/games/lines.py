"""The lines of a text file, which may be compressed, be in a zip archive, or be standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from netconv.errors import NetconvError, explained
from netconv.games.archives import members_of
from netconv.games.notation import NumberedLines
from netconv.support.signatures import EMPTY_ZIP, GZIP, ZIP

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = Path("-")
_LONGEST_LINE = 2**26

# By a file's first bytes. Each of these hands over all that comes before a cut, and only then fails.
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    GZIP: gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    # A frame of data, or a skippable one. The window is that of `zstd --long=31`.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}


def texts_in(
    path: Path, on_warning: Callable[[str], None], on_progress: Callable[[float], None]
) -> Iterator[tuple[str, NumberedLines]]:
    """The name and lines of each file in a zip archive. Any other file is one text, without a name."""
    file: Any
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        size = path.stat().st_size if path != STANDARD_INPUT and file.seekable() else 0
        file = file if hasattr(file, "peek") else io.BufferedReader(file)

        def lines(open_file: Callable[[], Any]) -> NumberedLines:
            with explained("cannot be unpacked"):
                for line in _numbered_lines(open_file()):
                    if size:
                        on_progress(file.tell() / size)
                    yield line

        if not file.peek(len(ZIP)).startswith((ZIP, EMPTY_ZIP)):
            yield "", lines(lambda: file)
            return
        for name, open_member in members_of(file if size else io.BytesIO(file.read()), on_warning):
            yield name, lines(open_member)


def _numbered_lines(file: Any) -> NumberedLines:
    unpack = next((x for start, x in _UNPACKERS.items() if re.match(start, file.peek(8))), None)
    number = 0
    try:
        stream = unpack(file) if unpack else file
        # Chess itself is ASCII, so names and comments in any other encoding can safely be garbled.
        is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8", errors="replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise NetconvError(_why_not_text(line, number))
                yield number, line.replace("\ufeff", "")  # joined files have a BOM in the middle too
    except EOFError as error:
        place = f", after line {number}" if number else ", and cannot be unpacked"
        raise NetconvError(f"the file ends early{place}; download it again") from error


def _why_not_text(line: str, number: int) -> str:
    if re.match(r"[^\0\ufffd]{8,}\0(?!\0)", line):
        return f"line {number}: has a NUL character; take it out, and end lines with line breaks alone"
    if number > 1 and line.endswith("\0" * 8):
        return f"the file ends early: from line {number} on it holds only NUL bytes; download it again"
    place = f"line {number}: " if number > 1 else ""
    return f"{place}not a text file (it has NUL bytes or no line ends); unpack it, or save it as UTF-8"
