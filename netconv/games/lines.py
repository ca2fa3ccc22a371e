"""Reads the lines of a text file, which may be compressed, in a zip archive, or standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from netconv.errors import NetconvError, explained
from netconv.games.notation import NumberedLines
from netconv.support.signatures import EMPTY_ZIP, GZIP, ZIP

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = Path("-")
_LONGEST_LINE = 2**24

_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {  # The keys match a file's first bytes.
    rb"BZh[1-9]": bz2.BZ2Decompressor,
    rb"\xfd7zXZ": lzma.LZMADecompressor,
    # A zstd file begins with a frame of data or a skippable one. The window is that of `zstd --long=31`.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(
        zstd.ZstdDecompressor, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_PACKAGING = re.compile(
    r"(^|/)(__MACOSX/|\.[^/.]|(read.?me|licen[cs]e|copying)(\.(?!pgn|epd|fen)\w+)?$)|/$", re.IGNORECASE
)

# Bytes that are not UTF-8 are read as Windows-1252, in which ChessBase and Excel write names.
_WINDOWS_1252 = "netconv-windows-1252"
codecs.register_error(
    _WINDOWS_1252,
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[union-attr]
)


def texts_in(
    path: Path, on_warning: Callable[[str], None], on_progress: Callable[[float], None]
) -> Iterator[tuple[str, NumberedLines]]:
    """Gives the name and lines of each file in a zip archive. Any other file is one text, without a name."""
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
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
        if not size:  # A zip archive has its index at the end, so a pipe must be stored first.
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        if not zipfile.is_zipfile(file):
            raise NetconvError("the zip archive ends early; download it again")
        with explained("the zip archive is damaged"):
            archive = stack.enter_context(zipfile.ZipFile(file))
        for member in _chess_files(archive, on_warning):
            yield member.filename, lines(partial(archive.open, member))


def _chess_files(archive: zipfile.ZipFile, on_warning: Callable[[str], None]) -> list[zipfile.ZipInfo]:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise NetconvError("a workbook or a document, not a text file; save it as CSV or as plain text")
    members = [x for x in archive.infolist() if not _PACKAGING.search(x.filename)]

    def ending_in(*suffixes: str) -> list[zipfile.ZipInfo]:
        return [x for x in members if set(suffixes) & set(PurePosixPath(x.filename.lower()).suffixes)]

    chosen = ending_in(".pgn", ".epd", ".fen") or ending_in(".csv", ".tsv", ".txt") or members
    if others := sorted(x.filename for x in set(members) - set(chosen)):
        on_warning(f"passing over {', '.join(map(repr, others[:5]))}{' and more' * bool(others[5:])}")
    if not chosen:
        raise NetconvError("the file holds no positions")
    if any(x.flag_bits & 1 for x in chosen):
        raise NetconvError("the zip archive needs a password; unpack it first")
    return chosen


class _Streams(io.RawIOBase):
    """Unpacks every stream of a file. `lzma.open` and `bz2.open` stop silently at one they cannot read."""

    def __init__(self, file: Any, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new_decompressor, self._stream = file, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):  # Zeros may pad a stream.
                    if not (packed := self._file.read1()):
                        return 0
                self._stream = self._new_decompressor()
            elif self._stream.needs_input and not (packed := self._file.read1()):
                raise EOFError
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _unpacked(file: Any) -> Any:
    for start, decompressor in _DECOMPRESSORS.items():
        if re.match(start, file.peek(8)):
            return io.BufferedReader(_Streams(file, decompressor))
    return gzip.open(file) if file.peek(8).startswith(GZIP) else file


def _numbered_lines(file: Any) -> NumberedLines:
    number = 0
    try:
        stream = _unpacked(file)
        is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8", _WINDOWS_1252) as text:
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
                if len(line) == _LONGEST_LINE and "\0" not in line:
                    raise NetconvError(f"line {number}: longer than the limit of {len(line):,} characters")
                if "\0" in line:
                    raise NetconvError(_why_not_text(line, number))
                yield number, line.replace("\ufeff", "")  # Joined files have a BOM in the middle too.
    except EOFError as error:
        place = f", after line {number}" if number else ", and cannot be unpacked"
        raise NetconvError(f"the file ends early{place}; download it again") from error


def _why_not_text(line: str, number: int) -> str:
    if re.match(r"[\t -~]{8}[^\0]*\0(?!\0)", line):
        return f"line {number}: has a NUL character; take it out, and end lines with line breaks alone"
    if number > 1 and line.endswith("\0" * 8):
        return f"the file ends early: from line {number} on it holds only NUL bytes; download it again"
    place = f"line {number}: " if number > 1 else ""
    return f"{place}not a text file (it has NUL bytes); unpack it, or save it as UTF-8"
