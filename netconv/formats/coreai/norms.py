"""Layer norm and RMS norm as Core AI's composite operations, which its compiler can map as a whole."""

from typing import Annotated, Any

import coreai.authoring as ai
import numpy as np
from coreai._compiler.ir import Attribute, InsertionPoint

from netconv.model.layers import Norm

Value = Any
_CHANNELS = [1]


class NormFunctions:
    """Declares one function of the module for each kind, shape and epsilon."""

    def __init__(self, dtype: Any) -> None:
        self.module_level, self.dtype = InsertionPoint.current, dtype
        self.known: dict[object, Any] = {}

    def get(self, layer: Norm, shape: tuple[int, ...]) -> Any:
        if (key := (layer.beta is None, shape, layer.epsilon)) not in self.known:
            with self.module_level:
                self.known[key] = _declare(layer, shape, self.dtype, f"norm_{len(self.known)}")
        return self.known[key]


def _declare(layer: Norm, shape: tuple[int, ...], dtype: Any, name: str) -> Any:
    """A compiler that lacks the operation runs the function's body instead."""
    whole = Annotated[ai.Value, ai.TensorSpec(shape, dtype)]
    by_channel = Annotated[ai.Value, ai.TensorSpec(shape[1:2], dtype)]

    def standardized(x: Value) -> Value:
        # This is float32, as in Apple's own converter, since in fp16 the squares overflow or vanish.
        x = ai.cast(x, np.float32)
        if layer.beta:
            x = ai.broadcasting_sub(x, ai.reduce_mean(x, _CHANNELS))
        variance = ai.broadcasting_add(ai.reduce_mean(ai.mul(x, x), _CHANNELS), layer.epsilon)
        return ai.cast(ai.broadcasting_mul(x, ai.rsqrt(variance)), dtype)

    def column(x: Value) -> Value:
        return ai.reshape(x, [1, shape[1], 1, 1])

    def layer_norm(input: whole, gamma: by_channel, beta: by_channel) -> whole:
        return ai.broadcasting_add(ai.broadcasting_mul(standardized(input), column(gamma)), column(beta))

    def rms_norm(input: whole, scale: by_channel) -> whole:
        return ai.broadcasting_mul(standardized(input), column(scale))

    body, inputs, axes = (
        (layer_norm, '"input", "gamma", "beta"', "[1 : si64]")
        if layer.beta
        else (rms_norm, '"input", "scale"', "1 : si64")
    )
    names = f'input_names = [{inputs}], output_names = ["output"]'
    settings = f"op_attrs = {{axes = {axes}, eps = {layer.epsilon:.9e} : f32, version = 1 : si64}}"
    declaration = Attribute.parse(
        f'#coreai.composite_declaration<"{body.__name__}" = {{{names}, {settings}}}>'
    )
    return ai.graph(body, private=True, no_inline=True, provided_name=name, composite_decl=declaration)
