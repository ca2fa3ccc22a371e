"""Prepares text from a file for a message."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Escapes control characters, since names and licences come from untrusted files."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def some(names: Sequence[str], shown: int = 4) -> str:
    """Lists the first few names, and counts the rest."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if names[shown:] else "")
