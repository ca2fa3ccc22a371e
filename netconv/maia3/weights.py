"""Hands out a checkpoint's tensors as layers, and checks each one's shape and numbers."""

from collections.abc import Collection

import numpy as np

from netconv.errors import NetconvError
from netconv.maia3.checkpoint import Checkpoint, View
from netconv.maia3.safetensors_file import SafetensorsFile
from netconv.model.layers import Dense, Norm
from netconv.model.tensor import Tensor
from netconv.support import progress

LAYER_NORM_EPSILON, RMS_NORM_EPSILON = 1e-5, 2.0**-23
MAX_PARAMETERS = 500_000_000  # With strides of 0, a small file can claim any number.


class Weights:
    """Tensors go by their current names. Older files say `smolgen` where newer ones say `gab`."""

    def __init__(self, checkpoint: Checkpoint | SafetensorsFile) -> None:
        self._checkpoint = checkpoint
        self._stored_names = {name.replace("smolgen", "gab"): name for name in checkpoint.entries}
        if len(self._stored_names) < len(checkpoint.entries):
            raise NetconvError("the checkpoint has the same tensor under both names, gab and smolgen")
        self._taken: dict[str, View] = {}

    @property
    def names(self) -> Collection[str]:
        return self._stored_names.keys()

    def unused(self) -> list[str]:
        return [name for name in self.names if name not in self._taken]

    def view(self, name: str, *shape: int | None) -> View:
        """None stands for any size."""
        if name not in self.names:
            raise NetconvError(f"the Maia-3 is incomplete: {name} is missing")
        view = self._checkpoint.view(self._stored_names[name])
        if len(shape) != len(view.shape) or any(
            wanted not in (None, size) for wanted, size in zip(shape, view.shape, strict=True)
        ):
            needed = " x ".join(str(size or "any") for size in shape)
            raise NetconvError(f"{name} has the shape {view.shape}, where the other layers need {needed}")
        self._taken[name] = view
        return view

    def tensor(self, name: str, *shape: int | None) -> Tensor:
        return lazy(name, self.view(name, *shape))

    def dense(
        self, name: str, stem: str, inputs: int, outputs: int | None = None, bias: bool = True
    ) -> Dense:
        weight = self.tensor(f"{stem}.weight", outputs, inputs)
        return Dense(name, weight, self.tensor(f"{stem}.bias", weight.shape[0]) if bias else None)

    def layer_norm(self, name: str, stem: str, width: int) -> Norm:
        gamma, beta = self.tensor(f"{stem}.weight", width), self.tensor(f"{stem}.bias", width)
        return Norm(name, gamma, beta, LAYER_NORM_EPSILON)

    def rms_norm(self, name: str, stem: str, width: int) -> Norm:
        return Norm(name, self.tensor(f"{stem}.weight", width), None, RMS_NORM_EPSILON)

    def parameters(self, copies: Collection[str]) -> int:
        """Counts the weights that have been handed out, apart from the tensors that repeat another."""
        return sum(view.size for name, view in self._taken.items() if name not in copies)

    def require_finite(self) -> None:
        """Reads all that has been handed out once, so that a damaged file is refused now and not later."""
        if self.parameters(copies=()) > MAX_PARAMETERS:
            raise NetconvError(f"has more than {MAX_PARAMETERS:,} weights, the limit")
        for index, (name, view) in enumerate(self._taken.items()):
            progress.report("reading", index / len(self._taken))
            if not np.isfinite(view.values()).all():
                raise NetconvError(f"{name} has weights that are not finite (NaN or infinity)")


def lazy(name: str, view: View) -> Tensor:
    return Tensor(name, view.shape, lambda _: view.values())
