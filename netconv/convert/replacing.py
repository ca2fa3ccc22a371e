"""Tells whether a file at a model's destination is one that netconv could make again."""

import filecmp
from collections.abc import Collection
from pathlib import Path

from netconv.formats.format import Format
from netconv.formats.registry import format_of
from netconv.maia3.reader import is_checkpoint
from netconv.model.contract import Metadata
from netconv.output.replacing import is_placeholder
from netconv.output.staging import added_entries


def why_keep_model(path: Path, format: Format, new: Path | None = None) -> str | None:
    """Says why a model of this format must not replace `path`. `new` is that model, once it is written."""
    if new and new.is_file() and path.is_file() and filecmp.cmp(new, path, shallow=False):
        return None
    if path.is_dir() != bool(format.folder_entries) or not format.is_own(path):
        return describe_foreign(path, format)
    if path.is_dir() and (added := _added_to_model(path, format.folder_entries)):
        return f"{added} was added since netconv wrote it"
    return why_keep_trained(path, format, new) if new else None


def why_keep_trained(path: Path, format: Format, new: Path | None = None) -> str | None:
    """netconv cannot repeat a training, so only a conversion of the very same file may replace its result."""
    if not format.read_metadata:
        return None
    old = Metadata.from_entries(format.read_metadata(path))
    source = Metadata.from_entries(format.read_metadata(new)).source_sha256 if new else ""
    if not old.is_trained or (source and source == old.source_sha256):
        return None
    return "is a tuned or trained net, which netconv cannot make again"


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
