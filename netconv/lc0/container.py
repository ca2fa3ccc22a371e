"""Finds the net in a file by content: bare, or inside any mix of gzip and zip."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from netconv.errors import NetconvError
from netconv.lc0.limits import MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_MEMBERS, MAX_UNPACKED_BYTES
from netconv.lc0.schema import SIGNATURE
from netconv.support import progress
from netconv.support.signatures import EMPTY_ZIP, GZIP, LFS_POINTER, ONNX_START, ZIP

TEXT_NET = re.compile(rb"\d[ \t]*\r?\n")
TOO_LARGE = "unpacks to more than 2 GiB, the most that a net can have"
_HEAD_BYTES = 512
_KERAS_PARTS = {"config.json", "metadata.json", "model.weights.h5"}
_DAMAGE: tuple[Any, ...] = (
    igzip.BadGzipFile,
    zipfile.BadZipFile,
    isal_zlib.error,
    zlib.error,
    lzma.LZMAError,
)

_CHECKPOINT = (
    "a training checkpoint of TensorFlow, not a net; "
    "use the .pb.gz that the trainer saves beside it, or make one with its model_to_net.py"
)
_CHECKPOINT_PART = re.compile(r".+\.(index|meta|data-\d+-of-\d+)")

_LOOKALIKES = {
    rb"model_checkpoint_path:": _CHECKPOINT,
    # A record begins with its version, from 3 on, in four bytes.
    rb"[\x03-\x07]\0\0\0": "a chunk of Lc0's training data, which holds games, not a net",
    rb"training[^\0]*\0.*ustar": "an archive of Lc0's training data, not a net",
    rb"\s*$": "the file is empty; download it again",
    LFS_POINTER: "a Git LFS pointer, not a net or a model; run `git lfs pull` to get the file",
    rb"(\xef\xbb\xbf)?\s*<": "an HTML page, not a net; the download probably failed",
    ONNX_START.pattern: "an ONNX or TensorFlow model, not an Lc0 net",
    rb"\x89HDF": "an HDF5 file, not an Lc0 net; save a TensorFlow model as .keras or as a SavedModel",
    rb"\x0a.{1,5}\x0a|.{4}TFL3": "a TensorFlow file, not an Lc0 net",
    rb"BZh|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!|.{257}ustar": "an archive other than gzip or zip; "
    "unpack it first",
}


class NotANet(NetconvError):
    """The content is something else, as opposed to a net that is damaged."""


@contextmanager
def open_net(path: Path) -> Iterator[io.BufferedReader]:
    """Gives the unpacked bytes of the net, as a stream that starts like a protobuf net or a text net."""
    refuse_checkpoint(path)
    if path.is_dir():
        raise NotANet("a folder, not a net; name the net's file")
    if path.exists() and not path.is_file():
        raise NotANet("a pipe or a device, not a file; save the net first")
    with _opened(path) as unpacker:
        try:
            stream = unpacker.unpack(unpacker.file, depth=0)
        except NotANet:
            if _CHECKPOINT_PART.fullmatch(path.name):  # bare numbers, which only their name explains
                raise NotANet(_CHECKPOINT) from None
            raise
        yield stream


def refuse_checkpoint(path: Path) -> None:
    """TensorFlow names a checkpoint by its folder, or by what the names of its files begin with."""
    if (path / "checkpoint").is_file() or (not path.exists() and Path(f"{path}.index").is_file()):
        raise NotANet(_CHECKPOINT)


def read_gzipped(path: Path) -> bytes:
    """Reads all that a gzip file holds, within the same limit as a net."""
    with _opened(path) as unpacker:
        return unpacker.hold(unpacker.metered(igzip.IGzipFile(fileobj=unpacker.file, mode="rb"))).getvalue()


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP)) == GZIP


@contextmanager
def _opened(path: Path) -> Iterator["_Unpacker"]:
    """Closes the file and its archives afterwards, and names their damage wherever the reading meets it."""
    try:
        with ExitStack() as stack:
            yield _Unpacker(stack, path)
    except EOFError as error:
        raise NetconvError("the file is truncated: its archive ends early; download it again") from error
    except _DAMAGE as error:
        raise NetconvError(f"the archive is damaged ({error}); download it again") from error


class _Unpacker:
    def __init__(self, stack: ExitStack, path: Path) -> None:
        self.stack, self.file, self.size = stack, stack.enter_context(path.open("rb")), path.stat().st_size
        self.members_seen = 0
        self.bytes_held = 0

    def unpack(self, stream: io.BufferedReader, depth: int) -> io.BufferedReader:
        head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        if head.startswith(SIGNATURE) or TEXT_NET.match(head):
            return stream
        if not head.startswith((GZIP, ZIP, EMPTY_ZIP)):
            causes = (cause for start, cause in _LOOKALIKES.items() if re.match(start, head, re.DOTALL))
            raise NotANet(next(causes, "not an Lc0 net: it does not begin with Lc0's magic number"))
        if depth == MAX_ARCHIVE_DEPTH:
            raise NetconvError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep, which is the limit")
        if head.startswith(GZIP):
            return self.unpack(self.metered(igzip.IGzipFile(fileobj=stream, mode="rb")), depth + 1)
        try:
            return self._only_net(zipfile.ZipFile(stream if depth == 0 else self.hold(stream)), depth)
        except (RuntimeError, ValueError) as error:  # encrypted, an exotic method, or a mangled index
            raise NetconvError(f"the zip archive cannot be read ({error}); unpack it first") from error

    def metered(self, unpacked: Any) -> io.BufferedReader:
        return io.BufferedReader(_Metered(self.stack.enter_context(unpacked), self))

    def hold(self, stream: IO[bytes]) -> io.BytesIO:
        """A zip's index is at its end, so a zip inside another archive has to be read whole."""
        held = io.BytesIO()
        while chunk := stream.read(2**20):
            self.bytes_held += held.write(chunk)
            if self.bytes_held > MAX_UNPACKED_BYTES:
                raise NetconvError(TOO_LARGE)
        return held

    def _only_net(self, archive: zipfile.ZipFile, depth: int) -> io.BufferedReader:
        self.members_seen += len(archive.infolist())
        if self.members_seen > MAX_ARCHIVE_MEMBERS:
            raise NetconvError(f"the zip archive has more than {MAX_ARCHIVE_MEMBERS} files, the limit")
        if any(name.endswith("/data.pkl") for name in archive.namelist()):
            # Its file `version` would pass for a text net.
            raise NetconvError("a PyTorch checkpoint inside another archive; unpack it first")
        nets = []
        for member in archive.infolist():
            try:
                nets.append((member.filename, self.unpack(self.metered(archive.open(member)), depth + 1)))
            except NotANet:
                continue
        if not nets:
            raise NotANet(_describe_zip(set(archive.namelist())))
        if len(nets) > 1:
            names = ", ".join(name for name, _ in nets[:5]) + (", ..." if len(nets) > 5 else "")
            raise NetconvError(f"a zip archive with several nets ({names}); unpack it and name one")
        return nets[0][1]


def _describe_zip(names: set[str]) -> str:
    """Says what a zip archive is that holds no net."""
    if len(names & _KERAS_PARTS) > 1:
        if missing := _KERAS_PARTS - names - {"metadata.json"}:
            return f"a damaged Keras model: {missing.pop()} is missing"
        return "a Keras model, not an Lc0 net"
    if any(name.endswith((".onnx", ".mlmodel", "saved_model.pb")) for name in names):
        return "a zip archive with a model and no net in it; unpack it first"
    if any(name.endswith(".index") for name in names):
        return _CHECKPOINT
    return "a zip archive with no net in it"


class _Metered(io.RawIOBase):
    """Limits the unpacked size of each nested archive, and reports how far the file has been read."""

    def __init__(self, stream: io.BufferedIOBase, unpacker: _Unpacker) -> None:
        self.stream, self.unpacker = stream, unpacker
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(memoryview(buffer)[: 2**22])
        self.count += count
        if self.count > MAX_UNPACKED_BYTES:
            raise NetconvError(TOO_LARGE)
        progress.report("reading", self.unpacker.file.tell() / self.unpacker.size)
        return count
