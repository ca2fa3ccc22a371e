"""The inputs and outputs of an ONNX model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netconv.formats.onnx.ops import Value
from netconv.model.contract import Outputs

BATCH = "batch"  # This axis is free, unless the user has fixed the batch size.
FLOAT = np.dtype("<f4")

# Adds the net to the graph, given the name of its planes.
AddNet = Callable[[str], Outputs[Value]]


class Port(NamedTuple):
    """A name in the shape is a free axis."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


class Ports(NamedTuple):
    inputs: list[Port]
    outputs: list[Port]
