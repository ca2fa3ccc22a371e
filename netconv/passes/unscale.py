"""Moves the factors that rescaling for fp16 put between the layers into their weights."""

import math
from dataclasses import replace

from netconv.model.layers import (
    Activation,
    Attention,
    AttentionPolicy,
    Dense,
    Encoder,
    Norm,
    Sublayer,
)
from netconv.model.net import Net
from netconv.passes.rescale import DEGREES, scaled

# All that the nets' norms have. None is another times a power of two, so a rescaled one shows its origin.
EPSILONS = (1e-3, 1e-5, 1e-6, 2**-23)


def undo_rescaling(net: Net) -> Net:
    """The same function, with the usual factors and epsilons wherever the weights can take up the rest."""
    if body := net.transformer:
        alpha = (2 * len(body.encoders)) ** -0.25
        if body.embedding_norm:
            embedding, norm = _normalized(body.embedding, net.activation, body.embedding_norm)
            body = replace(body, embedding=embedding, embedding_norm=norm)
        if body.embedding_feed_forward:
            body = replace(body, embedding_feed_forward=_sublayer(body.embedding_feed_forward, alpha))
        net = replace(net, transformer=replace(body, encoders=_encoders(body.encoders, alpha)))
    if isinstance(net.policy, AttentionPolicy):
        net = replace(net, policy=replace(net.policy, encoders=_encoders(net.policy.encoders, 1.0)))
    return net


def _encoders(encoders: tuple[Encoder, ...], alpha: float) -> tuple[Encoder, ...]:
    return tuple(Encoder(_sublayer(x.attention, alpha), _sublayer(x.feed_forward, alpha)) for x in encoders)


def _sublayer(sublayer: Sublayer, alpha: float) -> Sublayer:
    branch, total = sublayer.branch, sublayer.skip_scale
    if isinstance(branch, Attention) and (smolgen := branch.smolgen):
        dense1, norm1 = _normalized(smolgen.dense1, smolgen.activation, smolgen.norm1)
        dense2, norm2 = _normalized(smolgen.dense2, smolgen.activation, smolgen.norm2)
        branch = replace(
            branch, smolgen=replace(smolgen, dense1=dense1, norm1=norm1, dense2=dense2, norm2=norm2)
        )
    output = scaled(branch.output, 1, sublayer.branch_scale / total / alpha)
    norm = replace(sublayer.norm, epsilon=sublayer.norm.epsilon / total**2)
    return Sublayer(sublayer.name, replace(branch, output=output), norm, alpha)


def _normalized(layer: Dense, activation: Activation, norm: Norm) -> tuple[Dense, Norm]:
    """For `norm(activation(layer(x)))`."""
    epsilon = next((x for x in EPSILONS if is_rescaled(norm.epsilon, x)), norm.epsilon)
    factor = norm.input_scale * math.sqrt(epsilon / norm.epsilon)
    if activation in DEGREES:
        layer, factor = scaled(layer, 1, factor ** (1 / DEGREES[activation])), 1.0
    return layer, replace(norm, epsilon=epsilon, input_scale=factor)


def is_rescaled(number: object, original: float) -> bool:
    """Whether it is the original times a power of two, which is all that rescaling does."""
    return isinstance(number, int | float) and math.frexp(number)[0] == math.frexp(original)[0]
