"""During a conversion, coremltools formats a whole program six times for a debug log that is switched off,
and validates it four times, although no pass changes it.
"""

from typing import Any


def without_overhead(program: Any) -> Any:
    """For this one program, `str` is empty and only the first validation runs."""
    original = type(program)

    def validate_once(*arguments: Any, **keywords: Any) -> None:
        original.validate(*arguments, **keywords)
        patched.validate = lambda *_, **__: None

    patched: Any = type("Program", (original,), {"__str__": lambda _: "", "validate": validate_once})
    program.__class__ = patched
    return program
