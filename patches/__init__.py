"""Workarounds for other libraries' bugs. This folder is installed as `netconv.patches`."""

from .folded_scalars import cast_patch

__all__ = ["cast_patch"]
