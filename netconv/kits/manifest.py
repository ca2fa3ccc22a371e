"""The record of what netconv wrote into a kit. A rerun replaces those files, and keeps all others."""

import json
import os
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from netconv.catalog.locating import KIT_MANIFEST
from netconv.convert.replacing import describe_foreign
from netconv.errors import about
from netconv.output.replacing import is_placeholder, require_no_input, require_replaceable
from netconv.output.staging import Staging, added_entries
from netconv.support.digest import file_sha256
from netconv.version import VERSION

_MODEL = re.compile(r".*?\.(onnx|mlpackage)(?=/|$)")  # The paths of a model's files begin with this.
_IN_THE_WAY = "was not written by netconv, and the new kit needs its place"


def digests(folder: Path) -> dict[str, str]:
    """Gives each file's SHA-256 by its path in the folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in files}


def require_replaceable_kit(
    folder: Path, new_files: Collection[str], inputs: Sequence[Path | None], force: bool
) -> None:
    """Raises if the new kit would replace an input or a file that the user changed, or would drop a model."""
    why_keep = partial(_why_keep, new_files=new_files)
    require_replaceable(folder, why_keep, [] if folder.is_dir() else inputs, force)
    for name in _written(folder):
        require_no_input(folder / name, inputs)


def commit_kit(staging: Staging, folder: Path, inputs: Sequence[Path | None], force: bool) -> int:
    """Puts the new kit in place, with all that the user added to the old one. Returns its size in bytes."""
    files = digests(staging.path)
    (staging.path / KIT_MANIFEST).write_text(
        json.dumps({"version": VERSION, "files": files}, indent=2) + "\n"
    )
    require_replaceable_kit(folder, files, inputs, force)  # Minutes may have passed since the first check.
    old = {*_written(folder), KIT_MANIFEST}
    with about(folder):
        # The user may have put something where the new kit has a file or a folder.
        added = added_entries(folder, {*old, *files}) if folder.is_dir() else ()
        taken = {name for name in (*added, *files) if name not in old and (staging.path / name).exists()}
        for name in sorted(taken):
            if not _has_digest(folder / name, files.get(name)):
                require_replaceable(folder / name, lambda _: _IN_THE_WAY, inputs, force)
    staging.keep_added(old | taken)
    return staging.commit()


def _written(folder: Path) -> dict[str, str]:
    """Gives the manifest's digests, or none if the folder is not a kit."""
    try:
        return dict(json.loads((folder / KIT_MANIFEST).read_bytes())["files"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _why_keep(folder: Path, new_files: Collection[str]) -> str | None:
    if not folder.is_dir():
        return describe_foreign(folder)
    written = _written(folder)
    # Hidden entries alone, such as a new repository's `.git`, do not make it a folder of other work.
    if not written and not all(x.name.startswith(".") or is_placeholder(x) for x in folder.iterdir()):
        return "is not a kit that netconv wrote"
    for name, digest in written.items():
        path = folder / name
        if os.path.lexists(path) and not is_placeholder(path) and not _has_digest(path, digest):
            return f"{name} was changed since netconv wrote it"
    dropped = sorted(Path(x).stem for x in _models(written) - _models(new_files) if (folder / x).exists())
    if dropped:
        return f"would lose its model of {', '.join(dropped)}; give every net that is to stay"
    return None


def _models(files: Collection[str]) -> set[str]:
    return {found[0] for found in map(_MODEL.match, files) if found}


def _has_digest(path: Path, digest: str | None) -> bool:
    return path.is_file() and file_sha256(path) == digest
