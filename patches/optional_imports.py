"""coremltools imports every framework that it finds installed, which takes seconds."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def hidden_modules(names: Iterable[str]) -> Iterator[None]:
    """Inside, importing these fails as if they were not installed, unless they are already imported."""
    hidden = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
