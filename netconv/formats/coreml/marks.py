"""Tells a package that netconv wrote from one that another tool wrote or saved again."""

import re
import uuid
from pathlib import Path

_SPEC = "com.apple.CoreML/model.mlmodel"
FILES = frozenset({"Manifest.json", f"Data/{_SPEC}", "Data/com.apple.CoreML/weights/weight.bin"})
_INITIAL_OF_A_KEY = re.compile(rb"\xa2\x06..?\x0a.netconv\.(.)", re.DOTALL)  # of `userDefined`


def is_own_package(path: Path) -> bool:
    """netconv stores its metadata sorted, up or down. A save in coremltools keeps it, but in no order."""
    spec, manifest = path / "Data" / _SPEC, path / "Manifest.json"
    if spec.is_file() and spec.stat().st_size:
        initials = _INITIAL_OF_A_KEY.findall(spec.read_bytes())
        return bool(initials) and sorted(initials) in (initials, initials[::-1])
    # Damaged. Other tools give the specification a random identifier.
    return manifest.is_file() and str(uuid.uuid5(uuid.NAMESPACE_URL, _SPEC)).encode() in manifest.read_bytes()
