"""Runs the conversions of one call, and reports on them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from netconv.cli import process, terminal
from netconv.cli.common import reporting_faults, speed_up_coremltools
from netconv.cli.progress_bar import progress_bar
from netconv.cli.task import Outcome, Task, run_task
from netconv.convert.destinations import plan_outputs
from netconv.convert.result import Conversion, Quantization
from netconv.formats.folders import is_folder_of_nets, with_nets_of_folders
from netconv.formats.format import Format
from netconv.formats.options import Options
from netconv.formats.registry import model_format_of
from netconv.games.positions import kept_positions
from netconv.support.text import some

if TYPE_CHECKING:
    from netconv.verification.report import Report

_VERDICTS = {"pass": "verified", "lossy": "lossy", "drift": "drifts"}


def convert_all(
    format: Format,
    sources: Sequence[Path],
    output: str | None,
    options: Options,
    jobs: int,
    quiet: bool,
    as_json: bool,
) -> int:
    """Returns the exit code."""
    if any(map(is_folder_of_nets, sources)):
        sources = with_nets_of_folders(sources)
        output = output if output in (None, "-") else f"{output}/"
    outputs = plan_outputs(sources, output, format)

    def report(outcome: Outcome) -> None:
        if as_json:
            terminal.say_json(outcome.to_json())

    with reporting_faults() as on_fault:
        files = cast("Sequence[Path] | None", options.positions)
        options = replace(options, positions=kept_positions(files or None, on_fault))
        tasks = [Task(format, source, path, options) for source, path in zip(sources, outputs, strict=True)]
        outcomes = run_tasks(tasks, jobs, quiet, report)
        if not quiet and not as_json:
            print_outcomes(outcomes)
    return max(outcome.exit_code for outcome in outcomes)


def run_tasks(tasks: list[Task], jobs: int, quiet: bool, report: Callable[[Outcome], None]) -> list[Outcome]:
    """Shows errors and calls `report` as the outcomes come, and returns them in the order of the tasks."""
    # Only a model as the source, or the way through Keras, needs coremltools' front ends.
    hide_front_ends = not any(task.options.via != "direct" or model_format_of(task.source) for task in tasks)
    outcomes: list[Outcome] = []

    def finish(outcome: Outcome) -> None:
        outcomes.append(outcome)
        if outcome.traceback:
            click.echo(outcome.traceback, err=True)
        if outcome.error:
            terminal.error(outcome.error)
        report(outcome)

    with progress_bar(enabled=not quiet) as show:
        if len(tasks) == 1:
            if hide_front_ends:
                speed_up_coremltools()
            with process.listening(
                lambda stage, fraction: show(f"{tasks[0].source.name}: {stage}", fraction)
            ):
                finish(run_task(tasks[0], terminal.warning))
        else:
            from netconv.cli.workers import run_in_workers

            def show_stage(task: Task, stage: str) -> None:
                show(
                    f"{len(outcomes)}/{len(tasks)} done, {task.source.name}: {stage}",
                    len(outcomes) / len(tasks),
                )

            with closing(run_in_workers(tasks, jobs, hide_front_ends, show_stage)) as results:
                for outcome in results:
                    finish(outcome)
    outputs = [task.output for task in tasks]
    return sorted(outcomes, key=lambda outcome: outputs.index(outcome.task.output))


def print_outcomes(outcomes: list[Outcome]) -> None:
    if len(outcomes) > 1:
        _print_table(outcomes)
    elif outcomes[0].conversion:
        _print_one(outcomes[0].conversion)


def _print_one(done: Conversion) -> None:
    for remark in _remarks(done):
        terminal.say(remark[0].upper() + remark[1:])
    report = done.verification
    how = report and ("simulated in NumPy" if report.simulated else f"run in {report.runtime}")
    if done.quantization:
        _print_quantization(done.quantization)
    if report:
        same = f"same top move in {_same_top_moves(report):,} of {report.positions:,} positions"
        errors = f", mean KL {report.kl.mean:.1e}, value off by at most {report.value_error.worst:.1e}"
        terminal.say(
            f"{_VERDICTS[report.verdict].capitalize()} ({how}): {same}{'' if done.quantization else errors}"
        )
    terminal.say(f"Wrote {done.path} ({terminal.format_size(done.size)}) in {done.seconds:.1f} s")


def _print_quantization(cost: Quantization) -> None:
    before, after = terminal.format_size(cost.bytes_before), terminal.format_size(cost.bytes_after)
    terminal.say(
        f"Weights: {before} before {cost.kind}, {after} after",
        f"Cost: mean KL {cost.mean_kl:.2g} (budget {cost.budget.max_kl:g}), "
        f"mean value error {cost.mean_value_error:.2g} (budget {cost.budget.max_value_error:g})",
    )


def _print_table(outcomes: list[Outcome]) -> None:
    rows: list[tuple[str, ...]] = [("net", "result", "size", "time", "top move", "output")]
    for outcome in outcomes:
        name, done = outcome.task.source.name, outcome.conversion
        if not done:
            rows.append((name, "FAILED", "", "", "", ""))
            continue
        for remark in _remarks(done):
            terminal.say(f"{name}: {remark}")
        report = done.verification
        result = _VERDICTS[report.verdict] if report else "written"
        same = f"{_same_top_moves(report)}/{report.positions}" if report else ""
        rows.append(
            (name, result, terminal.format_size(done.size), f"{done.seconds:.1f} s", same, str(done.path))
        )
    terminal.say_table(rows)
    failed = sum(outcome.conversion is None for outcome in outcomes)
    terminal.say(f"{len(outcomes) - failed} converted, {failed} failed")


def _remarks(done: Conversion) -> list[str]:
    rescaled = [f"rescaled to fit fp16: {some(done.rescaled)}"] if done.rescaled else []
    return [*done.notes, *rescaled]


def _same_top_moves(report: "Report") -> int:
    return report.positions - report.other_top_moves
