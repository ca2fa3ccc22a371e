"""Finds a layer's weights in a package, by the names that netconv gives its operations."""

from netconv.model.tensor import Array
from netconv.targets.coreml.runner import Runner


class StoredWeights:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.operations = {operation.name: operation for operation in runner.package.operations}

    def __call__(self, layer: str, role: str) -> Array | None:
        # A layer with numbers for each square is two operations: a product, and then a sum.
        whole, product = self.operations.get(layer), self.operations.get(f"{layer}_product")
        if whole is None:
            is_shared = role == "weight" and layer in self.runner.package.constants
            return self.runner.stored(layer) if is_shared else None
        if product and whole.kind == "add" and role != "weight":
            table = self._constant((product if role == "multiply" else whole).inputs("y"))
            return None if table is None else table.reshape(-1, 64).T
        return self._constant((product or whole).inputs(role))

    def _constant(self, names: list[str]) -> Array | None:
        return self.runner.stored(names[0]) if names and names[0] in self.runner.package.constants else None
