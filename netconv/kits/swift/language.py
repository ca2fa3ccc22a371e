"""Swift, as a language of kits."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.options import CoreMLOptions
from netconv.formats.coreml.systems import SYSTEMS_FOR_SPECIFICATION
from netconv.kits.language import KitNet, Language

# The library's files name its own oldest systems. They are strings, since Swift 6.0 has no `.v26`.
_DECLARATIONS = {"Package.swift": '.iOS("{}.0"), .macOS("{}.0")', "README.md": "iOS {} or macOS {} and later"}


def _complete(root: Path, nets: Sequence[KitNet]) -> None:
    from netconv.formats.coreml.package import Package  # `--help` must not wait for NumPy.

    declare_systems(root, (Package(net.model).spec.specificationVersion for net in nets))
    entries = "".join(
        f"        BundledNet(\n            name: {_literal(net.name)}, fileName: {_literal(net.file_name)},\n"
        f"            fingerprint: {_literal(net.fingerprint)}),\n"
        for net in nets
    )
    (root / "Sources/Lc0Kit/Nets.swift").write_text(
        f"// Written by netconv.\nextension BundledNet {{\n"
        f"    public static let all = [\n{entries}    ]\n}}\n"
    )


def declare_systems(kit: Path, specification_versions: Iterable[int]) -> None:
    """Makes a new kit declare the oldest systems that run all of its models."""
    oldest = min(SYSTEMS_FOR_SPECIFICATION.values())
    needed = SYSTEMS_FOR_SPECIFICATION[max(specification_versions)]
    for name, words in _DECLARATIONS.items():
        path = kit / name
        path.write_text(path.read_text().replace(words.format(*oldest), words.format(*needed)))


def _literal(text: str) -> str:
    """All but the plainest characters are escaped, so that no file's name can become code."""
    escaped = (c if c.isascii() and (c.isalnum() or c in " .-_") else f"\\u{{{ord(c):x}}}" for c in text)
    return f'"{"".join(escaped)}"'


SWIFT = Language(
    command="swift",
    title="Swift package",
    help="""Write a Swift package that plays the nets in an app.

    It holds the nets as Core ML packages, a library for a whole game, and tests that check both on your
    device.""",
    examples="""netconv swift maia-1100.pb.gz -o ChessNets
        netconv swift maia-*.pb.gz -o ChessNets --compress auto --batch 1,8""",
    first_step="its README.md shows how to play",
    format=COREML,
    options=CoreMLOptions,
    sources=Path(__file__).with_name("package"),
    models="Sources/Lc0Kit/Models",
    vectors="Sources/Lc0Proof/Vectors",
    complete=_complete,
)
