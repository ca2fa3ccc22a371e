"""What the steps of writing a kit need to know of a language."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.formats.format import Format
from netconv.formats.options import Options

if TYPE_CHECKING:  # These need NumPy, which `--help` must not wait for.
    from netconv.convert.result import Conversion
    from netconv.model.contract import Metadata


@dataclass(frozen=True)
class KitNet:
    name: str  # It is safe in code and on every file system.
    file_name: str  # The net's own name may be any text.
    model: Path
    metadata: "Metadata"
    license: str
    fingerprint: str  # It changes whenever the model does.


@dataclass(frozen=True)
class Kit:
    """What was written. It can be used wherever the folder's path can."""

    path: Path
    size: int  # in bytes
    seconds: float
    nets: Mapping[str, "Conversion"]  # The keys are the nets' names in the kit's code.

    def __fspath__(self) -> str:
        return os.fspath(self.path)


# These are its public names.
SwiftPackage = Kit
WebPackage = Kit


@dataclass(frozen=True, kw_only=True)
class Language:
    command: str
    title: str
    help: str
    examples: str
    first_step: str  # The user is told this once the kit is written.
    format: Format
    options: type[Options]
    sources: Path  # These are copied into every kit.
    models: str  # This and the next are folders in the kit.
    vectors: str
    # Writes what depends on the nets into the new kit, which has its sources and models.
    complete: Callable[[Path, Sequence[KitNet]], None]
