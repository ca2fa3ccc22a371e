"""The record of what netconv wrote into a Swift package, which tells a rerun whether it may replace it."""

import json
from collections.abc import Iterator
from pathlib import Path

from netconv.errors import NetconvError, about
from netconv.lc0.reader import file_sha256
from netconv.version import VERSION

_MANIFEST = "netconv.json"
_BUILD_PRODUCTS = {".build", ".index-build", ".swiftpm", "DerivedData", "Package.resolved"}


def digests(folder: Path) -> dict[str, str]:
    """Each file's SHA-256 by its path in the folder. An empty folder or a link has none."""
    return {
        path.relative_to(folder).as_posix(): file_sha256(path)
        if path.is_file() and not path.is_symlink()
        else ""
        for entry in sorted(folder.iterdir())
        if entry.name not in (*_BUILD_PRODUCTS, _MANIFEST)
        for path in _leaves(entry)
    }


def write_manifest(folder: Path) -> None:
    (folder / _MANIFEST).write_text(
        json.dumps({"version": VERSION, "files": digests(folder)}, indent=2) + "\n"
    )


def require_untouched(folder: Path) -> None:
    """Raises unless replacing the folder would lose nothing of the user's."""
    with about(folder):
        if not folder.exists():
            return
        if not folder.is_dir():
            raise NetconvError("is not a folder; netconv will not replace it")
        if Path.cwd().is_relative_to(folder.resolve()):
            raise NetconvError("is the working folder or holds it, and cannot be replaced from inside")
        if not {entry.name for entry in folder.iterdir()} - {".DS_Store"}:
            return
        try:
            written = dict(json.loads((folder / _MANIFEST).read_bytes())["files"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise NetconvError(
                "is no Swift package that netconv wrote; netconv will not replace it"
            ) from None
        emptied = {parent.as_posix() for name in written for parent in Path(name).parents}
        for name, digest in digests(folder).items():
            if digest != written.get(name) and (digest or name not in emptied):
                what = f"{name} was {'changed' if name in written else 'added'}"
                raise NetconvError(f"{what} since netconv wrote it; move that away, or name another folder")


def _leaves(path: Path) -> Iterator[Path]:
    if path.name == ".DS_Store":
        return
    children = sorted(path.iterdir()) if path.is_dir() and not path.is_symlink() else []
    if not children:
        yield path
    for child in children:
        yield from _leaves(child)
