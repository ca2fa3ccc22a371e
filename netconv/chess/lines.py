"""The lines of a text file, which may be compressed, be in a zip archive, or be standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from netconv.chess.notation import NumberedLines
from netconv.errors import NetconvError, explained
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
_CHESS_SUFFIXES = {".pgn", ".epd", ".fen"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_PACKAGING = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|(read.?me|licen[cs]e|copying)[^/]*$)|/$", re.IGNORECASE)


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
        with explained("the zip archive ends early or is damaged; download it again"):
            archive = zipfile.ZipFile(file if size else io.BytesIO(file.read()))  # its index is at its end
        with archive:
            for member in _chess_files(archive, on_warning):
                yield member.filename, lines(partial(_open_member, archive, member))


def _chess_files(archive: zipfile.ZipFile, on_warning: Callable[[str], None]) -> list[zipfile.ZipInfo]:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise NetconvError("a workbook or a document, not a text file; save it as CSV or as plain text")
    members = [x for x in archive.infolist() if not _PACKAGING.search(x.filename)]

    def ending_in(suffixes: set[str]) -> list[zipfile.ZipInfo]:
        return [x for x in members if suffixes & set(PurePosixPath(x.filename.lower()).suffixes)]

    chosen = ending_in(_CHESS_SUFFIXES) or ending_in(_TEXT_SUFFIXES) or members
    if not chosen:
        raise NetconvError("a zip archive with no games or positions in it")
    if others := sorted({x.filename for x in members} - {x.filename for x in chosen}):
        on_warning(f"passing over {', '.join(map(repr, others[:5]))}{' and more' * bool(others[5:])}")
    return chosen


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.flag_bits & 1:
        raise NetconvError("needs a password; unpack it first")
    return archive.open(member)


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
        return f"line {number}: ends in a NUL character; end the lines with line breaks alone"
    if number > 1 and line.endswith("\0" * 8):
        return f"the file ends early: from line {number} on it holds only NUL bytes; download it again"
    place = f"line {number}: " if number > 1 else ""
    return f"{place}not a text file (it has NUL bytes or no line ends); unpack it, or save it as UTF-8"
