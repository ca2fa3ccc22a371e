"""`netconv vectors`"""

import hashlib
import re
import sys
from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common

_OWN_FIRST_LINE = re.compile(rb'{"source": ".*", "source_sha256": ".*, "positions": \[\r?\n')
_CHECKSUM = re.compile(rb', "checksum": "(\w+)"}')


@common.command(
    "vectors",
    """netconv vectors maia-1100.pb.gz -o vectors.json
    netconv vectors net.onnx --positions games.pgn""",
)
@click.argument("model", metavar="NET|MODEL", type=common.NET)
@click.option(
    "-o", "--output", type=common.PATH, metavar="FILE", help="The JSON file.  [default: standard output]"
)
@common.force_option
@common.positions_option
@common.head_options
@common.input_format_option
def vectors(
    model: Place, output: Path | None, force: bool, positions: tuple[Path, ...], **flags: Any
) -> None:
    """Write test vectors for your own encoder.

    They are JSON, with each position's planes, move indices and results."""
    from netconv.games.positions import as_boards, builtin_positions
    from netconv.inference.model import Model
    from netconv.inference.vectors import vector_lines
    from netconv.output.files import writing_file

    with common.showing_progress():
        opened = Model(model, **flags)
    boards = as_boards(positions, common.on_fault) if positions else builtin_positions()
    lines = vector_lines(opened, boards)
    if output is None or str(output) == "-":
        sys.stdout.writelines(lines)
        return
    with (
        writing_file(output, (Path(model), *positions), force, _is_unchanged) as new,
        new.open("wb") as file,
    ):
        digest = hashlib.sha256()
        for line in lines:
            # The last line leaves the object open for the checksum.
            data = (line.removesuffix("}\n") if line.startswith("\n]") else line).encode()
            digest.update(data)
            file.write(data)
        file.write(f', "checksum": "{digest.hexdigest()}"}}\n'.encode())


def _is_unchanged(path: Path) -> bool:
    """Vectors are often kept in Git, which drops a file's time, so they hold a checksum of their own.

    A file that is cut short has none, and neither has one of netconv 0.3.0."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        if not _OWN_FIRST_LINE.fullmatch(file.readline(4096)):
            return False
        file.seek(0)
        for line in file:
            if found := _CHECKSUM.search(line):
                digest.update(line[: found.start()])
                return found[1].decode() == digest.hexdigest()
            digest.update(line.replace(b"\r\n", b"\n"))
    return True
