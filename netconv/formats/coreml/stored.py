"""Finds a layer's weights in a package, by the names that netconv gives its operations."""

import numpy as np

from netconv.formats.coreml.simulator import Simulator
from netconv.model.tensor import Stored


class StoredWeights:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.operations = {operation.name: operation for operation in simulator.package.operations}

    def __call__(self, layer: str, role: str) -> Stored | None:
        # A layer with numbers for each square is two operations: a product, and then a sum.
        whole, product = self.operations.get(layer), self.operations.get(f"{layer}_product")
        if whole is None:
            return self._constant([layer]) if role == "weight" else None  # smolgen's shared matrix
        if product and whole.kind == "add" and role != "weight":
            table = self._constant((product if role == "multiply" else whole).inputs("y"))
            return table and Stored(table.values.reshape(-1, 64).T, table.is_compressed)
        if whole.kind == "mul":  # the end of an RMS norm
            return self._constant(whole.inputs("y"))
        stored = self._constant((product or whole).inputs(role))
        planes = self.operations.get(f"{layer}_planes")
        if stored and planes and role == "weight" and (scales := self._constant(planes.inputs("y"))):
            return Stored(stored.values * scales.values, stored.is_compressed)
        result = self.operations.get(f"{layer}_unscaled")
        if stored and result and (scales := self._constant(result.inputs("y"))):
            by_output = stored.values.reshape(len(stored.values), -1).astype(np.float32)
            return Stored(by_output * scales.values.reshape(-1, 1), stored.is_compressed)
        return stored

    def _constant(self, names: list[str]) -> Stored | None:
        constant = self.simulator.package.constants.get(names[0]) if names else None
        return Stored(self.simulator.stored(constant.name), constant.kind != "const") if constant else None
