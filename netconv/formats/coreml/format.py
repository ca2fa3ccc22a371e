"""Core ML packages, as the registry sees them."""

import re
import uuid
from pathlib import Path

from netconv.errors import damage
from netconv.formats.coreml.options import TrainerOptions
from netconv.formats.format import Format

# specificationVersion and the description, which begins with an input's name or with a list of functions
_MLMODEL_START = re.compile(
    rb"\x08[\x01-\x10]\x12[\x80-\xff]*[\x01-\x7f](\x0a[\x80-\xff]*[\x01-\x7f]\x0a|\xa2\x01)"
)
_MANIFEST, _CONTENTS = "Manifest.json", "Data/com.apple.CoreML"
_SPEC = "com.apple.CoreML/model.mlmodel"
_INITIAL_OF_A_KEY = re.compile(rb"\xa2\x06..?\x0a.netconv\.(.)", re.DOTALL)  # of `userDefined`


def _is_package(path: Path) -> bool:
    return (path / _MANIFEST).is_file() and (path / _CONTENTS).is_dir()


def _is_own(path: Path) -> bool:
    """netconv stores its metadata sorted, up or down. A save in coremltools keeps it, but in no order."""
    spec, manifest = path / "Data" / _SPEC, path / _MANIFEST
    if spec.is_file() and spec.stat().st_size:
        initials = _INITIAL_OF_A_KEY.findall(spec.read_bytes())
        return bool(initials) and sorted(initials) in (initials, initials[::-1])
    # The package is damaged. Other tools give the specification a random identifier.
    return manifest.is_file() and str(uuid.uuid5(uuid.NAMESPACE_URL, _SPEC)).encode() in manifest.read_bytes()


def _fragment(path: Path) -> str | None:
    if path.is_file():
        with path.open("rb") as file:
            if _MLMODEL_START.match(file.read(16)):
                return "a bare .mlmodel, which netconv does not read; name a whole .mlpackage"
    elif (path / "coremldata.bin").exists():
        return "a compiled Core ML model; name the .mlpackage that it was compiled from"
    elif (path / _CONTENTS).is_dir() and not (path / _MANIFEST).is_file():
        return damage(f"{_MANIFEST} is missing")
    elif (path / _MANIFEST).is_file() and not (path / _CONTENTS).is_dir():
        return damage(f"{_CONTENTS}, with its specification and weights, is missing")
    return None


COREML = Format(
    name="coreml",
    command="coreml",
    title="Core ML package",
    suffix=".mlpackage",
    help="""Convert to a Core ML package for Macs and iPhones.

    NET is an Lc0 net, a Maia-3, a .keras file or a SavedModel.""",
    examples="""netconv coreml maia-1100.pb.gz
        netconv coreml net.pb.gz --batch 1,8 --fixed-batches --compress auto
        netconv coreml nets/*.pb.gz -o build/ --jobs 2""",
    options=TrainerOptions,
    module="coreml.backend",
    libraries=("coremltools",),
    recognises=_is_package,
    is_own=_is_own,
    fragment=_fragment,
    folder_entries=frozenset({_MANIFEST, f"Data/{_SPEC}", f"{_CONTENTS}/weights/weight.bin"}),
    needs_suffix="Core ML",
)
