"""Loads and writes Core AI models."""

from pathlib import Path

from netconv.errors import explained
from netconv.formats.coreai.format import COREAI
from netconv.formats.options import Options
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source
from netconv.support import frameworks

# First, so that a user without the library learns what to install: the pin of the extra `netconv[coreai]`.
frameworks.load("coreai.authoring", "coreai-core==1.0.0b3")

from netconv.formats.coreai.load import load_model  # noqa: E402
from netconv.formats.coreai.write import write_model  # noqa: E402


def load(path: Path) -> Source:
    return Source(COREAI.name, COREAI.title, path, lambda: load_model(path))


def settings(plan: Plan[None], source: Source, options: Options) -> None:
    source.require_net()


def write(job: Job[None]) -> Written:
    with frameworks.quiet(), explained("Core AI's library failed"):
        write_model(job.require_net(), job.path, job.plan.batches or (1,), job.metadata)
    return Written()
