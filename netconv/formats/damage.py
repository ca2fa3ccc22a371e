"""Faults that models of every kind can have: a file that is not whole, or a shape that cannot be run."""

from collections.abc import Iterable
from pathlib import Path

from netconv.errors import NetconvError, damage
from netconv.formats.options import MAX_BATCH
from netconv.model.contract import PLANES_SHAPE
from netconv.support.signatures import LFS_POINTER

Step = tuple[str, Iterable[str], Iterable[str]]  # an operation's name, its inputs and its results


def require_part(file: Path, name: str, size: int = 1) -> None:
    """A model needs this file of at least `size` bytes. `name` is what a message calls it."""
    if not file.is_file():
        raise damaged(f"{name} is missing")
    with file.open("rb") as stream:
        if stream.read(len(LFS_POINTER)) == LFS_POINTER:
            raise NetconvError(f"{name} is a Git LFS pointer; run `git lfs pull` to get the file")
    if (found := file.stat().st_size) < size:
        raise damaged(f"{name} is {'cut short' if found else 'empty'}")


def damaged(cause: str) -> NetconvError:
    return NetconvError(damage(cause))


def require_connected(known: set[str], operations: Iterable[Step], outputs: Iterable[str]) -> None:
    """`known` names the values that a graph has before its first operation."""
    for operation, inputs, results in operations:
        for name in inputs:
            if name not in known:
                raise damaged(f"the operation {operation} reads {name}, which nothing gives")
        known.update(results)
    for name in outputs:
        if name not in known:
            raise damaged(f"no operation gives the output {name}")


def require_batches(batches: Iterable[int | None]) -> None:
    for batch in batches:
        if batch is not None and not 1 <= batch <= MAX_BATCH:
            raise NetconvError(f"has a batch size of {batch}; netconv runs sizes from 1 to {MAX_BATCH}")


def require_planes(name: str, shape: Iterable[int | None]) -> None:
    """None stands for a size that is free."""
    shape = tuple(shape)
    sizes = zip(shape[1:], PLANES_SHAPE, strict=False)
    if len(shape) != 4 or any(size not in (None, needed) for size, needed in sizes):
        raise NetconvError(f"{name} has the shape {shape}; needed is (batch, 112, 8, 8)")
    require_batches(shape[:1])
