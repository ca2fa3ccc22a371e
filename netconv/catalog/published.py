"""The published nets that netconv knows by name, as `nets.json` lists them."""

import difflib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_USUAL_SUFFIX = re.compile(r"\.(pb(\.gz)?|pt|safetensors)$")


@dataclass(frozen=True)
class PublishedNet:
    """A fact that could not be read from the file or from its publisher is None."""

    name: str
    family: str
    bytes: int | None
    license: str | None
    url: str
    sha256: str | None
    gunzipped_sha256: str | None  # Some browsers unpack a file as they download it.


@cache
def published_nets() -> dict[str, PublishedNet]:
    entries = json.loads(Path(__file__).with_name("nets.json").read_bytes())
    return {entry["name"]: PublishedNet(**entry) for entry in entries}


def nearest_name(mistyped: str) -> str | None:
    word = _USUAL_SUFFIX.sub("", mistyped.lower())
    # Of names that are equally near, such as all the Maias, the first in the list wins.
    likeness = {name: difflib.SequenceMatcher(None, word, name).ratio() for name in published_nets()}
    nearest = max(likeness, key=likeness.__getitem__)
    return nearest if likeness[nearest] >= 0.6 else None
