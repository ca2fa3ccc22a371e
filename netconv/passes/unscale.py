"""Moves the factors that rescaling for fp16 put between the layers into their weights."""

import math
from dataclasses import replace

from netconv.model.layers import Activation, Dense, Norm, Sublayer
from netconv.model.net import Net
from netconv.model.walk import rebuilt
from netconv.passes.rescale import DEGREES, before_norms, scaled

# Every norm has one of these. No two differ by a power of two, so a rescaled one shows which it was.
EPSILONS = (1e-3, 1e-5, 1e-6, 2**-23)


def undo_rescaling(net: Net) -> Net:
    """Restores the usual factors and epsilons wherever the weights can take up the difference."""
    body_alpha = (2 * len(net.transformer.encoders)) ** -0.25 if net.transformer else 1.0

    def change(part: object) -> object:
        if not isinstance(part, Sublayer):
            return before_norms(part, _normalized, net.activation)
        alpha = 1.0 if part.name.startswith("policy") else body_alpha
        output = scaled(part.branch.output, 1, part.branch_scale / part.skip_scale / alpha)
        norm = replace(part.norm, epsilon=part.norm.epsilon / part.skip_scale**2)
        return Sublayer(part.name, replace(part.branch, output=output), norm, alpha)

    return rebuilt(net, change)


def _normalized(layer: Dense, activation: Activation, norm: Norm) -> tuple[Dense, Norm]:
    epsilon = next((x for x in EPSILONS if is_rescaled(norm.epsilon, x)), norm.epsilon)
    factor = norm.input_scale * math.sqrt(epsilon / norm.epsilon)
    if activation in DEGREES:
        layer, factor = scaled(layer, 1, factor ** (1 / DEGREES[activation])), 1.0
    return layer, replace(norm, epsilon=epsilon, input_scale=factor)


def is_rescaled(number: object, original: float) -> bool:
    """Whether it is the original times a power of two, which is all that rescaling does."""
    return isinstance(number, int | float) and math.frexp(number)[0] == math.frexp(original)[0]
