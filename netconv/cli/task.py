"""The conversion of one net on the command line, in this process or in a worker."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from netconv import frameworks
from netconv.cli import terminal
from netconv.cli.common import exit_code
from netconv.conversion import Conversion, convert
from netconv.model.net import Net
from netconv.targets.options import Options


@dataclass(frozen=True)
class Task:
    source: Path
    output: Path
    options: Options
    trainer_model: dict[str, Any] | None  # the `model` section of the trainer's config


@dataclass
class Outcome:
    task: Task
    conversion: Conversion | None = None
    error: str | None = None
    exit_code: int = 0
    traceback: str | None = None
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        done = self.conversion
        return {
            "source": str(self.task.source),
            "output": str(done.path) if done else None,
            "ok": done is not None,
            "error": self.error,
            "bytes": done.size if done else None,
            "seconds": round(done.seconds, 3) if done else None,
            "verification": done.verification.to_json() if done and done.verification else None,
            "rescaled": list(done.rescaled) if done else [],
            "notes": list(done.notes) if done else [],
            "warnings": self.warnings,
        }


def run_task(task: Task, on_warning: Callable[[str], None]) -> Outcome:
    outcome = Outcome(task)

    def note_warning(message: str) -> None:
        outcome.warnings.append(message)
        on_warning(message)

    def compare_with_config(net: Net) -> None:
        if task.trainer_model:
            from netconv.cli.trainer import warn_of_disagreements

            warn_of_disagreements(task.trainer_model, net)

    try:
        with terminal.warnings_to(note_warning):
            outcome.conversion = convert(task.source, task.output, task.options, on_read=compare_with_config)
    except BrokenPipeError:
        raise
    except Exception as failure:
        outcome.error, outcome.exit_code = terminal.explain(failure, task.source), exit_code(failure)
        outcome.traceback = traceback.format_exc() if frameworks.is_debugging() else None
    return outcome
