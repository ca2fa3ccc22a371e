"""Lays out a table within the terminal's width, and breaks lines only between words."""

import textwrap
from collections.abc import Iterator, Sequence

_GAP = "  "


def table_lines(rows: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """The last column wraps. Where that is not enough, each row flows as text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    margin = sum(widths[:-1]) + len(_GAP) * len(widths[:-1])
    for *cells, last in rows:
        start = "".join(cell.ljust(size) + _GAP for cell, size in zip(cells, widths, strict=False))
        if margin + len(last) <= width:
            yield (start + last).rstrip()
        elif margin + max(map(len, last.split()), default=0) <= width:
            yield from wrapped(last, width, start, " " * margin) or [start.rstrip()]
        else:
            yield from wrapped(_GAP.join(filter(None, [*cells, last])), width, "", _GAP)


def wrapped(text: str, width: int, first_indent: str, indent: str) -> list[str]:
    return textwrap.wrap(
        text,
        max(width, 1),
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
