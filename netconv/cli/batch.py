"""Runs the conversions of one call, and reports on them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, process, terminal
from netconv.cli.progress_bar import progress_bar
from netconv.cli.task import Outcome, Task, run_task
from netconv.convert.destinations import plan_outputs
from netconv.convert.result import Conversion
from netconv.formats.folders import is_folder_of_nets, with_nets_of_folders
from netconv.formats.format import Format
from netconv.formats.opening import fetched
from netconv.formats.options import Options
from netconv.formats.registry import model_format_of
from netconv.games.positions import kept_positions
from netconv.kits.language import Language
from netconv.support import frameworks
from netconv.support.text import some

_VERDICTS = {"pass": "verified", "lossy": "lossy", "drift": "drifts"}


@dataclass
class Batch:
    flags: Options
    jobs: int
    quiet: bool
    as_json: bool
    outcomes: list[Outcome] = field(default_factory=list)

    @cached_property
    def options(self) -> Options:
        """The files of positions are read once, here, and not by each conversion."""
        return replace(self.flags, positions=kept_positions(self.flags.positions, common.on_fault))

    def convert(self, format: Format, nets: Sequence[Place], output: str | None) -> None:
        if any(map(is_folder_of_nets, nets)):
            nets = with_nets_of_folders(nets)
            output = output if output in (None, "-") else f"{output}/"
        self._run(format, list(zip(nets, plan_outputs(nets, output, format), strict=True)), self._print_json)
        if not self.quiet and not self.as_json:
            _print(self.outcomes)
        self._exit_if_any_failed()

    def write_kit(self, language: Language, nets: Sequence[Place], folder: Path) -> None:
        from netconv.kits.write import write_kit

        def convert_all(pairs: list[tuple[Any, Path]]) -> list[Any]:
            self._run(language.format, pairs, lambda outcome: None)
            if any(outcome.error for outcome in self.outcomes):
                for outcome in self.outcomes:
                    error = outcome.error or "the package was not written, since another net failed"
                    self._print_json(replace(outcome, conversion=None, error=error), name=None)
            self._exit_if_any_failed()
            return [outcome.conversion for outcome in self.outcomes]

        with common.showing_progress(enabled=not self.quiet):
            for net in nets:
                fetched(net)
        kit = write_kit(language, with_nets_of_folders(nets), folder, self.options, convert_all)
        for outcome, (name, in_place) in zip(self.outcomes, kit.nets.items(), strict=True):
            outcome.conversion = in_place
            self._print_json(outcome, name=name)
        if not self.quiet and not self.as_json:
            _print(self.outcomes)
            terminal.say(
                f"Wrote the {language.title} {folder} with {', '.join(kit.nets)}; {language.first_step}"
            )

    def _run(
        self, format: Format, pairs: list[tuple[Place, Path]], report: Callable[[Outcome], None]
    ) -> None:
        """Converts each net to its path, and reports the outcomes as they come."""
        tasks = [Task(format, net, path, self.options) for net, path in pairs]
        # Only a model as the source, or the way through Keras, needs coremltools' front ends.
        if self.flags.via != "direct" or any(model_format_of(Path(net)) for net, _ in pairs):
            frameworks.HIDDEN_FROM_COREMLTOOLS.clear()

        def finish(outcome: Outcome) -> None:
            self.outcomes.append(outcome)
            if outcome.error:
                terminal.error(outcome.error)
            report(outcome)

        with progress_bar(enabled=not self.quiet) as show:
            if len(tasks) == 1:
                with process.listening(lambda stage, done: show(f"{tasks[0].source.name}: {stage}", done)):
                    finish(run_task(tasks[0], terminal.warning))
                return
            from netconv.cli.workers import run_in_workers

            def show_stage(task: Task, stage: str) -> None:
                done = len(self.outcomes)
                show(f"{done}/{len(tasks)} done, {task.source.name}: {stage}", done / len(tasks))

            with closing(run_in_workers(tasks, self.jobs, show_stage)) as outcomes:
                for outcome in outcomes:
                    finish(outcome)
        self.outcomes.sort(key=lambda outcome: pairs.index((outcome.task.source, outcome.task.output)))

    def _print_json(self, outcome: Outcome, **more: object) -> None:
        if self.as_json:
            terminal.say_json(outcome.to_json() | more)

    def _exit_if_any_failed(self) -> None:
        if code := max(outcome.exit_code for outcome in self.outcomes):
            click.get_current_context().exit(code)


def _print(outcomes: list[Outcome]) -> None:
    if len(outcomes) > 1:
        _print_table(outcomes)
    elif outcomes[0].conversion:
        _print_one(outcomes[0].conversion)


def _print_one(done: Conversion) -> None:
    for remark in _remarks(done):
        terminal.say(remark[0].upper() + remark[1:])
    if cost := done.quantization:
        before, after = terminal.format_size(cost.bytes_before), terminal.format_size(cost.bytes_after)
        terminal.say(
            f"Weights: {before} before {cost.kind}, {after} after",
            f"Cost: mean KL {cost.mean_kl:.2g} (budget {cost.budget.max_kl:g}), "
            f"mean value error {cost.mean_value_error:.2g} (budget {cost.budget.max_value_error:g})",
        )
    if report := done.verification:
        how = "simulated in NumPy" if report.simulated else f"run in {report.runtime}"
        same = f"{report.positions - report.other_top_moves:,} of {report.positions:,} positions"
        errors = f", mean KL {report.kl.mean:.1e}, value off by at most {report.value_error.worst:.1e}"
        verdict = _VERDICTS[report.verdict].capitalize()
        terminal.say(f"{verdict} ({how}): same top move in {same}{'' if cost else errors}")
    terminal.say(f"Wrote {done.path} ({terminal.format_size(done.size)}) in {done.seconds:.1f} s")


def _print_table(outcomes: list[Outcome]) -> None:
    rows: list[tuple[str, ...]] = [("net", "result", "size", "time", "top move", "output")]
    for outcome in outcomes:
        name, done = outcome.task.source.name, outcome.conversion
        if not done:
            rows.append((name, "FAILED", "", "", "", ""))
            continue
        for remark in _remarks(done):
            terminal.say(f"{name}: {remark}")
        report, size = done.verification, terminal.format_size(done.size)
        result = _VERDICTS[report.verdict] if report else "written"
        same = f"{report.positions - report.other_top_moves}/{report.positions}" if report else ""
        rows.append((name, result, size, f"{done.seconds:.1f} s", same, str(done.path)))
    terminal.say_table(rows)
    failed = sum(outcome.conversion is None for outcome in outcomes)
    terminal.say(f"{len(outcomes) - failed} converted, {failed} failed")


def _remarks(done: Conversion) -> list[str]:
    rescaled = [f"rescaled to fit fp16: {some(done.rescaled)}"] if done.rescaled else []
    return [*done.notes, *rescaled]
