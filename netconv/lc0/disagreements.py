"""Where Lc0's own back ends compute different things from one net."""

from netconv.model.describe import encoder_parts, encoders_of
from netconv.model.layers import Activation
from netconv.model.net import Net


def disagreement(net: Net) -> str | None:
    """Returns a warning if the back ends differ on this net's heads.

    In the policy encoders of a tower, the BLAS back end ignores the activations that the file names.
    """
    if net.transformer:
        return None
    used = {}  # for each part: the converter's activation, and that of BLAS
    for attention, feed_forward in map(encoder_parts, encoders_of(net)):
        used["feed-forward layers (ffn_activation)"] = feed_forward.activation, Activation.SELU
        if attention.smolgen:
            used["smolgen"] = attention.smolgen.activation, Activation.NONE
    differences = [
        f"in their {part}, its ONNX converter uses {ours.value} and its BLAS back end {theirs.value}"
        for part, (ours, theirs) in used.items()
        if ours is not theirs
    ]
    if not differences:
        return None
    return (
        f"Lc0's back ends disagree on this net's policy encoders: {'; '.join(differences)}. "
        "netconv follows the converter"
    )
