"""The notice of where a kit's nets come from."""

import textwrap
from collections.abc import Sequence

from netconv.kits.language import KitNet
from netconv.support.text import printable

NOTICE = "NOTICE.txt"  # It is plain text, so that nothing from a net's file can become markup.

_OPENING = """\
This kit holds converted copies of the nets below. A net's licence is its own: converting a net does not
change it, and a file that names none is not thereby free. Check with its authors before you ship it.
"""


def notice(nets: Sequence[KitNet]) -> str:
    return "\n".join([_OPENING, *map(_entry, nets)])


def _entry(net: KitNet) -> str:
    found = net.metadata.find_origin()
    origin = [
        f"Origin: {found.origin}, from {found.origin_url}",
        f"Licence: {found.origin_license or 'not known'}",
    ]
    lines = [
        *(origin if found.origin else []),
        f"Source file: {net.metadata.source}",
        f"SHA-256: {net.metadata.source_sha256 or 'not known'}",
        "Licence text in the file:" + ("" if net.license else " none"),
        *(f"  | {line}" for line in net.license.expandtabs().splitlines()),
    ]
    return f"{net.name}\n" + textwrap.indent("\n".join(map(printable, lines)), "  ") + "\n"
