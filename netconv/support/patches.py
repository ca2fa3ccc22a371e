"""The folder `patches/` is installed as `netconv.patches`, a name that type checkers cannot find."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from patches import cast_patch, hidden_modules, temporary_files_in, without_overhead
else:
    from netconv.patches import cast_patch, hidden_modules, temporary_files_in, without_overhead

__all__ = ["cast_patch", "hidden_modules", "temporary_files_in", "without_overhead"]
