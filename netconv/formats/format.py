"""What netconv needs to know of a kind of model. docs/architecture.md has the steps to add one."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

from netconv.formats.options import Options

if TYPE_CHECKING:  # these need NumPy, which `--help` must not wait for
    from netconv.formats.source import Source
    from netconv.model.contract import Metadata
    from netconv.model.net import Net

# A model is built from the net's records, made by TensorFlow's converters, or taken out of a wrapped net.
Route = Literal["direct", "tensorflow", "extract"]


@dataclass(frozen=True)
class Job:
    """What a back end is to write."""

    source: "Source"
    route: Route
    net: "Net | None"  # rescaled and quantized as planned; None if the source has no records
    metadata: "Metadata"
    path: Path  # where to write; the result is moved from there once it is verified
    final_name: str

    def require_net(self) -> "Net":
        return self.net or self.source.require_net()


@dataclass(frozen=True)
class Written:
    notes: tuple[str, ...] = ()
    second_file: Path | None = None  # written beside the model, and moved with it


class Backend(Protocol):
    """The functions of a format's module."""

    def load(self, path: Path) -> "Source": ...

    def check(self, source: "Source", route: Route, options: Any) -> None:
        """Raises, before the long work begins, if the model cannot be written."""

    def write(self, job: Job, options: Any) -> Written: ...


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str  # as in the JSON of `info`
    command: str
    title: str
    suffix: str
    help: str
    examples: str
    options: type[Options]
    module: str  # of the back end, in `netconv.formats`
    libraries: tuple[str, ...]  # listed by `--version`
    # Whether a path is such a model, from a quick look at its content. It may raise OSError.
    recognises: Callable[[Path], bool]
    # Whether netconv wrote it, and no other tool has saved it since. It may be damaged.
    is_own: Callable[[Path], bool]
    # Reads the metadata of an own file quickly. Only the formats in which training is stored have this.
    read_metadata: Callable[[Path], dict[str, str]] | None = None
    # What is wrong with a path that is only a part of such a model, or a form that netconv does not read.
    fragment: Callable[[Path], str | None] | None = None
    folder_entries: frozenset[str] = frozenset()  # if a model is a folder, the paths of its files
    is_for_the_engine: bool = False  # which makes the input itself
    needs_suffix: str = ""  # the library, if there is one, that opens a model only under the suffix

    @property
    def is_net(self) -> bool:
        return self.name == "net"

    @property
    def backend(self) -> Backend:
        return cast(Backend, import_module(f"netconv.formats.{self.module}"))
