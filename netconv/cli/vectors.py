"""`netconv vectors`"""

import sys
from pathlib import Path

import click

from netconv.cli.common import (
    PATH,
    command,
    head_options,
    input_format_option,
    positions_option,
    speed_up_coremltools,
)
from netconv.errors import NetconvError, about


@command(
    "vectors",
    """netconv vectors maia-1100.pb.gz -o vectors.json
    netconv vectors net.onnx --positions games.pgn""",
)
@click.argument("model", metavar="NET|MODEL", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: standard output]")
@positions_option
@head_options
@input_format_option
def vectors(
    model: Path,
    output: Path | None,
    positions: Path | None,
    policy_head: str | None,
    value_head: str | None,
    input_format: int | None,
) -> None:
    """Write planes, move indices and results as JSON, to test a port with."""
    from netconv.chess.positions import builtin_positions, read_file
    from netconv.convert.destinations import require_replaceable
    from netconv.convert.staging import staged
    from netconv.formats.opening import open_source
    from netconv.verification.vectors import vector_lines

    speed_up_coremltools()
    source = open_source(model, policy_head, value_head)
    with about(model):
        source.runnable.metadata.require_heads(policy_head, value_head)
    lines = vector_lines(source, read_file(positions) if positions else builtin_positions(), input_format)
    if output is None or str(output) == "-":
        sys.stdout.writelines(lines)
        return
    if output.is_dir():
        raise NetconvError("is a folder; -o must name a file", output)
    for each_input in (model, positions):
        require_replaceable(output, None, each_input)
    with staged(output, ".json") as staging:
        with staging.path.open("w") as file:
            file.writelines(lines)
        staging.commit()
