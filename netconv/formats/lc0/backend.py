"""Loads and writes native nets."""

from pathlib import Path

from netconv.formats.lc0.write import write_net
from netconv.formats.options import Options
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import NetSource, Source
from netconv.lc0.reader import read_net, with_heads
from netconv.model.contract import Metadata


def load(path: Path) -> Source:
    """With the heads that were chosen when it was written, if it has them."""
    net = read_net(path)
    made = Metadata.from_entries(net.file.provenance)
    if made.policy_head in net.file.policy_heads and made.value_head in net.file.value_heads:
        net = with_heads(net, made.policy_head, made.value_head)
    return NetSource.of(net)


def settings(plan: Plan[None], source: Source, options: Options) -> None:
    source.require_net()


def write(job: Job[None]) -> Written:
    return Written(write_net(job.require_net(), job))
