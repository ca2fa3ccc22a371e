"""The conversion of one net on the command line, in this process or in a worker."""

import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from netconv.catalog.locating import Place
from netconv.cli import terminal
from netconv.cli.common import exit_code
from netconv.convert.pipeline import convert
from netconv.convert.result import Conversion
from netconv.formats.format import Format
from netconv.formats.options import Options
from netconv.support import frameworks


@dataclass(frozen=True)
class Task:
    format: Format
    source: Place
    output: Path
    options: Options


@dataclass
class Outcome:
    task: Task
    conversion: Conversion | None = None
    error: str | None = None
    exit_code: int = 0
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, object]:
        done = self.conversion
        return {
            "source": str(self.task.source),
            "output": str(done.path) if done else None,
            "ok": done is not None,
            "error": self.error,
            "bytes": done.size if done else None,
            "seconds": round(done.seconds, 3) if done else None,
            "verification": done.verification.to_json() if done and done.verification else None,
            "quantization": asdict(done.quantization) if done and done.quantization else None,
            "rescaled": list(done.rescaled) if done else [],
            "notes": list(done.notes) if done else [],
            "warnings": self.warnings,
        }


def run_task(task: Task, on_warning: Callable[[str], None]) -> Outcome:
    outcome = Outcome(task)

    def note_warning(message: str) -> None:
        outcome.warnings.append(message)
        on_warning(message)

    try:
        with terminal.warnings_to(note_warning):
            outcome.conversion = convert(task.format, task.source, task.output, task.options)
    except BrokenPipeError:
        raise
    except Exception as failure:
        outcome.error, outcome.exit_code = terminal.explain(failure, task.source), exit_code(failure)
        if frameworks.is_debugging():
            traceback.print_exc()
    return outcome
