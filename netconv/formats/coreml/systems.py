"""Which systems can write a package, and which can run it."""

import importlib.util
import platform
import sys
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

from netconv.errors import NetconvError, OptionError
from netconv.model.scheme import Scheme
from netconv.support import frameworks

# These are the first iOS and macOS with each feature.
_FIRST_SYSTEMS = {"compression": (16, 13), "precision int8": (17, 14), "--fixed-batches": (18, 15)}
# These are the first iOS and macOS that run each version of a package's specification.
SYSTEMS_FOR_SPECIFICATION = {6: (15, 12), 7: (16, 13), 8: (17, 14), 9: (18, 15), 10: (26, 26)}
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


def oldest_systems(specification: int) -> str | None:
    systems = SYSTEMS_FOR_SPECIFICATION.get(specification)
    return "iOS {} / macOS {}".format(*systems) if systems else None


def targets() -> dict[str, Any]:
    """Lists the systems with ML Programs that the installed coremltools knows, under lowercase names."""
    target = frameworks.load("coremltools").target
    return {
        name.lower(): member
        for name, member in target.__members__.items()
        if name.startswith(("iOS", "macOS")) and member >= target.iOS15
    }


class CoreMLSettings(NamedTuple):
    target: str | None  # This is the oldest system, if the user named one.
    is_multifunction: bool


def choose_target(settings: CoreMLSettings, scheme: Scheme) -> tuple[str, tuple[str, ...]]:
    """Returns the oldest system that the package will run on, and a note if a feature has raised that."""
    known = targets()
    uses = {
        "--fixed-batches": settings.is_multifunction,
        "precision int8": scheme.in_integers,
        "compression": scheme.compression,
    }
    feature = max(filter(uses.get, uses), key=_FIRST_SYSTEMS.__getitem__, default=None)
    ios, macos = _FIRST_SYSTEMS[feature] if feature else (15, 12)
    needed, target = f"ios{ios}", settings.target or f"ios{ios}"
    if feature == "--fixed-batches" and needed not in known:
        raise OptionError("--fixed-batches needs coremltools 8 or newer")
    for name in (needed, target):
        if name not in known:
            version = frameworks.load("coremltools").__version__
            raise OptionError(
                f"target {name} is not one that coremltools {version} can write: "
                f"choose from {', '.join(known)}"
            )
    if known[target] < known[needed]:
        raise OptionError(f"{feature} needs {needed} or macos{macos} at least, but the target is {target}")
    note = f"target raised to iOS {ios} / macOS {macos}, which {feature} needs"
    return target, (note,) if feature and not settings.target else ()
