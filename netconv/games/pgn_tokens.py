"""Cuts a PGN into tokens. Text that is no token becomes one of the kind "unknown": nothing is skipped."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from netconv.games.notation import MOVE, QUOTES, RESULT, NumberedLines, plain

_TAG_NAME = rf"\[\s*\w+\s*[{QUOTES}]"
TAG_START = re.compile(rf"\s*{_TAG_NAME}")
_LONGEST_COMMENT = 10_000  # Only so many characters of a comment are kept.

# The first pattern that fits counts. A tag's value stops at the next tag, which keeps the time linear.
_KINDS = {
    "tag": rf"\[\s*(?P<name>\w+)\s*[{QUOTES}](?P<value>(?:(?!{_TAG_NAME}).)*?)[{QUOTES}]\s*\]",
    "comment": r"\{[^}]*\}|;.*",
    "open_comment": r"\{.*",
    "result": RESULT,
    # A move must follow a space or punctuation, or an unknown figurine before it would make it a pawn's.
    "move": rf"(?<![^\s.,(){{}}\]+#!?]){MOVE}",
    "null_move": r"(?:--|Z0|0000|@@@@)(?![\w/+-])",
    "number": r"[0-9]{1,4}(?:\s*\.[\s.]*|(?=\s)|$)",
    "variation": r"\(",
    "variation_end": r"\)",
    # A lone N marks a novelty, unless it may be a knight that a space has parted from its square.
    "annotation": r"\$[0-9]+|[-+=]/?[-+=∞]|[!?+#=,±∓⩱⩲∞□○⊙⨀⟳→↑⇄⇆∆Δ⌓‼⁇⁈⁉]|\.{2,}|e\.?p\b\.?"
    r"|N\b(?!\s*[a-h]?[1-8]?[-x:]?[a-h][1-8])",
    "unknown": r"[^\s(){;]+",
}
_TOKEN = re.compile(r"\s*(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()) + ")")


class Token(NamedTuple):
    kind: str  # This is a key of `_KINDS`, or "blank_line".
    text: str  # A tag has its value here.
    line: int
    name: str = ""  # Only a tag has one.


def tokens(lines: NumberedLines) -> Iterator[Token]:
    """A comment over several lines is one token. "open_comment" is one that is never closed."""
    open_since, comment = 0, ""
    for number, line in lines:
        if open_since and TAG_START.match(line):
            yield Token("open_comment", "", open_since)
            open_since = 0
        elif open_since:
            inside, end, line = line.partition("}")
            comment = (comment + inside)[-_LONGEST_COMMENT:]
            if not end:
                continue
            yield Token("comment", comment, open_since)
            open_since = 0
        elif line.startswith("%"):
            continue
        elif not line.strip():
            yield Token("blank_line", "", number)
        text = plain(line).rstrip()
        for match in _TOKEN.finditer(text):
            if (kind := str(match.lastgroup)) == "open_comment":
                open_since, comment = number, match[kind] + " "
            elif kind == "tag":
                yield Token(kind, re.sub(r'\\(["\\])', r"\1", match["value"]), number, match["name"])
            else:
                yield Token(kind, match[kind], number)
    if open_since:
        yield Token("open_comment", "", open_since)
