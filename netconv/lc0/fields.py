"""Reads the flat tensors of a message, and checks every size and number on the way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from netconv.errors import NetconvError
from netconv.lc0.decoding import BFLOAT16, FLOAT16, FLOAT32, LINEAR16, decode
from netconv.lc0.payloads import Payloads
from netconv.lc0.schema import Message
from netconv.model.layers import Conv
from netconv.model.tensor import Array, Tensor

_BYTES_PER_NUMBER = {0: 2, LINEAR16: 2, FLOAT16: 2, BFLOAT16: 2, FLOAT32: 4}
BATCH_NORM_EPSILON = np.float32(1e-5)


@dataclass(frozen=True)
class Fields:
    """A message of weights, and the path by which errors name it."""

    message: Message
    path: str
    payloads: Payloads

    def child(self, field: str) -> Self:
        """Steps into a field or, given a number, into that item of a list."""
        if field.isdecimal():
            return type(self)(self.message[int(field)], f"{self.path}[{field}]", self.payloads)
        return type(self)(getattr(self.message, field), f"{self.path}.{field}", self.payloads)

    def has(self, field: str) -> bool:
        """Whether a tensor, or any tensor of a message, has numbers."""
        return any(layer.params for layer in stored_layers(getattr(self.message, field)))

    def parameters(self) -> int:
        return sum(
            len(self.payloads.of(x)) // _BYTES_PER_NUMBER.get(x.encoding, 2)
            for x in stored_layers(self.message)
        )

    def size(self, field: str) -> int:
        layer, path = getattr(self.message, field), f"{self.path}.{field}"
        if layer.encoding not in _BYTES_PER_NUMBER:
            raise NetconvError(f"{path} has the unknown encoding {layer.encoding}")
        size, extra_bytes = divmod(len(self.payloads.of(layer)), _BYTES_PER_NUMBER[layer.encoding])
        if extra_bytes:
            raise NetconvError(f"{path} is damaged: its bytes end in the middle of a number")
        return size

    def rows(self, field: str, width: int) -> int:
        """Counts a tensor's rows of `width` numbers, for a size that nothing else in the file gives."""
        size = self.size(field)
        if size == 0:
            raise NetconvError(f"{self.path}.{field} is missing")
        if size % width:
            raise NetconvError(f"{self.path}.{field} has {size} numbers, expected a multiple of {width}")
        return size // width

    def tensor(self, field: str, *shape: int) -> Tensor:
        layer = getattr(self.message, field)
        data = self.payloads.of(layer)
        tensor = Tensor(f"{self.path}.{field}", shape, lambda dtype: decode(layer, data, dtype))
        if (found := self.size(field)) != tensor.size:
            problem = "has the wrong size" if found else "is missing"
            factors = f" ({' x '.join(map(str, shape))})" if len(shape) > 1 else ""
            raise NetconvError(
                f"{tensor.name} {problem}: expected {tensor.size} numbers{factors}, found {found}"
            )
        if not np.isfinite(self.peak(field)):
            raise NetconvError(f"{tensor.name} holds numbers that are not finite (NaN or infinity)")
        return tensor

    def peak(self, field: str) -> np.float32:
        """Returns the largest magnitude, or NaN. A linear16 tensor need not be decoded for that."""
        layer = getattr(self.message, field)
        is_linear = layer.encoding in (0, LINEAR16)
        values = [layer.min_val, layer.max_val] if is_linear else decode(layer, self.payloads.of(layer))
        with np.errstate(invalid="ignore"):
            return np.float32(np.abs(values).max())

    def as_conv(self, name: str, inputs: int, kernel: int, outputs: int | None = None) -> Conv:
        outputs = outputs or self.size("biases") or self.size("bn_means")
        outputs = outputs or self.rows("weights", inputs * kernel * kernel)
        weight = self.tensor("weights", outputs, inputs, kernel, kernel)

        def vector(field: str, default: float) -> Array:
            if self.has(field):
                return self.tensor(field, outputs).array()
            return np.full(outputs, default, np.float32)

        bias = vector("biases", 0)
        if self.has("bn_means"):
            variance = self.tensor("bn_stddivs", outputs).array()  # it holds variances, despite its name
            with np.errstate(all="ignore"):
                scale = vector("bn_gammas", 1) / np.sqrt(variance + BATCH_NORM_EPSILON)
                bias = (bias - vector("bn_means", 0)) * scale + vector("bn_betas", 0)
                peaks = scale * self.peak("weights")
            if not np.isfinite([bias, peaks]).all():
                cause = ": bn_stddivs holds a negative variance" if variance.min() < 0 else ""
                raise NetconvError(f"{self.path} is not finite after folding its batch norm{cause}")
            layer, data = self.message.weights, self.payloads.of(self.message.weights)
            weight = Tensor(weight.name, weight.shape, lambda dtype: decode(layer, data, dtype, scale))
        return Conv(name, weight, Tensor.of(f"{self.path}.biases", bias))


def stored_layers(message: Message) -> Iterator[Message]:
    """Yields every tensor's message, at any depth."""
    if message.DESCRIPTOR.name == "Layer":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if hasattr(value, "add") else [value]:
                yield from stored_layers(child)
