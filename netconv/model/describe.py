"""A net in a chess programmer's words."""

from netconv.model.layers import (
    Attention,
    AttentionPolicy,
    ConvPolicy,
    Encoder,
    FeedForward,
    PairPolicy,
    Policy,
    Tower,
    Transformer,
)
from netconv.model.net import Net


def describe_body(net: Net) -> str:
    parts = []
    if net.tower:
        parts.append(_tower(net.tower))
    if net.transformer:
        parts.append(_transformer(net.transformer, on_tower=net.tower is not None))
    return ("Maia-3, a " if isinstance(net.policy, PairPolicy) else "") + ", then ".join(parts)


def body_kind(net: Net) -> str:
    if net.transformer:
        return "hybrid" if net.tower else "transformer"
    return "se" if net.tower and any(block.se for block in net.tower.blocks) else "classical"


def policy_kind(policy: Policy) -> str:
    if isinstance(policy, AttentionPolicy | PairPolicy):
        return "attention"
    return "convolution" if isinstance(policy, ConvPolicy) else "dense"


def encoder_parts(encoder: Encoder) -> tuple[Attention, FeedForward]:
    attention, feed_forward = encoder.attention.branch, encoder.feed_forward.branch
    assert isinstance(attention, Attention) and isinstance(feed_forward, FeedForward)
    return attention, feed_forward


def relative_positions(encoders: tuple[Encoder, ...]) -> tuple[str, ...]:
    """Tells which of q, k and v have a relative position encoding in any of the encoders."""
    layers = [encoder_parts(encoder)[0] for encoder in encoders]
    found = {
        "q": any(layer.relative_query for layer in layers),
        "k": any(layer.relative_key for layer in layers),
        "v": any(layer.relative_value for layer in layers),
    }
    return tuple(letter for letter, is_there in found.items() if is_there)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _tower(tower: Tower) -> str:
    blocks, filters = len(tower.blocks), tower.input.outputs
    text = f"{filters}x{blocks} tower ({counted(blocks, 'residual block')} of {filters} filters"
    se = next((block.se for block in tower.blocks if block.se), None)
    return text + (f", squeeze-excitation of {se.squeeze.outputs})" if se else ")")


def _transformer(body: Transformer, on_tower: bool) -> str:
    attention, feed_forward = encoder_parts(body.encoders[0])
    count, width = len(body.encoders), body.embedding.outputs
    features = [
        f"{counted(count, 'encoder')} of {width}",
        counted(attention.heads, "head"),
        f"FFN of {feed_forward.hidden.outputs} with {feed_forward.activation.value}",
    ]
    if attention.smolgen:
        features.append("smolgen" if attention.smolgen.compress else "smolgen from the squares' mean")
    if tables := relative_positions(body.encoders):
        features.append(f"relative positions for {'/'.join(tables)}")
    if not body.encoders[0].attention.norm.beta:
        features.append("RMS norm")
    if not attention.query.bias:
        features.append("no q/k/v biases")
    if not on_tower and not body.final_norm:
        plain = "fixed position map" if body.embedding.has_square_bias else "the planes alone as a token"
        features.append("dense embedding" if body.preprocess else plain)
    if body.gates:
        features.append("input gates")
    return f"{width}x{count} transformer ({', '.join(features)})"


def encoders_of(net: Net) -> tuple[Encoder, ...]:
    """Lists the encoders of the body, and then those of the policy."""
    body = net.transformer.encoders if net.transformer else ()
    return (*body, *(net.policy.encoders if isinstance(net.policy, AttentionPolicy) else ()))
