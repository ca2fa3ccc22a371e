"""Tells a TensorFlow model that netconv wrote from one that was saved again, perhaps after training."""

import hashlib
import json
import zipfile
from pathlib import Path

from netconv.errors import explained

KERAS_METADATA = "netconv.json"
SAVED_MODEL_METADATA = "assets.extra/netconv.json"
# Each save renews TensorFlow's own checksums, of the graph and of each weight. Damage does not.
_CHECKSUMS = ("fingerprint.pb", "variables/variables.index")
SAVED_MODEL_FILES = frozenset(
    {*_CHECKSUMS, SAVED_MODEL_METADATA, "saved_model.pb", "variables/variables.data-00000-of-00001"}
)


def zip_entries(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return []


def read_keras_metadata(path: Path) -> dict[str, str]:
    with explained("its metadata cannot be read"), zipfile.ZipFile(path) as archive:
        return dict(json.loads(archive.read(KERAS_METADATA)))


def saved_model_digests(folder: Path) -> dict[str, str]:
    """Hashes each file of checksums, and leaves out one that is missing or empty."""
    contents = {name: (folder / name).read_bytes() for name in _CHECKSUMS if (folder / name).is_file()}
    return {name: hashlib.sha256(data).hexdigest() for name, data in contents.items() if data}


def is_own_saved_model(folder: Path) -> bool:
    """Compares the files with the hashes in netconv's metadata, which a later save leaves in place."""
    metadata, digests = folder / SAVED_MODEL_METADATA, saved_model_digests(folder)
    try:
        return bool(digests.items() <= json.loads(metadata.read_bytes())["files"].items())
    except (FileNotFoundError, KeyError, ValueError, TypeError, AttributeError):
        return False
