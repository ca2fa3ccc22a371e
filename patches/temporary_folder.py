"""coremltools writes the weights to the system's temporary folder first, where a killed run leaves them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def temporary_files_in(folder: Path) -> Iterator[None]:
    """Inside, temporary files go below `folder`, which the caller removes."""
    previous, tempfile.tempdir = tempfile.tempdir, tempfile.mkdtemp(dir=folder)
    try:
        yield
    finally:
        tempfile.tempdir = previous
