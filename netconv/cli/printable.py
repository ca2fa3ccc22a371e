"""Keeps text from a file as text on a terminal."""


def printable(text: str) -> str:
    """Escapes control characters, since names and licences come from untrusted files."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
