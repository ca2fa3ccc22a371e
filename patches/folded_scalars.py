"""Keeps the scalars that coremltools folds as NumPy scalars.

coremltools stores a folded float scalar as a Python `float`, and the next operation to fold expects
NumPy's methods on it. In 7.1 that breaks `cast`, and with it every TensorFlow `RealDiv` by a computed
scalar: "'float' object has no attribute 'astype'". 7.2 fixed `cast` alone, so in 9.0 `sqrt(sqrt(512.0))`
still fails on `ndim`. Fixing the place where the scalar is stored fixes them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


@contextmanager
def cast_patch() -> Iterator[None]:
    """Patches coremltools for the length of a `with` block, if it needs that."""
    from coremltools.converters.mil.mil import types

    originals = {kind: kind.val for kind in (types.fp16, types.fp32, types.fp64)} if is_needed() else {}
    try:
        for kind, original in originals.items():
            kind.val = _keeping_numpy_scalars(original)
        yield
    finally:
        for kind, original in originals.items():
            kind.val = original


def is_needed() -> bool:
    """Tries the smallest programs that the bug breaks."""
    from coremltools.converters.mil import Builder
    from coremltools.converters.mil.mil import Function

    try:
        with Function({}):
            root = Builder.sqrt(x=512.0, name="probe_root")
            Builder.cast(x=root, dtype="fp32", name="probe_cast")
            Builder.sqrt(x=root, name="probe_root_of_root")
    except AttributeError:
        return True
    return False


def _keeping_numpy_scalars(original: Any) -> property:
    def store(self: object, value: object) -> None:
        # The original unwraps an array of rank 0 with `.item()`, but keeps a NumPy scalar as it is.
        is_wrapped = isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype != object
        original.fset(self, np.asarray(value)[()] if is_wrapped else value)

    return property(original.fget, store)
