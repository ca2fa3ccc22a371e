"""`netconv vectors`"""

import re
import sys
from pathlib import Path

import click

from netconv.cli.common import (
    PATH,
    command,
    flags_of,
    head_options,
    input_format_option,
    positions_option,
    reporting_faults,
    speed_up_coremltools,
)
from netconv.errors import NetconvError, about
from netconv.formats.options import Options

_OWN_FIRST_LINE = re.compile(rb'{"source": ".*", "source_sha256": ".*, "positions": \[\r?\n')


@command(
    "vectors",
    """netconv vectors maia-1100.pb.gz -o vectors.json
    netconv vectors net.onnx --positions games.pgn""",
)
@click.argument("model", metavar="NET|MODEL", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: standard output]")
@flags_of(Options, "force")
@positions_option
@head_options
@input_format_option
def vectors(
    model: Path,
    output: Path | None,
    force: bool,
    positions: tuple[Path, ...],
    policy_head: str | None,
    value_head: str | None,
    input_format: int | None,
) -> None:
    """Write planes, move indices and results as JSON, to test a port with."""
    from netconv.formats.opening import open_source
    from netconv.games.positions import builtin_positions, read_files
    from netconv.output.replacing import require_replaceable
    from netconv.output.staging import staged
    from netconv.verification.vectors import vector_lines

    speed_up_coremltools()
    source = open_source(model, policy_head, value_head)
    with about(model):
        source.runnable.metadata.require_heads(policy_head, value_head)
    with reporting_faults() as on_fault:
        boards = read_files(positions, on_fault) if positions else builtin_positions()
        lines = vector_lines(source, boards, input_format)
        if output is None or str(output) == "-":
            sys.stdout.writelines(lines)
            return
        if output.is_dir():
            raise NetconvError("is a folder; -o must name a file", output)
        inputs = (model, *positions)
        require_replaceable(output, _why_keep, inputs, force)
        with staged(output, ".json") as staging:
            with staging.path.open("w") as file:
                file.writelines(lines)
            require_replaceable(output, _why_keep, inputs, force)  # again: minutes may have passed
            staging.commit()


def _why_keep(path: Path) -> str | None:
    from netconv.convert.replacing import describe_foreign

    with path.open("rb") as file:
        return None if _OWN_FIRST_LINE.fullmatch(file.readline(4096)) else describe_foreign(path)
