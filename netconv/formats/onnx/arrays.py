"""Lets an interface write its part of the graph much as it would write NumPy.

An `Expression` stands for an array in the graph, and each of its operators adds a node. Whole numbers are
int32. Only what ONNX Runtime 1.15 can compute is offered.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from netconv.formats.onnx.graph import Graph
from netconv.formats.onnx.ports import FLOAT, Port
from netconv.formats.onnx.proto import tensor_type

_END = 2**31 - 1


@dataclass
class Arrays:
    """Makes the expressions of one graph."""

    graph: Graph
    _numbers: "count[int]" = field(default_factory=count)

    def named(self, name: str) -> "Expression":
        return Expression(self, name)

    def of(self, values: "Operand") -> "Expression":
        if isinstance(values, Expression):
            return values
        array = np.asarray(values)
        if array.dtype.kind == "f":
            return self._constant(array.astype("<f4"))
        if array.size < 256:
            return self._constant(array.astype("<i4"))
        # A table is stored in the fewest bytes, and the runtime widens it as it loads the model.
        narrow = next(x for x in ("u1", "i1", "<i2", "<i4") if (array.astype(x) == array).all())
        return self._constant(array.astype(narrow)).cast()

    def node(self, kind: str, *inputs: "Operand", **attributes: Any) -> "Expression":
        names = [self.of(x).name for x in inputs]
        return self.named(self.graph.node(kind, names, self.new_name(kind.lower()), **attributes))

    def sizes(self, *sizes: int) -> "Expression":
        """Shapes and axes are int64."""
        return self.named(self.graph.integers(list(sizes)))

    def join(self, *parts: "Operand", axis: int = 0) -> "Expression":
        return self.node("Concat", *parts, axis=axis)

    def _constant(self, array: np.ndarray[Any, Any]) -> "Expression":
        name = self.new_name("table") if array.ndim else f"interface_{array.dtype.name}_{array}"
        return self.named(self.graph.constant(name, array))

    def new_name(self, kind: str) -> str:
        return f"interface_{kind}_{next(self._numbers)}"


def _operator(kind: str) -> Callable[["Expression", "Operand"], "Expression"]:
    return lambda self, other: self.apply(kind, other)


@dataclass(frozen=True)
class Expression:
    arrays: Arrays
    name: str

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __floordiv__, __mod__ = _operator("Div"), _operator("Div"), _operator("Mod")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __or__, __matmul__ = _operator("Or"), _operator("MatMul")
    equals, at_least, at_most = _operator("Equal"), _operator("Max"), _operator("Min")

    def __getitem__(self, key: "slice | tuple[slice, slice] | Operand") -> "Expression":
        """Takes a slice of the rows or of the columns, or the rows with these numbers."""
        if not isinstance(key, slice | tuple):
            return self.apply("Gather", key)
        part, axis = (key, 0) if isinstance(key, slice) else (key[1], 1)
        return self.apply("Slice", *map(self.arrays.sizes, (part.start or 0, part.stop or _END, axis)))

    def apply(self, kind: str, *others: "Operand", **attributes: Any) -> "Expression":
        return self.arrays.node(kind, self, *others, **attributes)

    def column(self, index: "Operand") -> "Expression":
        return self.apply("Gather", index, axis=1)

    def in_each_row(self, columns: "Expression", row_starts: "Operand") -> "Expression":
        """As NumPy's `take_along_axis`. ONNX Runtime's own operator wakes its threads, which is slower."""
        return self.reshape(-1)[columns + row_starts]

    def look_up(self, table: ArrayLike) -> "Expression":
        """The table's row for each of these numbers."""
        return self.arrays.of(table)[self]

    def look_up_many(self, table: "Operand") -> "Expression":
        """As `look_up`, but both arrays must be flat. It takes a tenth of the time for each number."""
        return self.arrays.node("GatherElements", table, self)

    def following(self) -> "Expression":
        """Gives each number of a flat array the one after it, and the last a 0."""
        return self.arrays.join(self[1:], [0])

    def where(self, if_true: "Operand", if_false: "Operand") -> "Expression":
        return self.apply("Where", if_true, if_false)

    def cast(self, dtype: DTypeLike = np.int32) -> "Expression":
        return self.apply("Cast", to=tensor_type(np.dtype(dtype)))

    def reshape(self, *shape: int) -> "Expression":
        return self.apply("Reshape", self.arrays.sizes(*shape))

    def size(self) -> "Expression":
        return self.apply("Size").cast()

    def reduce(self, kind: str, axis: int = -1, keepdims: bool = False) -> "Expression":
        graph, name = self.arrays.graph, self.arrays.new_name(f"reduce{kind.lower()}")
        return self.arrays.named(graph.reduce(kind, self.name, [axis], name, keepdims=int(keepdims)))

    def sums_before(self) -> "Expression":
        """Gives each number of a flat array the sum of those before it."""
        return self.apply("CumSum", 0, exclusive=1)

    def output(self, name: str, *shape: int | str) -> Port:
        """Makes this float32 array an output of the model."""
        self.arrays.graph.node("Identity", [self.name], name)
        return Port(name, FLOAT, shape)


Operand = Expression | ArrayLike
