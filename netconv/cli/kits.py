"""The commands that write kits: one for each language."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from netconv.cli import terminal
from netconv.cli.common import PATH, command, flags_of, reporting_faults
from netconv.cli.convert import batch_options, nets_argument
from netconv.kits.language import Language
from netconv.kits.swift.language import SWIFT
from netconv.kits.web.language import WEB


def kit_writer(language: Language) -> click.Command:
    @nets_argument
    @click.option("-o", "--output", type=PATH, required=True, metavar="FOLDER", help="The package's folder.")
    @flags_of(language.options)
    @batch_options
    def run(nets: Sequence[Path], output: Path, jobs: int, quiet: bool, as_json: bool, **flags: Any) -> None:
        from netconv.games.positions import kept_positions

        with reporting_faults() as on_fault:
            positions = kept_positions(flags["positions"] or None, on_fault)
            write(nets, output, jobs, quiet, as_json, language.options.of(flags | {"positions": positions}))

    def write(
        nets: Sequence[Path], output: Path, jobs: int, quiet: bool, as_json: bool, options: Any
    ) -> None:
        from netconv.cli.batch import print_outcomes, run_tasks
        from netconv.cli.task import Outcome, Task
        from netconv.formats.folders import with_nets_of_folders
        from netconv.kits.write import write_kit

        outcomes: list[Outcome] = []

        def convert_all(pairs: list[tuple[Any, Path]]) -> list[Any]:
            tasks = [Task(language.format, net, path, options) for net, path in pairs]
            outcomes.extend(run_tasks(tasks, jobs, quiet, lambda outcome: None))
            if code := max(outcome.exit_code for outcome in outcomes):
                for outcome in outcomes if as_json else []:
                    error = outcome.error or "the package was not written, since another net failed"
                    terminal.say_json(
                        replace(outcome, conversion=None, error=error).to_json() | {"name": None}
                    )
                click.get_current_context().exit(code)
            return [outcome.conversion for outcome in outcomes]

        kit = write_kit(language, with_nets_of_folders(nets), output, options, convert_all)
        outcomes = [replace(x, conversion=done) for x, done in zip(outcomes, kit.nets.values(), strict=True)]
        if as_json:
            for outcome, name in zip(outcomes, kit.nets, strict=True):
                terminal.say_json(outcome.to_json() | {"name": name})
        elif not quiet:
            print_outcomes(outcomes)
            terminal.say(
                f"Wrote the {language.title} {kit.path} with {', '.join(kit.nets)}; {language.first_step}"
            )

    run.__doc__ = language.help
    return command(language.command, language.examples)(run)


COMMANDS = [kit_writer(SWIFT), kit_writer(WEB)]
