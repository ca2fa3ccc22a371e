"""Every change that netconv makes to another library as it runs. Installed as `netconv.patches`."""

from .folded_scalars import cast_patch
from .optional_imports import hidden_modules
from .program_overhead import without_overhead
from .temporary_folder import temporary_files_in

__all__ = ["cast_patch", "hidden_modules", "temporary_files_in", "without_overhead"]
