"""Reads the zip archive that `torch.save` writes. Its members stay on disk, and are read a part at a time."""

import io
import os
import re
import threading
import weakref
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from isal import isal_zlib

from netconv.errors import NetconvError, about, explained
from netconv.model.tensor import Array
from netconv.support.signatures import ZIP

MAX_UNPACKED_BYTES = 2**31

_PICKLE = re.compile(r"[^/]+/data\.pkl")
_FIRST_MEMBER = re.compile(rb"(?s).{30}[^/\0]+/data\.pkl")  # A member's name follows a header of 30 bytes.
# The older container is a row of pickles, and the first holds this number.
_OLDER_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_PIECE_BYTES = 2**22


def is_from_pytorch(path: Path) -> bool:
    """Whether PyTorch wrote this file, even if it is cut off or in the older container."""
    with path.open("rb") as file:
        head = file.read(1024)
        if not head.startswith(ZIP):
            return _is_older_container(head)
        if _FIRST_MEMBER.match(head):
            return True
        return any(map(_PICKLE.fullmatch, zipfile.ZipFile(file).namelist()))


def _is_older_container(head: bytes) -> bool:
    return head.startswith(b"\x80") and _OLDER_MAGIC in head[:32]


def damaged(cause: str) -> NetconvError:
    return NetconvError(f"the checkpoint is damaged: {cause}; download it again")


class Archive:
    """Keeps the file open while a tensor may need it. Names are those inside the zip's one folder."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("rb")
        weakref.finalize(self, self._file.close)
        self._stamp = self._current_stamp()
        self._lock = threading.Lock()
        self._places: dict[str, tuple[IO[bytes], int]] = {}
        self._unpacked_bytes = 0
        if _is_older_container(self._file.read(32)):
            raise NetconvError(
                "a checkpoint in the container of PyTorch before 1.6, which netconv does not read; "
                "load it in a newer PyTorch and save it again"
            )
        with explained("the checkpoint is damaged"):
            if not zipfile.is_zipfile(self._file):
                raise NetconvError("the checkpoint is truncated: its archive ends early; download it again")
            self._zip = zipfile.ZipFile(self._file)
        pickles = list(filter(_PICKLE.fullmatch, self._zip.namelist()))
        if len(pickles) != 1:
            raise damaged(f"it has {len(pickles)} files named data.pkl, and not one")
        folder = pickles[0].removesuffix("data.pkl")
        self._members = {x.filename.removeprefix(folder): x for x in self._zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def size(self, name: str) -> int:
        if name not in self:
            raise damaged(f"{name[:80]!r} is missing")
        return self._members[name].file_size

    def read(self, name: str, start: int, count: int) -> Array:
        """Reads `count` bytes of a member. The first reading of each checks its checksum."""
        with about(self._path), self._lock:
            if self._current_stamp() != self._stamp:
                raise NetconvError("the file has changed since it was read; read it again")
            if name not in self._places:
                self._places[name] = self._find(self._members[name])
            stream, offset = self._places[name]
            stream.seek(offset + start)
            data = np.empty(count, np.uint8)
            if stream.readinto(data) != count:  # type: ignore[attr-defined]
                raise damaged(f"{name[:80]!r} ends early")
            return data

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def _find(self, member: zipfile.ZipInfo) -> tuple[IO[bytes], int]:
        """Gives a stream with the member's bytes, and where they begin in it."""
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NetconvError("the checkpoint is compressed by a method that PyTorch does not read either")
        file_size, outside = self._stamp[0], damaged(f"{member.filename[:80]!r} is not where the index says")
        if not 0 <= member.header_offset < file_size:
            raise outside
        with explained("the checkpoint is damaged"), self._zip.open(member) as stream:
            # PyTorch compresses nothing, but it reads a checkpoint that a zip tool has deflated.
            if member.compress_type == zipfile.ZIP_DEFLATED:
                self._unpacked_bytes += member.file_size
                if self._unpacked_bytes > MAX_UNPACKED_BYTES:
                    raise NetconvError("unpacks to more than 2 GiB, the most that a net can have")
                return io.BytesIO(stream.read(member.file_size)), 0
        # zipfile has read the member's header, but its stream cannot seek quickly, so this reads the file.
        start, checksum = self._file.tell(), 0
        if start + member.file_size > file_size:
            raise outside
        for done in range(0, member.file_size, _PIECE_BYTES):
            checksum = isal_zlib.crc32(self._file.read(min(_PIECE_BYTES, member.file_size - done)), checksum)
        if member.CRC not in (checksum, 0):  # PyTorch can be told to write no checksums.
            raise damaged(f"the checksum of {member.filename[:80]!r} is wrong")
        return self._file, start
