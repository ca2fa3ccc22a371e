"""Finds the nets in a folder, by their content."""

import re
from collections.abc import Sequence
from pathlib import Path

from netconv.catalog.locating import Download, Place
from netconv.errors import NetconvError, about, warn
from netconv.formats.opening import refuse_fragment
from netconv.formats.registry import FORMATS, format_of
from netconv.lc0.reader import net_kind
from netconv.maia3.reader import is_checkpoint

# Such a file is taken whatever it holds, so that a failed download gets its error.
_NAMED_LIKE_A_NET = re.compile(r".*\.(pb|txt)\.gz|.*\.(pt|safetensors)|[0-9a-f]{64}")


def is_folder_of_nets(path: Place) -> bool:
    """A model that is a folder does not count, even if it is damaged."""
    if isinstance(path, Download):
        return False
    try:
        if not path.is_dir() or path.name.endswith(tuple(format.suffix for format in FORMATS)):
            return False
        refuse_fragment(path)
    except (NetconvError, OSError):
        return False  # whoever opens it will say why
    return not format_of(path)


def with_nets_of_folders(paths: Sequence[Place]) -> list[Place]:
    return [net for path in paths for net in (_nets_in(Path(path)) if is_folder_of_nets(path) else [path])]


def _nets_in(folder: Path) -> list[Path]:
    """It leaves out subfolders, hidden files, and what an earlier run wrote beside its nets."""
    nets = []
    with about(folder):
        files = sorted(
            path for path in folder.iterdir() if not path.is_dir() and not path.name.startswith(".")
        )
        outputs = {path.name + format.suffix for path in files for format in FORMATS}
        for path in files:
            if path.name in outputs:
                continue
            if is_checkpoint(path):
                nets.append(path)
            elif (kind := net_kind(path)) == "wrapped":
                warn(f"{path}: passed over, since it wraps ONNX and has no weights of its own")
            elif kind or _NAMED_LIKE_A_NET.fullmatch(path.name):
                nets.append(path)
        if not nets:
            raise NetconvError("a folder that is no model, and holds no net")
    return nets
