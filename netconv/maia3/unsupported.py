"""Tells a published kind of Maia-3 from other checkpoints, and says what those are."""

import re
from collections.abc import Collection

from netconv.errors import NetconvError
from netconv.support.text import some

BOARDS, PIECES = 8, 12
_CLOCK_INPUTS = 3

# The settings of the authors' code that no published net uses, by the tensors that they add.
_SETTINGS = {
    r"abs_pe\..*": "an absolute position encoding",
    r".*\.relative_bias\..*": "a relative bias",
    r".*\.mha\.(in_proj_bias|out_proj\.bias)": "biases in attention",
    r"transformer\.layers\.\d+\.norm[12]\.bias": "layer norm in the encoders",
}
_ONLY_IN_MAIA3 = ("elo_embedding_low.", "elo_embedding_high.", "proj_sq_from.", "promo_bias_proj.")
_ONLY_IN_MAIA2 = ("chess_cnn.",)


def require_published_kind(names: Collection[str]) -> None:
    if not any(name.startswith(_ONLY_IN_MAIA3) for name in names):
        if any(name.startswith(_ONLY_IN_MAIA2) for name in names):
            raise NetconvError("a checkpoint of Maia-2, which is another architecture; netconv reads Maia-3")
        found = f"it holds {listed(names)}" if names else "it holds no tensors by name"
        raise NetconvError(f"a checkpoint, but not of Maia-3: {found}")
    for pattern, setting in _SETTINGS.items():
        if shown := [name for name in names if re.fullmatch(pattern, name)]:
            raise _unpublished(f"{setting} ({listed(shown[:1])})")


def require_published_input(per_square: int) -> None:
    """`per_square` is how many numbers the first layer takes beside the ratings."""
    boards, rest = divmod(per_square, PIECES)
    if boards < 1 or rest not in (0, _CLOCK_INPUTS):
        raise NetconvError("the inputs of token_projection.weight are not boards and two rating embeddings")
    if rest:
        raise _unpublished("clock inputs")
    if boards != BOARDS:
        raise _unpublished(f"a history of {boards} rather than {BOARDS} boards")


def listed(names: Collection[str]) -> str:
    return some([repr(name[:80]) for name in names], shown=3)


def _unpublished(setting: str) -> NetconvError:
    return NetconvError(f"a Maia-3 with {setting}, which no published net has and netconv does not support")
