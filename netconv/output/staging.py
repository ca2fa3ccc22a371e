"""Puts an output in place whole or not at all, whatever happens to the process.

The output is built in a hidden folder beside its destination, which its process keeps locked. The lock
dies with the process, so any later run can tell an abandoned folder from one that is in use.
"""

import ctypes
import glob
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from netconv.errors import NetconvError, os_error_cause
from netconv.output.replacing import refuse_folder

_PREFIX = ".netconv-staging-"
_ABANDONED_AFTER_SECONDS = 24 * 3600  # This counts only where folders cannot be locked.
_PREVIOUS, _HANDOVER = "previous", "handover.json"
# From the C headers: paths count from the working folder, and the flags for a swap on Linux and on macOS.
_AT_FDCWD, _RENAME_EXCHANGE, _RENAME_SWAP = -100, 2, 2


@dataclass(frozen=True)
class Staging:
    path: Path  # The caller writes here.
    output: Path

    def commit(self, second_file: Path | None = None) -> int:
        """Replaces the output with what was written, and returns its size in bytes."""
        if self.path.is_file():
            refuse_folder(self.output)
        entries = [self.path, *self.path.rglob("*"), *filter(None, [second_file])]
        # Libraries make private files. A folder made by plain mkdir shows what the umask allows.
        allowed = self.path.parent.stat().st_mode
        for entry in entries:
            entry.chmod(allowed & (0o2777 if entry.is_dir() else 0o666))
        size = sum(entry.stat().st_size for entry in entries if entry.is_file())
        os.utime(self.path)  # `make` looks at the folder's own timestamp, not at its files.

        if second_file:
            second_file.replace(self.output.with_name(second_file.name))
        self._replace_output()
        # An earlier model of over 2 GiB may have left its file of weights.
        for weights in self.output.parent.glob(f"{glob.escape(self.output.name)}.{'[0-9a-f]' * 8}.data"):
            if self.output.is_file() and not (second_file and weights.name == second_file.name):
                weights.unlink(missing_ok=True)
        return size

    def keep_added(self, own: Collection[str]) -> None:
        """Arranges that the user's files, which are all but `own`, move into the new folder after the swap.

        It only writes a note, so that the next run can move them if this one is killed."""
        note = self.path.parent.with_name("note")
        note.write_text(json.dumps([self.output.name, sorted(own)]))
        note.replace(note.with_name(_HANDOVER))

    def _replace_output(self) -> None:
        try:
            self.path.replace(self.output)
        except OSError:
            if not self.output.exists() or not self.path.is_dir():
                raise
            if not _exchange(self.path, self.output):
                # If the process dies between the two renames, the next run restores the old output.
                aside = self.path.parent.with_name(_PREVIOUS)
                aside.mkdir()
                self.output.rename(aside / self.output.name)
                self.path.rename(self.output)


@contextmanager
def staged(output: Path, suffix: str) -> Iterator[Staging]:
    """Fails at once if the destination cannot be written. Libraries insist on the usual `suffix`."""
    real = Path(os.path.realpath(output))  # A link stays, and points to the new output.
    with naming_output(output), ExitStack() as stack:
        if real.parent.is_file():
            raise OSError(f"{output.parent} is a file, not a folder")
        with suppress(FileNotFoundError):
            real.stat()  # This finds a name that is too long, and links that lead in a circle.
        real.parent.mkdir(parents=True, exist_ok=True)
        clear_abandoned(real.parent)
        (new := _own_folder(real.parent, stack) / "new").mkdir()
        yield Staging(new / (f"unfinished{suffix}" if suffix else real.name), real)


@contextmanager
def naming_output(output: Path) -> Iterator[None]:
    """Makes a failed write name the output. A model inside an unfinished kit is named by its final path."""
    try:
        yield
    except OSError as error:
        final = re.sub(rf"{re.escape(_PREFIX)}\w+[/\\]new[/\\]", "", str(output))
        raise NetconvError(f"cannot be written: {os_error_cause(error)}", Path(final)) from error


def added_entries(folder: Path, own: Collection[str], under: str = "") -> Iterator[str]:
    """Lists the entries that are not in `own`. A subfolder without any own file counts as one entry."""
    for entry in sorted((folder / under).iterdir()):
        name, is_folder = under + entry.name, entry.is_dir() and not entry.is_symlink()
        if is_folder and any(file.startswith(f"{name}/") for file in own):
            yield from added_entries(folder, own, f"{name}/")
        elif name not in own and entry.name != ".DS_Store":
            yield name


def clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), ExitStack() as stack:
            is_locked = _lock(folder, stack, wait=False)
            if is_locked or time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                _discard(folder)


def _own_folder(parent: Path, stack: ExitStack) -> Path:
    while True:  # Until it is locked, another run may take the new folder for an abandoned one.
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            _lock(folder, stack, wait=True)
        if folder.exists():
            stack.callback(_discard, folder)
            return folder


def _discard(folder: Path) -> None:
    for previous in folder.glob(f"{_PREVIOUS}/*"):
        if not (folder.parent / previous.name).exists():
            previous.rename(folder.parent / previous.name)
    if (folder / _HANDOVER).exists():
        _hand_over(folder)  # If this fails, the folder stays, with the user's files.
    shutil.rmtree(folder, ignore_errors=True)


def _hand_over(folder: Path) -> None:
    """Does what `keep_added` asked for. Before the swap, it finds only the new files, and so moves none."""
    name, own = json.loads((folder / _HANDOVER).read_text())
    for old in filter(Path.is_dir, [*folder.glob("new/*"), *folder.glob(f"{_PREVIOUS}/*")]):
        for added in added_entries(old, own):
            if os.path.lexists(target := folder.parent / name / added):
                raise OSError(f"{added} was made anew meanwhile; the earlier one is in {old}")
            target.parent.mkdir(parents=True, exist_ok=True)
            (old / added).rename(target)


def _lock(folder: Path, stack: ExitStack, wait: bool) -> bool:
    """Says whether this system could lock the folder. Raises BlockingIOError if another run has the lock."""
    if sys.platform == "win32":
        return False
    import fcntl

    stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise
    except OSError:  # Some network file systems have no locks.
        return False
    return True


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two paths in one step, where the system can: no rename replaces a folder that has content."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):  # Linux
        return not libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    # macOS
    return hasattr(libc, "renamex_np") and not libc.renamex_np(bytes(first), bytes(second), _RENAME_SWAP)
