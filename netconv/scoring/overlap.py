"""Warns when a net is scored on the games that it was tuned on."""

from collections.abc import Sequence

from netconv.errors import warn
from netconv.formats.source import Source


def warn_of_training_files(sources: Sequence[Source], fingerprints: dict[str, str]) -> None:
    for source in sources:
        known = source.runnable.metadata.tuned_files.split(",")
        if seen := ", ".join(name for name, fingerprint in fingerprints.items() if fingerprint in known):
            warn(f"{source.name}: was tuned on {seen}, so its score is too high; score it on other games")
