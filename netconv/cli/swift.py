"""`netconv swift`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from netconv.cli import terminal
from netconv.cli.common import PATH, command, flags_of, showing_progress
from netconv.cli.convert import batch_options, nets_argument
from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.options import CoreMLOptions


@command(
    "swift",
    """netconv swift maia-1100.pb.gz -o ChessNets
    netconv swift maia-*.pb.gz -o ChessNets --compress auto --batch 1,8""",
)
@nets_argument
@click.option("-o", "--output", type=PATH, required=True, metavar="FOLDER", help="The package's folder.")
@flags_of(CoreMLOptions)
@batch_options
def swift(
    nets: Sequence[Path],
    output: Path,
    jobs: int,
    quiet: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Write a Swift package that plays the nets in an app.

    It holds the nets as Core ML packages, a library from a FEN to a legal move, and tests that prove both
    on your device."""
    from netconv.chess.positions import kept_positions
    from netconv.cli.batch import print_outcomes, run_tasks
    from netconv.cli.task import Task
    from netconv.formats.folders import with_nets_of_folders
    from netconv.swift.write import drafted

    nets = with_nets_of_folders(nets)
    flags["positions"] = kept_positions(flags["positions"])
    options = CoreMLOptions(**flags)
    with drafted(nets, output, options) as draft:
        tasks = [
            Task(COREML, net, draft.model_path(name), options)
            for net, name in zip(nets, draft.nets, strict=True)
        ]
        outcomes = run_tasks(tasks, jobs, quiet, lambda outcome: None)
        if code := max(outcome.exit_code for outcome in outcomes):
            for outcome in outcomes if as_json else []:
                error = outcome.error or "the package was not written, since another net failed"
                terminal.say_json(replace(outcome, conversion=None, error=error).to_json() | {"name": None})
            click.get_current_context().exit(code)
        with showing_progress(enabled=not quiet):
            package = draft.finish([x.conversion for x in outcomes if x.conversion], options)

    outcomes = [replace(x, conversion=done) for x, done in zip(outcomes, package.nets.values(), strict=True)]
    if as_json:
        for outcome, name in zip(outcomes, package.nets, strict=True):
            terminal.say_json(outcome.to_json() | {"name": name})
    elif not quiet:
        print_outcomes(outcomes)
        terminal.say(
            f"Wrote the Swift package {package.path} with {', '.join(package.nets)}; "
            "its README.md shows how to play"
        )
