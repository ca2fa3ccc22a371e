"""Spells activations out in simple operations, for the formats that lack them or compute them badly."""

from collections.abc import Callable
from typing import TypeVar

from netconv.model.layers import Activation

T = TypeVar("T")

SELU_SCALE, SELU_ALPHA = 1.05070098, 1.67326324


def spell_out(step: Callable[..., T], x: T, activation: Activation, name: str) -> T:
    """`step(kind, name, *operands)` adds one operation, of ONNX's kinds. An operand may be a plain number."""
    if activation is Activation.MISH:
        # The Neural Engine's softplus gives 0 above about 10.4, so this is x / (1 + 2 / (e * (e + 2))).
        # Where e overflows or vanishes, the divisions still end at the right limit, which is x or 0.
        e = step("Exp", f"{name}_exp", x)
        product = step("Mul", f"{name}_product", e, step("Add", f"{name}_exp_plus_2", e, 2))
        ratio = step("Div", f"{name}_ratio", 2, product)
        return step("Div", name, x, step("Add", f"{name}_divisor", ratio, 1))
    if activation is Activation.SELU:
        positive = step("Relu", f"{name}_positive", x)
        e = step("Exp", f"{name}_exp", step("Sub", f"{name}_negative", x, positive))
        tail = step("Mul", f"{name}_tail", step("Sub", f"{name}_exp_minus_1", e, 1), SELU_ALPHA)
        return step("Mul", name, step("Add", f"{name}_elu", positive, tail), SELU_SCALE)
    if activation is Activation.RELU_SQUARED:
        return step("Mul", name, *[step("Relu", f"{name}_relu", x)] * 2)
    if activation is Activation.SWISH:
        return step("Mul", name, x, step("Sigmoid", f"{name}_sigmoid", x))
    return step(activation.name.capitalize(), name, x)  # These are Relu, Tanh, Sigmoid and Gelu.
