"""Makes a kit declare the oldest systems that run all of its models."""

from collections.abc import Iterable
from pathlib import Path

# iOS and macOS, by Core ML's specification version.
_SYSTEMS = {6: (15, 12), 7: (16, 13), 8: (17, 14), 9: (18, 15), 10: (26, 26)}
# Versions are strings in the manifest, since Swift 6.0 has no `.v26`.
_DECLARATIONS = {"Package.swift": '.iOS("{}.0"), .macOS("{}.0")', "README.md": "iOS {} or macOS {} and later"}


def declare_systems(kit: Path, specification_versions: Iterable[int]) -> None:
    """Raises the versions in a new kit's files, which name the library's own minimum."""
    oldest, needed = _SYSTEMS[min(_SYSTEMS)], _SYSTEMS[max(specification_versions)]
    for name, words in _DECLARATIONS.items():
        path = kit / name
        path.write_text(path.read_text().replace(words.format(*oldest), words.format(*needed)))
