"""The commands that convert: one for each format in the registry, and one for each language of kits."""

from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common
from netconv.formats.format import Format
from netconv.formats.registry import FORMATS
from netconv.kits.language import Language
from netconv.kits.swift.language import SWIFT
from netconv.kits.web.language import WEB


def _command(target: Format | Language, **output_settings: Any) -> click.Command:
    @click.argument("nets", metavar="NET...", nargs=-1, required=True, type=common.NET)
    @click.option("-o", "--output", type=click.Path(readable=False), **output_settings)
    @common.flags_of(target.options)
    @click.option(
        "-j", "--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Convert N nets at a time."
    )
    @common.quiet_option
    @common.json_option("Print one line of JSON for each net.")
    def run(nets: list[Place], output: Any, jobs: int, quiet: bool, as_json: bool, **flags: Any) -> None:
        from netconv.cli.batch import Batch

        options, output = target.options(**flags).with_output(output)
        batch = Batch(options, jobs, quiet, as_json)
        if isinstance(target, Format):
            batch.convert(target, nets, output)
        else:
            batch.write_kit(target, nets, Path(output))

    run.__doc__ = target.help
    return common.command(target.command, target.examples)(run)


_OUTPUT = "The output, or a folder for it that exists or ends in /.  [default: NET{}]"
COMMANDS = [_command(format, help=_OUTPUT.format(format.suffix)) for format in FORMATS]
KITS = [_command(x, help="The package's folder.", metavar="FOLDER", required=True) for x in (SWIFT, WEB)]
