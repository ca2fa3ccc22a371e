"""coremltools formats a whole program six times during a conversion, for a debug log that is switched off."""

from typing import Any


def without_text(program: Any) -> Any:
    """Makes `str(program)` empty, for this one program."""
    program.__class__ = type("Program", (type(program),), {"__str__": lambda _: ""})
    return program
