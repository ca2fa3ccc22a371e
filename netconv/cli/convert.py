"""The converting commands: one for each format in the registry."""

from pathlib import Path
from typing import Any

import click

from netconv.cli.common import PATH, command, head_options, json_option, quiet_option, stacked
from netconv.formats.format import AnyFormat
from netconv.formats.options import choice_flag
from netconv.formats.registry import FORMATS

converter_options = stacked(
    head_options,
    click.option("--no-verify", is_flag=True, help="Do not run the output before putting it in place."),
    click.option("--no-rescale", is_flag=True, help="Do not scale the layers that would overflow fp16."),
    click.option(
        "-j", "--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Convert N nets at a time."
    ),
    quiet_option,
    json_option("Print one line of JSON for each net."),
)


def nets_argument() -> click.Argument:
    return click.Argument(["nets"], metavar="NET...", nargs=-1, required=True, type=PATH)


def precision_flag(format: AnyFormat) -> click.Option:
    return choice_flag("--precision", format.options.PRECISIONS, "The precision that the model computes in.")


def converter(format: AnyFormat) -> click.Command:
    @converter_options
    def run(
        nets: tuple[Path, ...],
        output: str | None,
        no_verify: bool,
        no_rescale: bool,
        jobs: int,
        quiet: bool,
        as_json: bool,
        **flags: Any,
    ) -> None:
        from netconv.cli.batch import convert_all

        flags |= {"verify": not no_verify, "rescale": not no_rescale}
        options, output = format.options_from_flags(flags, output)
        click.get_current_context().exit(convert_all(format, nets, output, options, jobs, quiet, as_json))

    run.__doc__ = format.help
    result = command(format.command, format.examples)(run)
    result.params[:0] = [
        nets_argument(),
        click.Option(
            ["-o", "--output"],
            type=click.Path(readable=False),
            help=f"Output, or a folder for it (existing, or ending in /).  [default: NET{format.suffix}]",
        ),
        precision_flag(format),
        *format.flags(),
    ]
    return result


COMMANDS = [converter(format) for format in FORMATS]
