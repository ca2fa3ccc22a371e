"""Which systems can write a package, and which can run it."""

import importlib.util
import platform
import sys
from importlib.machinery import PathFinder
from typing import Any

from netconv.errors import NetconvError, OptionError
from netconv.formats.coreml.options import CoreMLOptions
from netconv.support import frameworks

DEFAULT_TARGET, COMPRESSION_TARGET = "ios15", "ios16"
_NATIVE_LIBRARIES = ("libmilstoragepython", "libmodelpackage")
_NEWEST_PYTHON = (3, 13)  # that coremltools 9.0 has native libraries for


def require_writer() -> None:
    """Without its native libraries coremltools can be imported, and would fail only after all the work."""
    package = importlib.util.find_spec("coremltools")
    folders = (package.submodule_search_locations if package else None) or []
    if all(PathFinder.find_spec(name, folders) for name in _NATIVE_LIBRARIES):
        return
    if sys.version_info[:2] > _NEWEST_PYTHON:
        raise NetconvError(
            f"coremltools has no native library for Python {platform.python_version()}; "
            "write Core ML with Python {}.{} or older (other formats work here)".format(*_NEWEST_PYTHON)
        )
    raise NetconvError(
        f"coremltools has no native library for {platform.system()} on {platform.machine()}; "
        "write Core ML on macOS or x86-64 Linux (other formats work here)"
    )


def targets() -> dict[str, Any]:
    """The systems with ML Programs that the installed coremltools knows, under lowercase names."""
    target = frameworks.load("coremltools").target
    return {
        name.lower(): member
        for name, member in target.__members__.items()
        if name.startswith(("iOS", "macOS")) and member >= target.iOS15
    }


def choose_target(options: CoreMLOptions, is_compressed: bool) -> str:
    """The oldest system that the package will run on."""
    known = targets()
    needed = COMPRESSION_TARGET if is_compressed else DEFAULT_TARGET
    if options.target is None:
        return needed
    if options.target not in known:
        version = frameworks.load("coremltools").__version__
        raise OptionError(
            f"target {options.target} is not one that coremltools {version} can write: "
            f"choose from {', '.join(known)}"
        )
    if known[options.target] < known[needed]:
        raise OptionError(f"compression needs ios16 or macos13 at least, but the target is {options.target}")
    return options.target
