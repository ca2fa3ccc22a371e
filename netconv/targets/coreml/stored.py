"""Finds a layer's weights in a package, by the names that netconv gives its operations."""

from netconv.model.tensor import Stored
from netconv.targets.coreml.runner import Runner


class StoredWeights:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.operations = {operation.name: operation for operation in runner.package.operations}

    def __call__(self, layer: str, role: str) -> Stored | None:
        # A layer with numbers for each square is two operations: a product, and then a sum.
        whole, product = self.operations.get(layer), self.operations.get(f"{layer}_product")
        if whole is None:
            return self._constant([layer]) if role == "weight" else None  # smolgen's shared matrix
        if product and whole.kind == "add" and role != "weight":
            table = self._constant((product if role == "multiply" else whole).inputs("y"))
            return table and Stored(table.values.reshape(-1, 64).T, table.is_compressed)
        return self._constant((product or whole).inputs(role))

    def _constant(self, names: list[str]) -> Stored | None:
        constant = self.runner.package.constants.get(names[0]) if names else None
        return Stored(self.runner.stored(constant.name), constant.kind != "const") if constant else None
