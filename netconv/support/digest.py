"""The checksums by which a model names its source and the games that it was tuned on."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        # The pieces are big, since this runs beside a reader and needs the GIL once for each.
        while piece := file.read(2**22):
            digest.update(piece)
    return digest.hexdigest()


def fingerprints(paths: Iterable[Path]) -> dict[Path, str]:
    """Gives short checksums. It leaves out unreadable files, and pipes, which can be read only once."""
    found = {}
    for path in paths:
        with suppress(OSError):
            if str(path) != "-" and path.is_file() and path.stat().st_size:
                found[path] = file_sha256(path)[:16]
    return found
