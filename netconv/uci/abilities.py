"""Tells which options a net can honour without loading it, since a GUI waits only briefly for them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from netconv.catalog.locating import Download, Place
from netconv.encoding.encoding import recorded_encoding
from netconv.errors import NetconvError
from netconv.formats.registry import format_of
from netconv.lc0.container import is_gzipped
from netconv.lc0.reader import announces_wdl

# Every format keeps its metadata and its tensors' names as plain text, near one end of a file.
_BYTES_AT_EACH_END = 2**18
_INPUT_FORMAT = re.compile(rb"input_format[\W_]{1,6}(\d+)")
_ONE_NUMBER = re.compile(rb"netconv\.value\W{1,6}tanh|/output/value")
_RATING_INPUT = b"elo_self"  # Other converters' exports of Maia-3 have this input.


@dataclass(frozen=True)
class Abilities:
    """The defaults hold for Maia-3, and for a file that does not show what it is until it is loaded."""

    takes_ratings: bool = True
    has_wdl: bool = True


def abilities_of(place: Place) -> Abilities:
    if isinstance(place, Download) and place.published:
        return Abilities(takes_ratings=place.published.family == "maia3")
    path = Path(place)
    with suppress(NetconvError, OSError):  # Loading the net will name the fault.
        format = format_of(path)
        if format and (format.is_net or format.is_for_the_engine):
            return Abilities(takes_ratings=False, has_wdl=announces_wdl(path))
        if format and (path.is_dir() or not is_gzipped(path)):
            text = b"".join(_both_ends(file) for file in (path, *path.rglob("*")) if file.is_file())
            encoding = (found := _INPUT_FORMAT.search(text)) and recorded_encoding(found[1].decode())
            takes_ratings = encoding.takes_ratings if encoding else _RATING_INPUT in text
            return Abilities(takes_ratings, has_wdl=not _ONE_NUMBER.search(text))
    return Abilities()


def _both_ends(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_BYTES_AT_EACH_END)
        file.seek(max(path.stat().st_size - _BYTES_AT_EACH_END, len(start)))
        return start + file.read()
