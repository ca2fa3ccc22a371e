"""What netconv needs to know of a kind of model. docs/architecture.md has the steps to add one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import click

from netconv.formats.options import Options

if TYPE_CHECKING:  # these need NumPy, which `--help` must not wait for
    from netconv.formats.source import Source
    from netconv.model.contract import Metadata

OwnOptions = TypeVar("OwnOptions", bound=Options)


@dataclass(frozen=True)
class Output:
    path: Path  # where to write; the result is moved from there once it is verified
    final_name: str
    metadata: "Metadata"


@dataclass(frozen=True)
class Written:
    notes: tuple[str, ...] = ()
    second_file: Path | None = None  # written beside the model, and moved with it


class Format(Protocol[OwnOptions]):
    """A subclass imports NumPy and its frameworks only inside its methods."""

    name: str  # as in the JSON of `info`
    command: str
    title: str
    suffix: str
    options: type[OwnOptions]
    help: str
    examples: str
    libraries: tuple[str, ...]  # listed by `--version`
    folder_entries: frozenset[str] = frozenset()  # if a model is a folder, all that it may hold
    needs_suffix: str = ""  # the library, if there is one, that opens a model only under the suffix
    is_reproducible: bool = True  # whether the same input gives the same bytes
    is_tensorflow: bool = False  # such a model can be the source of any format that is not
    is_net: bool = False  # such a file is a source like any other net, with heads to choose from

    def flags(self) -> Sequence[click.Option]:
        """Its own command-line options, each named after a field of `options`."""
        return ()

    def options_from_flags(self, flags: dict[str, Any], output: str | None) -> tuple[OwnOptions, str | None]:
        """Also returns the output, which a flag may imply."""
        return self.options(**flags), output

    def recognises(self, path: Path) -> bool:
        """Whether the path is such a model, from a quick look at its content. It may raise OSError."""

    def may_replace(self, path: Path) -> bool:
        """Whether a file that holds an Lc0 net may be overwritten: a net may be the only copy."""
        return False

    def refuse_fragment(self, path: Path) -> None:
        """Raises if the path is only a part of such a model, or a form of it that netconv does not read."""
        return None

    def open(self, path: Path) -> "Source": ...

    def require_libraries(self, options: OwnOptions) -> None:
        """Raises before any work if this system cannot write the format."""
        return None

    def preload(self, options: OwnOptions) -> None:
        """Imports what will be needed. It runs in another thread while the net is read and run."""
        return None

    def extract(self, source: "Source", path: Path, options: OwnOptions) -> Written | None:
        """Writes the model if the source already holds one of this format."""
        return None

    def write(self, source: "Source", output: Output, options: OwnOptions) -> Written: ...


AnyFormat = Format[Any]
