"""Rewrites the convolutions of a graph as matrix products, by Winograd's method.

The transforms are matrix products too if the squares are the first axis. So from the first convolution to
the heads, a board is (64, batch, channels), and not (batch, channels, 8, 8).
"""

from collections.abc import Mapping

import numpy as np

from netconv.formats.onnx.graph import Graph
from netconv.formats.onnx.ops import Value
from netconv.formats.onnx.proto import proto
from netconv.model.layers import Conv
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.model.walk import layers_of
from netconv.model.winograd import BACK, FORTH, KERNEL

SMALLEST_FASTER_BATCH = 12  # On a native CPU, a narrow tower breaks even at a batch of about 8.

_MOVE_TABLE = "policy_moves_table"
_ELEMENTWISE = {"Add", "Sub", "Mul", "Div", "Relu", "Exp", "Erf", "Sigmoid", "Tanh"}
# A runtime holds the transformed weights, which are four times as large: 400 MB for this many.
_MOST_WEIGHTS_UNASKED = 25_000_000


def transformable_weights(net: Net) -> int:
    """The number of weights in the net's 3x3 convolutions."""
    return sum(layer.weight.size for layer in _convolutions(net).values() if layer.kernel_size == 3)


def suits_winograd(net: Net) -> bool:
    """Whether netconv uses the method without being asked, where it knows that a CPU will run the net."""
    return 0 < transformable_weights(net) <= _MOST_WEIGHTS_UNASKED


def rewrite(graph: Graph, net: Net, outputs: list[str]) -> None:
    """The stored weights stay as they are."""
    old_nodes, graph.nodes = graph.nodes, {}
    rewriter = _Rewriter(graph, _convolutions(net))
    for node in old_nodes.values():
        rewriter.add(node)
    # Short names, and the table of moves in 32 bits, make up for the bytes of the added nodes and matrices.
    if table := graph.weights.get(_MOVE_TABLE):
        graph.weights[_MOVE_TABLE] = table._replace(dtype=np.dtype("<i4"))
    graph.shorten_names(outputs)


def _convolutions(net: Net) -> dict[str, Conv]:
    return {x.name: x for x in layers_of(net) if isinstance(x, Conv)}


class _Rewriter:
    def __init__(self, graph: Graph, layers: Mapping[str, Conv]) -> None:
        self.graph, self.layers = graph, layers
        # These have the shape (64, batch, channels), and are found by the value that each stands for.
        self.boards: dict[str, Value] = {}
        self.matrices = {
            name: graph.constant(f"constant_{name}", matrix.astype(graph.dtype))
            for name, matrix in _matrices().items()
        }

    def add(self, node: "proto.NodeProto") -> None:
        board = next((self.boards[x] for x in node.input if x in self.boards), None)
        if node.op_type == "Conv" and node.name in self.layers:
            self._define(node.name, self._conv(self.layers[node.name], *node.input))
        elif board and node.op_type in _ELEMENTWISE:
            operands = [self._operand(x, board.channels) for x in node.input]
            self._define(node.name, Value(self._node(node.op_type, *operands), board.channels))
        elif board and node.op_type == "GlobalAveragePool":
            self._reshape(self._apply("mean", board.name, [64, -1]), [-1, board.channels, 1, 1], node.name)
        else:
            self.graph.nodes[node.name] = node

    def _define(self, name: str, board: Value) -> None:
        """Also offers the value in its old layout. Those nodes are dropped unless a head reads them."""
        self.boards[name] = board
        squares_last = self._node("Transpose", self._reshape(board.name, [64, -1]))
        self._reshape(squares_last, [-1, board.channels, 8, 8], name)

    def _squares_first(self, x: str, channels: int) -> str:
        if x in self.boards:
            return self.boards[x].name
        return self._reshape(self._node("Transpose", self._reshape(x, [-1, 64])), [64, -1, channels])

    def _operand(self, x: str, channels: int) -> str:
        if x in self.boards:
            return self.boards[x].name
        if x in self.graph.weights:  # a single number
            return x
        return self._reshape(x, [-1, channels])  # a number for each channel, from squeeze-excitation

    def _conv(self, layer: Conv, x: str, weight: str, bias: str) -> Value:
        outputs, inputs = layer.weight.shape[:2]
        x = self._squares_first(x, inputs)
        if layer.kernel_size == 1:
            y = self._node("MatMul", x, self._node("Transpose", self._reshape(weight, [outputs, inputs])))
            return Value(self._node("Add", y, bias), outputs)

        # Both factors are constants, so a runtime computes this once, as it loads the model.
        weight = self._node("Einsum", self.matrices["kernel"], weight, equation="pyx,oiyx->pio")
        x = self._apply("ranks", x, [8, -1])  # (6 points, 2 tiles, 8 files, ...)
        x = self._apply("files", x, [6, 16, -1])  # (6x6 points, 2x2 tiles, ...)
        y = self._node("MatMul", self._reshape(x, [36, -1, inputs]), weight)
        y = self._apply("files_back", y, [6, 24, -1])
        y = self._apply("ranks_back", y, [12, -1])
        return Value(self._node("Add", self._reshape(y, [64, -1, outputs]), bias), outputs)

    def _apply(self, matrix: str, x: str, shape: list[int]) -> str:
        return self._node("MatMul", self.matrices[matrix], self._reshape(x, shape))

    def _reshape(self, x: str, shape: list[int], name: str = "") -> str:
        return self._node("Reshape", x, self.graph.integers(shape), name=name)

    def _node(self, kind: str, *inputs: str, name: str = "", **attributes: str) -> str:
        return self.graph.node(kind, list(inputs), name or f"winograd_{len(self.graph.nodes)}", **attributes)


def _matrices() -> dict[str, Array]:
    def for_both_halves(line: Array) -> Array:
        """Transforms the files, and moves the ranks' tile behind the points, where the product needs it."""
        return np.reshape(np.einsum("pts,hg->phtgs", line.reshape(6, 2, 8), np.eye(2)), (24, 16))

    return {
        "kernel": KERNEL.reshape(36, 3, 3),
        "ranks": FORTH,
        "files": for_both_halves(FORTH),
        "files_back": for_both_halves(BACK.T).T,
        "ranks_back": BACK,
        "mean": np.full((1, 64), 1 / 64),
    }
