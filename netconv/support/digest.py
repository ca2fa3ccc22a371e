"""The checksum by which netconv recognises a file."""

import hashlib
from pathlib import Path


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        # The pieces are big, since this runs beside a reader and needs the GIL once for each.
        while piece := file.read(2**22):
            digest.update(piece)
    return digest.hexdigest()
