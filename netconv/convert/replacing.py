"""Tells whether a file at a model's destination is one that netconv could make again."""

import filecmp
from collections.abc import Collection
from pathlib import Path

from netconv.formats.format import Format
from netconv.formats.registry import format_of
from netconv.maia3.archive import is_checkpoint
from netconv.output.replacing import is_placeholder
from netconv.output.staging import added_entries


def why_keep_model(path: Path, format: Format, new: Path | None = None) -> str | None:
    """Why a model of this format must not replace `path`, if so. `new` is that model, once it is written."""
    if path.is_dir() == bool(format.folder_entries) and format.is_own(path):
        added = _added_to_model(path, format.folder_entries) if path.is_dir() else None
        return added and f"{added} was added since netconv wrote it"
    if new and new.is_file() and path.is_file() and filecmp.cmp(new, path, shallow=False):
        return None
    return describe_foreign(path, format)


def describe_foreign(path: Path, wanted: Format | None = None) -> str:
    if is_checkpoint(path):
        return "is a PyTorch checkpoint"
    found = format_of(path)
    if found is None:
        return f"is a {'folder' if path.is_dir() else 'file'} that netconv does not know as its own"
    if found == wanted:
        kind = "an Lc0 net" if found.is_net else "a model"
        return f"is {kind} that netconv did not write, or that was changed since"
    return "is an Lc0 net, or holds one" if found.is_net else f"is a model of another kind ({found.title})"


def _added_to_model(folder: Path, own: Collection[str]) -> str | None:
    """Empty folders do not count, nor the empty hidden files that build tools leave as time stamps."""
    for name in added_entries(folder, own):
        path = folder / name
        if not (is_placeholder(path) and (path.is_dir() or path.name.startswith("."))):
            return name
    return None
