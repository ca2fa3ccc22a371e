"""Which releases of Lc0 can load a net."""

from netconv.lc0 import enums
from netconv.lc0.schema import Message
from netconv.model.describe import encoder_parts, encoders_of, relative_positions
from netconv.model.net import Net

_FIRST_WITH_INPUT = {1: 21, 2: 25, 3: 25, 4: 26, 132: 26, 5: 27, 133: 27}


def oldest_release(net: Message) -> int:
    """Returns the minor number, such as 29 for Lc0 0.29."""
    formats, weights = net.format.network_format, net.weights
    has_named_heads = weights.HasField("policy_heads") or weights.HasField("value_heads")
    needs = {
        _FIRST_WITH_INPUT[formats.input]: True,
        29: formats.default_activation or formats.policy == enums.ATTENTION_POLICY,
        30: weights.encoder,
        31: has_named_heads or formats.input_embedding == enums.DENSE_EMBEDDING,
    }
    return max(release for release, is_needed in needs.items() if is_needed)


def unreleased_features(net: Net) -> list[str]:
    """Lists what the trainer can make, but no release of the engine computes."""
    encoders, body = encoders_of(net), net.transformer
    features = {
        "relative position encodings": relative_positions(encoders),
        "RMS norm": any(not encoder.attention.norm.beta for encoder in encoders),
        "no q, k and v biases": any(not encoder_parts(encoder)[0].query.bias for encoder in encoders),
        "no position embedding": body
        and not (net.tower or body.preprocess or body.embedding.has_square_bias),
    }
    return [name for name, is_there in features.items() if is_there]
