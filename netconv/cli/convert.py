"""The converting commands: one for each format in the registry."""

from pathlib import Path
from typing import Any

import click

from netconv.cli.common import PATH, command, flags_of, json_option, quiet_option, stacked
from netconv.formats.format import Format
from netconv.formats.registry import FORMATS

nets_argument = click.argument("nets", metavar="NET...", nargs=-1, required=True, type=PATH)
batch_options = stacked(
    click.option(
        "-j", "--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Convert N nets at a time."
    ),
    quiet_option,
    json_option("Print one line of JSON for each net."),
)


def converter(format: Format) -> click.Command:
    @nets_argument
    @click.option(
        "-o",
        "--output",
        type=click.Path(readable=False),
        help=f"Output, or a folder for it (existing, or ending in /).  [default: NET{format.suffix}]",
    )
    @flags_of(format.options)
    @batch_options
    def run(
        nets: tuple[Path, ...], output: str | None, jobs: int, quiet: bool, as_json: bool, **flags: Any
    ) -> None:
        from netconv.cli.batch import convert_all

        options, output = format.options(**flags).with_output(output)
        click.get_current_context().exit(convert_all(format, nets, output, options, jobs, quiet, as_json))

    run.__doc__ = format.help
    return command(format.command, format.examples)(run)


COMMANDS = [converter(format) for format in FORMATS]
