"""Follows the model settings that a trainer saved beside the weights, or refuses them.

The names are those of the authors' code. Only the activation leaves no trace in the tensors.
"""

from collections.abc import Iterator
from typing import Any

from netconv.errors import NetconvError
from netconv.maia3.checkpoint import Sections
from netconv.maia3.pickles import Object
from netconv.maia3.unsupported import BOARDS, listed
from netconv.model.layers import Activation

_ACTIVATIONS = {"gelu": Activation.GELU, "relu": Activation.RELU}
_ONLY_SUPPORTED = {
    "history": BOARDS,
    "include_time_info": False,
    "use_gab": True,
    "use_rms_norm": True,
    "omit_qkv_biases": True,
    "use_relative_bias": False,
    "use_absolute_pe": False,
}
_ONLY_FOR_TRAINING = {"dropout", "use_padding"}
_MODEL_SECTIONS = ("model", "model_config", "model_cfg")


def recorded_activation(sections: Sections) -> Activation:
    """Returns the feed-forward layers' activation. The published nets record none, and use GELU."""
    names = {_shown(value).lower() for value in _recorded(sections, "activation")} or {"gelu"}
    if len(names) > 1 or not names <= _ACTIVATIONS.keys():
        raise NetconvError(
            f"the checkpoint records the activation {listed(sorted(names))}; "
            "netconv needs either 'gelu' or 'relu'"
        )
    return _ACTIVATIONS[names.pop()]


def require_followed(sections: Sections, sizes: dict[str, int]) -> None:
    """Refuses a setting that the net would not follow. `sizes` are those that the tensors have."""
    for name, actual in (_ONLY_SUPPORTED | sizes).items():
        for value in _recorded(sections, name):
            # A list or a dictionary is something else of that name, such as the history of the loss.
            if isinstance(value, int | float) and _resolved(name, value, sizes) != actual:
                cause = "its tensors do not fit" if name in sizes else "netconv does not support"
                raise NetconvError(f"the checkpoint records {name}={_shown(value)}, which {cause}")
    # Elsewhere the model's settings lie among the trainer's, so an unknown name says nothing.
    known = {"activation", *_ONLY_SUPPORTED, *_ONLY_FOR_TRAINING, *sizes}
    for key, section in sections:
        names = {name for name, value in section.fields.items() if not isinstance(value, Object)}
        if key in _MODEL_SECTIONS and (unknown := sorted(names - known)):
            raise NetconvError(
                f"the checkpoint records model settings that netconv does not know: {listed(unknown)}; "
                "if they do not change what the net computes, save it without them"
            )


def _recorded(sections: Sections, name: str) -> Iterator[Any]:
    values = (section.fields.get(name) for _, section in sections)
    return (value for value in values if value is not None)


def _resolved(name: str, value: float, sizes: dict[str, int]) -> float:
    """The ratio stands for the width of the feed-forward layers, which is rounded down."""
    return value * sizes["dim_vit"] // 1 if name == "mlp_ratio" else value


def _shown(value: Any) -> str:
    is_short = isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**64)
    return str(value) if is_short else type(value).__name__
