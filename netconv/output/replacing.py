"""The one rule for an output that exists: netconv replaces only what it could make again."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from netconv.errors import NetconvError, OptionError, about


def require_replaceable(
    output: Path, why_keep: Callable[[Path], str | None], inputs: Iterable[Path | None], force: bool
) -> None:
    """Raises if replacing `output` would lose something. `force` overrides `why_keep`, and nothing else."""
    if str(output) == "-":
        raise OptionError("this output cannot go to standard output; name a path instead of -")
    require_no_input(output, inputs)
    with about(output):
        if not output.exists():
            return
        if not output.is_file() and not output.is_dir():
            raise NetconvError("is not a regular file; netconv will not replace it")
        if output.is_dir() and Path.cwd().is_relative_to(os.path.realpath(output)):
            raise NetconvError("is the working folder or holds it, so it cannot be replaced")
        if not force and not is_placeholder(output) and (reason := why_keep(output)):
            raise NetconvError(f"{reason}; name another output, or replace it with --force")


def refuse_folder(output: Path) -> None:
    """A file never takes the place of a folder, even by force."""
    with about(output):
        if output.is_dir():
            raise NetconvError("is a folder, which a file never replaces; name another output")


def require_no_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Raises if writing the output would change an input."""
    with about(output):
        for path in filter(os.path.exists, filter(None, inputs)):  # A missing input fails when it is read.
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
