"""What netconv needs to know of a kind of model. docs/architecture.md has the steps to add one."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from netconv.formats.options import Options

if TYPE_CHECKING:  # these need NumPy, which `--help` must not wait for
    from netconv.formats.plan import Job, Plan, Written
    from netconv.formats.source import Source


class Backend(Protocol):
    """The functions of a format's module."""

    def load(self, path: Path) -> "Source": ...

    def settings(self, plan: "Plan[None]", source: "Source", options: Any) -> Any:
        """Settles the format's own options. It raises, before the long work, if the model cannot be made."""

    def write(self, job: "Job[Any]") -> "Written": ...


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
    is_for_the_engine: bool = False  # Lc0 runs it, and makes its input.
    unwraps: bool = False  # Given a net that wraps a model, it takes that model out.
    needs_suffix: str = ""  # the library, if there is one, that opens a model only under the suffix

    @property
    def is_net(self) -> bool:
        return self.name == "net"

    @property
    def backend(self) -> Backend:
        return cast(Backend, import_module(f"netconv.formats.{self.module}"))
