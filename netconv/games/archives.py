"""The games and positions in a zip archive, also in one whose download was cut off."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from netconv.errors import NetconvError, explained
from netconv.support.signatures import ZIP

Member = tuple[str, Callable[[], Any]]  # a name, and what opens the file

_CHESS_SUFFIXES = {".pgn", ".epd", ".fen"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_PACKAGING = re.compile(
    r"(^|/)(__MACOSX/|\.[^/.]|(read.?me|licen[cs]e|copying)(\.(?!pgn|epd|fen)\w+)?$)|/$", re.IGNORECASE
)
# Before each file: its method, its packed size, and the lengths of its name and of other fields.
_HEADER = struct.Struct("<8xH8xI4xHH")
_MOST_RECOVERED_BYTES = 2**29  # since they are held in memory


def members_of(file: IO[bytes], on_warning: Callable[[str], None]) -> Iterator[Member]:
    if not zipfile.is_zipfile(file):  # the index, which is at the end, is missing
        file.seek(0)
        yield from _chosen(list(_recovered(file.read(_MOST_RECOVERED_BYTES))), on_warning)
        raise NetconvError("the zip archive ends early; download it again")
    with explained("the zip archive is damaged"):
        archive = zipfile.ZipFile(file)
    with archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise NetconvError("a workbook or a document, not a text file; save it as CSV or as plain text")
        yield from _chosen([(x.filename, partial(_open, archive, x)) for x in archive.infolist()], on_warning)


def _chosen(members: list[Member], on_warning: Callable[[str], None]) -> list[Member]:
    members = [x for x in members if not _PACKAGING.search(x[0])]

    def ending_in(suffixes: set[str]) -> list[Member]:
        return [x for x in members if suffixes & set(PurePosixPath(x[0].lower()).suffixes)]

    chosen = ending_in(_CHESS_SUFFIXES) or ending_in(_TEXT_SUFFIXES) or members
    if others := sorted(dict(members).keys() - dict(chosen).keys()):
        on_warning(f"passing over {', '.join(map(repr, others[:5]))}{' and more' * bool(others[5:])}")
    return chosen


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.flag_bits & 1:
        raise NetconvError("needs a password; unpack it first")
    return archive.open(member)


def _recovered(data: bytes) -> Iterator[Member]:
    """Finds the files by the header before each, which `zipfile` cannot do."""
    room = _MOST_RECOVERED_BYTES
    while data.startswith(ZIP) and len(data) >= _HEADER.size and room > 0:
        method, size, name_length, others_length = _HEADER.unpack_from(data)
        name = data[_HEADER.size :][:name_length].decode(errors="replace")
        data = data[_HEADER.size + name_length + others_length :]
        if method == zipfile.ZIP_STORED:
            content, is_whole, data = data[:size], len(data) >= size, data[size:]
        else:
            unpacker = zlib.decompressobj(-zlib.MAX_WBITS)
            try:
                content = unpacker.decompress(data, room)
            except zlib.error:
                return
            is_whole, data = unpacker.eof, unpacker.unused_data
        yield name, partial(io.BufferedReader, (io.BytesIO if is_whole else _CutOff)(content))
        room -= len(content)
        data = data[max(data.find(ZIP, 0, 32), 0) :]  # a file's sizes may stand after it


class _CutOff(io.BytesIO):
    """Fails at its end, as unpackers do, so that half a game is not taken for a whole one."""

    def readinto(self, buffer: Any) -> int:
        if count := super().readinto(buffer):
            return count
        raise EOFError
