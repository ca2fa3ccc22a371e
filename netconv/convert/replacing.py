"""The one rule for an output that exists: netconv replaces only what it could make again."""

import filecmp
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from netconv.convert.staging import added_entries
from netconv.errors import NetconvError, about
from netconv.formats.format import Format
from netconv.formats.registry import format_of
from netconv.maia3.archive import is_checkpoint


def require_replaceable(
    output: Path, why_keep: Callable[[Path], str | None], inputs: Iterable[Path | None], force: bool
) -> None:
    """Raises if replacing `output` would lose something. `force` overrides `why_keep`, and nothing else."""
    require_no_input(output, inputs)
    with about(output):
        if not output.exists():
            return
        if not output.is_file() and not output.is_dir():
            raise NetconvError("is not a regular file; netconv will not replace it")
        if output.is_dir() and Path.cwd().is_relative_to(os.path.realpath(output)):
            raise NetconvError("is the working folder or holds it, and cannot be replaced from inside")
        if not force and not is_placeholder(output) and (reason := why_keep(output)):
            raise NetconvError(f"{reason}; name another output, or replace it with --force")


def require_no_input(output: Path, inputs: Iterable[Path | None]) -> None:
    with about(output):
        for path in filter(os.path.exists, filter(None, inputs)):  # the others fail where they are read
            real = path.resolve()
            if real.is_dir() and real in Path(os.path.realpath(output)).parents:
                raise NetconvError("lies inside the input; name another output")
            if output.exists() and any(map(output.samefile, (real, *real.parents))):
                raise NetconvError("is the input, or holds it; name another output")


def is_placeholder(path: Path) -> bool:
    """Whether it has no content, like the empty file or the empty folders that a build tool makes."""
    if path.is_dir():
        return all(
            x.name == ".DS_Store" or (not x.is_symlink() and is_placeholder(x)) for x in path.iterdir()
        )
    return path.is_file() and not path.stat().st_size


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
