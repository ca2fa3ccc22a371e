"""Turns a model's win/draw/loss into probabilities, whether it gives logits or probabilities."""

from dataclasses import dataclass

import numpy as np

from netconv.errors import warn
from netconv.model.contract import Metadata
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import softmax

_LOOSE_TOLERANCE = 0.03  # enough for a softmax in 8 bits


@dataclass
class WdlReader:
    """Checks what a model declares against the numbers of its runs, and warns once if they disagree."""

    name: object
    softmaxed: bool | None  # what the model declares, if anything
    has_given_logits: bool = False
    has_warned: bool = False

    @staticmethod
    def of(name: object, metadata: Metadata, by_names: bool | None) -> "WdlReader":
        """The metadata decides. `by_names` is what the tensors' names imply."""
        return WdlReader(name, by_names if metadata.softmaxed is None else metadata.softmaxed)

    def probabilities(self, numbers: Array, output: str) -> Array:
        if not self.has_given_logits:
            finite = numbers[np.isfinite(numbers).all(axis=1)]
            if not len(finite):
                return np.full_like(numbers, np.nan)
            # Logits can resemble probabilities by chance, so only a close fit overrules their declaration.
            tolerance = _rounding_error(finite) if self.softmaxed is False else _LOOSE_TOLERANCE
            if finite.min() < -tolerance or np.abs(finite.sum(axis=1) - 1).max() > tolerance:
                self.has_given_logits = True

        if self.has_given_logits:
            if self.softmaxed:
                self.warn_once(
                    f"{output} should give probabilities, but gives logits; netconv applies the softmax, "
                    "but Lc0 will not: add a softmax, or make the net with `netconv wrap`"
                )
            with np.errstate(invalid="ignore"):
                return softmax(numbers)
        if self.softmaxed is False:
            self.warn_once(
                f"{output} gives probabilities, but is declared as logits; netconv takes them as they are, "
                "but other programs will apply softmax twice: remove its softmax"
            )
        return np.where(np.isfinite(numbers), numbers.clip(0, 1), numbers)

    def warn_once(self, message: str) -> None:
        if not self.has_warned:
            self.has_warned = True
            warn(f"{self.name}: {message}")


def _rounding_error(numbers: Array) -> float:
    """How far from 1 a softmax may add up, in the narrowest type that holds these float32 numbers."""
    if not (numbers.view(np.uint32) & 0xFFFF).any():  # bfloat16
        return 1e-2
    with np.errstate(over="ignore"):
        return 2e-3 if (numbers.astype(np.float16) == numbers).all() else 1e-5
