"""The lines of a text file, which may be compressed, or be standard input."""

import codecs
import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from xopen import xopen

from netconv.chess.notation import NumberedLines
from netconv.errors import NetconvError, explained
from netconv.support import progress

STANDARD_INPUT = Path("-")
_LONGEST_LINE = 2**26


def numbered_lines(path: Path) -> NumberedLines:
    with (
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file,
        explained("cannot be unpacked"),
    ):
        size = path.stat().st_size if path != STANDARD_INPUT and file.seekable() else 0
        unpacked: Any = xopen(file, "rb", threads=0)
        stream = io.BufferedReader(unpacked)
        # Chess itself is ASCII, so names and comments in any other encoding can safely be garbled.
        is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8", errors="replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise NetconvError("not a text file; unpack it, or save it as UTF-8")
                if size:
                    progress.report("positions", file.tell() / size)
                yield (
                    number,
                    line.replace("\ufeff", ""),
                )  # files that were joined have a BOM in the middle too
