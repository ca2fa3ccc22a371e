"""Warns when a net is scored on the games that it was tuned on."""

from collections.abc import Sequence
from pathlib import Path

from netconv.errors import warn
from netconv.formats.source import Source
from netconv.support.digest import fingerprints


def warn_of_training_files(sources: Sequence[Source], paths: Sequence[Path]) -> None:
    tuned = [(x.name, files.split(",")) for x in sources if (files := x.runnable.metadata.tuned_files)]
    given = fingerprints(paths) if tuned else {}
    for name, known in tuned:
        if seen := [str(path) for path, fingerprint in given.items() if fingerprint in known]:
            warn(f"{name}: was tuned on {', '.join(seen)}, so its score is too high; score it on other games")
