"""Makes a net fit fp16 without changing what it computes.

Powers of two scale floats exactly. ReLU lets a factor pass through, and a layer norm forgets one if its
epsilon is scaled to match. Only the layers that need it are touched: a blanket scale would push small
activations below fp16's range.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from netconv.model.forward import activated
from netconv.model.layers import (
    Activation,
    Attention,
    Dense,
    Norm,
    PooledValue,
    Smolgen,
    Sublayer,
    Transformer,
)
from netconv.model.net import Net
from netconv.model.walk import rebuilt

FP16_MAX = 65504.0
PRODUCT_LIMIT = FP16_MAX / 2  # where the Neural Engine's matrix products may start to overflow
NORM_LIMIT = math.sqrt(FP16_MAX)  # a layer norm squares its input
MARGIN = 4  # for positions that were not measured

# `activation(k * x) == k**degree * activation(x)`
DEGREES = {Activation.NONE: 1, Activation.RELU: 1, Activation.RELU_SQUARED: 2}


@dataclass(frozen=True)
class Rescaled:
    net: Net
    layers: tuple[str, ...]
    at_risk: dict[str, float]  # the peaks of layers that are near the limit and cannot be scaled


def rescale(net: Net, peaks: Mapping[str, float]) -> Rescaled:
    """`peaks` holds the largest magnitude of each layer's result, as `run_net` measures it."""
    scaler = _Scaler({name: peak for name, peak in peaks.items() if math.isfinite(peak)}, net.activation)
    net = rebuilt(net, scaler.change)
    at_risk = {
        name: peak
        for name, peak in peaks.items()
        if name not in scaler.handled and peak * MARGIN > PRODUCT_LIMIT
    }
    return Rescaled(net, tuple(scaler.changed), at_risk)


def scaled(layer: Dense, input_factor: float, output_factor: float) -> Dense:
    """Makes the layer's result `output_factor` times as large, given an input that is scaled too."""
    bias = layer.bias.scaled(output_factor) if layer.bias else None
    return replace(layer, weight=layer.weight.scaled(output_factor / input_factor), bias=bias)


def before_norms(
    part: object, change: Callable[[Dense, Activation, Norm], tuple[Dense, Norm]], usual: Activation
) -> object:
    """Applies `change` to each `norm(activation(layer(x)))` of this part. `usual` is the net's activation."""
    if isinstance(part, Smolgen):
        dense1, norm1 = change(part.dense1, part.activation, part.norm1)
        dense2, norm2 = change(part.dense2, part.activation, part.norm2)
        return replace(part, dense1=dense1, norm1=norm1, dense2=dense2, norm2=norm2)
    if isinstance(part, Transformer) and part.embedding_norm:
        embedding, norm = change(part.embedding, usual, part.embedding_norm)
        return replace(part, embedding=embedding, embedding_norm=norm)
    return part


class _Scaler:
    def __init__(self, peaks: dict[str, float], activation: Activation) -> None:
        self.peaks, self.activation = peaks, activation
        self.handled: set[str] = set()
        self.changed: list[str] = []

    def fit(self, name: str, limit: float) -> float:
        """Finds the largest power of two, at most 1, that keeps this result a margin below `limit`."""
        if name not in self.peaks:
            return 1.0
        self.handled.add(name)
        excess = self.peaks[name] * MARGIN / limit
        return 2.0 ** -math.ceil(math.log2(excess)) if excess > 1 else 1.0

    def note(self, name: str, *factors: float) -> None:
        if any(factor != 1 for factor in factors):
            self.changed.append(name)

    def change(self, part: object) -> object:
        if isinstance(part, Sublayer):
            return self.sublayer(part)
        if isinstance(part, PooledValue):
            return replace(part, norm=self.scaled_input(f"{part.name}_mean", part.norm))
        if isinstance(part, Transformer) and part.final_norm:
            last = part.encoders[-1].feed_forward.norm
            part = replace(part, final_norm=self.scaled_input(last.name, part.final_norm))
        return before_norms(part, self.normalized, self.activation)

    def scaled_input(self, source: str, norm: Norm) -> Norm:
        """Scales a norm's input, which fits fp16 although its square may not."""
        factor = self.fit(source, NORM_LIMIT)
        self.handled.discard(source)
        self.note(norm.name, factor)
        return replace(norm, input_scale=norm.input_scale * factor, epsilon=norm.epsilon * factor**2)

    def sublayer(self, sublayer: Sublayer) -> Sublayer:
        branch = sublayer.branch
        if isinstance(branch, Attention):
            branch, inner = self.attention(branch)
        else:
            hidden, inner = self.shrunk(branch.hidden, branch.activation)
            branch = replace(branch, hidden=hidden)
        output = self.fit(branch.output.name, PRODUCT_LIMIT)
        total = self.fit(f"{sublayer.name}_sum", NORM_LIMIT)
        self.note(sublayer.name, inner, output, total)
        return replace(
            sublayer,
            branch=replace(branch, output=scaled(branch.output, inner, output)),
            branch_scale=sublayer.branch_scale * total / output,
            skip_scale=sublayer.skip_scale * total,
            norm=replace(sublayer.norm, epsilon=sublayer.norm.epsilon * total**2),
        )

    def attention(self, layer: Attention) -> tuple[Attention, float]:
        """Scales the values, and returns their factor."""
        factor, table = self.fit(layer.value.name, PRODUCT_LIMIT), layer.relative_value
        if table:  # it is added to the values, and so needs the same factor
            factor = min(factor, self.fit(table.name, PRODUCT_LIMIT))
            table = replace(table, weight=table.weight.scaled(factor))
        return replace(layer, value=scaled(layer.value, 1, factor), relative_value=table), factor

    def normalized(self, layer: Dense, activation: Activation, norm: Norm) -> tuple[Dense, Norm]:
        """Scales `norm(activation(layer(x)))`."""
        total = self.fit(layer.name if activation is Activation.NONE else activated(layer), NORM_LIMIT)
        layer, inner = self.shrunk(layer, activation)
        self.note(norm.name, inner, total)
        scale = norm.input_scale * total / inner
        return layer, replace(norm, input_scale=scale, epsilon=norm.epsilon * total**2)

    def shrunk(self, layer: Dense, activation: Activation) -> tuple[Dense, float]:
        """Scales a layer if its activation lets a factor through. Also returns the activation's factor."""
        if activation not in DEGREES:
            return layer, 1.0
        degree = DEGREES[activation]
        needed = self.fit(activated(layer), PRODUCT_LIMIT)
        factor = min(self.fit(layer.name, PRODUCT_LIMIT), 2.0 ** math.floor(math.log2(needed) / degree))
        return scaled(layer, 1, factor), factor**degree
