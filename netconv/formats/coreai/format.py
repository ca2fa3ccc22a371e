"""Core AI models, as the registry sees them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from netconv.formats.format import Format
from netconv.formats.options import MeasuredOptions, batch_option, compress_option, precision_option

CoreAICompression = Literal["int8", "palette8", "palette6", "palette4", "auto"]

PROGRAM_FILE, HASH_FILE, METADATA_FILE = "main.mlirb", "main.hash", "metadata.json"


@dataclass(frozen=True, kw_only=True)
class CoreAIOptions(MeasuredOptions):
    precision: str = precision_option("fp16", "fp32")
    batch: tuple[int, ...] = batch_option(
        "N[,N...]", "Batch sizes; the function `main` has the first.  [default: 1]"
    )
    compress: str | None = compress_option(get_args(CoreAICompression))


def _is_model(path: Path) -> bool:
    return (path / PROGRAM_FILE).is_file() or (path / HASH_FILE).is_file()


def _is_own(path: Path) -> bool:
    """Apple's library dates each model that it saves, and netconv takes that date out."""
    text = (path / METADATA_FILE).read_bytes() if (path / METADATA_FILE).is_file() else b""
    return b'"netconv.' in text and b'"creationDate"' not in text


COREAI = Format(
    name="coreai",
    command="coreai",
    title="Core AI model",
    suffix=".aimodel",
    help="""Convert to a Core AI model, for OS 27 (experimental).

    NET is an Lc0 net, a Maia-3, or a .keras file that netconv can read back into one.""",
    examples="""netconv coreai maia-1100.pb.gz
        netconv coreai net.pb.gz --batch 1,16 --compress auto""",
    options=CoreAIOptions,
    module="coreai.backend",
    libraries=("coreai-core",),
    recognises=_is_model,
    is_own=_is_own,
    folder_entries=frozenset({PROGRAM_FILE, HASH_FILE, METADATA_FILE}),
    needs_suffix="Core AI",
)
