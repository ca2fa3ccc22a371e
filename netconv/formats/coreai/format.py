"""Core AI models, as the registry sees them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import click

from netconv.errors import explained, require_choice
from netconv.formats.format import Format, Output, Written
from netconv.formats.options import (
    Options,
    batch_flag,
    budget_flags,
    compress_flag,
    input_format_flag,
    require_batch_sizes,
)
from netconv.support import frameworks

if TYPE_CHECKING:
    from netconv.formats.source import Source
    from netconv.runtime.runnable import Runnable

CoreAICompression = Literal["int8", "palette8", "palette6", "palette4", "auto"]

PROGRAM_FILE, HASH_FILE, METADATA_FILE = "main.mlirb", "main.hash", "metadata.json"
_LIBRARY, _INSTALL = "coreai.authoring", "coreai-core==1.0.0b3"  # as in the extra `netconv[coreai]`


def function_name(batch: int, batches: tuple[int, ...]) -> str:
    return "main" if batch == batches[0] else f"batch_{batch}"


@dataclass(frozen=True, kw_only=True)
class CoreAIOptions(Options):
    PRECISIONS = ("fp16", "fp32")

    batches: tuple[int, ...] = ()  # empty means a batch of 1
    compress: CoreAICompression | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_batch_sizes(self.batches)
        if self.compress is not None:
            require_choice("compress", self.compress, get_args(CoreAICompression))

    @property
    def compression(self) -> str | None:
        return self.compress


class CoreAI(Format[CoreAIOptions]):
    name = command = "coreai"
    title, suffix = "Core AI model", ".aimodel"
    options = CoreAIOptions
    help = """Convert to a Core AI model, for OS 27 (experimental).

    NET is an Lc0 net, or a .keras file that netconv can read back into one."""
    examples = """netconv coreai maia-1100.pb.gz
        netconv coreai net.pb.gz --batch 1,16 --compress auto"""
    libraries = ("coreai-core",)
    folder_entries = frozenset({PROGRAM_FILE, HASH_FILE, METADATA_FILE})
    needs_suffix = "Core AI"

    def flags(self) -> list[click.Option]:
        return [
            batch_flag("N[,N...]", "Batch sizes; the function `main` has the first.  [default: 1]"),
            compress_flag(get_args(CoreAICompression)),
            *budget_flags(),
            input_format_flag(),
        ]

    def recognises(self, path: Path) -> bool:
        return (path / PROGRAM_FILE).is_file() or (path / HASH_FILE).is_file()

    def open(self, path: Path) -> "Source":
        from netconv.formats.source import Source

        def load() -> "Runnable":
            frameworks.load(_LIBRARY, _INSTALL)
            from netconv.formats.coreai.load import load_model

            return load_model(path)

        return Source(self.name, self.title, path, load)

    def require_libraries(self, options: CoreAIOptions) -> None:
        frameworks.require(_LIBRARY, _INSTALL)

    def preload(self, options: CoreAIOptions) -> None:
        frameworks.load(_LIBRARY, _INSTALL)

    def write(self, source: "Source", output: Output, options: CoreAIOptions) -> Written:
        frameworks.load(_LIBRARY, _INSTALL)
        from netconv.formats.coreai.write import write_model

        net = source.require_net()
        with frameworks.quiet(), explained("Core AI's library failed"):
            write_model(net, output.path, options.batches or (1,), output.metadata)
        return Written()


COREAI = CoreAI()
FORMATS = (COREAI,)
