"""The `maia3` interface: the tensors of `maia3_simplified.onnx`, which Maia's website and others ship."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from netconv.encoding.encoding import Encoding
from netconv.encoding.planes import PLANES_PER_SLOT, SLOTS
from netconv.errors import NetconvError
from netconv.formats.damage import require_batches
from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.formats.onnx.ops import OnnxOps
from netconv.formats.onnx.ports import BATCH, FLOAT, AddNet, Port, Ports
from netconv.games.ratings import HIGHEST_RATING
from netconv.model import moves
from netconv.model.contract import MAIA3_SIMPLIFIED, PLANES_SHAPE, RATING_PLANES
from netconv.model.forward import PIECE_PLANES
from netconv.model.tensor import Array

_TOKENS = Port(MAIA3_SIMPLIFIED.planes, FLOAT, (BATCH, 64, PIECE_PLANES))
_RATINGS = [Port("elo_self", FLOAT, (BATCH,)), Port("elo_oppo", FLOAT, (BATCH,))]
_SCORES = "policy_scores"  # The forward pass has all 4352 logits under this name, before it picks 1858.
# Where each logit lies among those scores, whose promotions are ordered by piece first.
_ORDER = np.concatenate([np.arange(64**2), 64**2 + np.arange(4 * 64).reshape(4, 64).T.ravel()])
_LOSS_FIRST = [2, 1, 0]
_MILLIONS_OF_PARAMETERS = {"maia3-3m": 3, "maia3-5m": 5, "maia3-23m": 23, "maia3-79m": 79}


class Maia3Adapter:
    def require_fit(self, encoding: Encoding) -> None:
        if not encoding.takes_ratings:
            raise NetconvError(
                "is an Lc0 net, but the maia3 interface is for a checkpoint of Maia-3, such as maia3-5m; "
                "for this net, try --interface fen"
            )

    def surround(self, ops: OnnxOps, encoding: Encoding, add_net: AddNet) -> Ports:
        arrays = Arrays(ops)
        # Without a history, every slot shows the current board.
        one_slot = np.eye(PIECE_PLANES, PLANES_PER_SLOT)
        to_planes = np.pad(np.tile(one_slot, SLOTS), [(0, 0), (0, PLANES_SHAPE[0] - SLOTS * PLANES_PER_SLOT)])
        squares = arrays.named(_TOKENS.name) @ to_planes
        for port, plane in zip(_RATINGS, RATING_PLANES, strict=True):
            share = rating_share(arrays.named(port.name))
            squares += share.reshape(-1, 1, 1) * np.eye(PLANES_SHAPE[0])[plane]
        planes = squares.apply("Transpose", perm=[0, 2, 1]).reshape(-1, *PLANES_SHAPE)

        net = add_net(planes.cast(ops.dtype).name)
        policy = arrays.named(_SCORES).column(_ORDER).cast(FLOAT)
        value = arrays.named(net.value.name).column(_LOSS_FIRST).cast(FLOAT)
        outputs = [
            policy.output(MAIA3_SIMPLIFIED.policy, BATCH, moves.PAIR_SCORES),
            value.output(MAIA3_SIMPLIFIED.wdl, BATCH, 3),
        ]
        return Ports([_TOKENS, *_RATINGS], outputs)


def rating_share(ratings: Expression) -> Expression:
    """What the ratings' planes hold. Adding 0 keeps a NaN, which a runtime's `Clip` may lose."""
    share = ratings / float(HIGHEST_RATING)
    return share.apply("Clip", 0.0, 1.0) + share * 0.0


def has_maia3_inputs(inputs: Collection[str]) -> bool:
    return set(inputs) == {port.name for port in (_TOKENS, *_RATINGS)}


def require_tokens(name: str, shape: Iterable[int | None]) -> None:
    """None stands for a size that is free."""
    shape = tuple(shape)
    sizes = zip(shape[1:], _TOKENS.shape[1:], strict=False)
    if len(shape) != 3 or any(size not in (None, needed) for size, needed in sizes):
        raise NetconvError(
            f"is an export of Maia-3 whose {name} have the shape {shape}; netconv runs only "
            "those with (batch, 64, 12), so give the checkpoint that it was made from"
        )
    require_batches(shape[:1])


def inputs_from(planes: Array) -> dict[str, Array]:
    tokens = planes[:, :PIECE_PLANES].reshape(-1, PIECE_PLANES, 64).transpose(0, 2, 1)
    # Rounding undoes the error of the division, for an export that takes whole numbers.
    ratings = (planes[:, RATING_PLANES, 0, 0].astype(float) * HIGHEST_RATING).round(2).T
    return {_TOKENS.name: tokens} | {port.name: own for port, own in zip(_RATINGS, ratings, strict=True)}


def in_usual_order(planes: Array, results: Mapping[str, Array]) -> dict[str, Array]:
    """Picks the 1858 logits as the forward pass does, and puts the win first."""
    logits, value = results[MAIA3_SIMPLIFIED.policy], results[MAIA3_SIMPLIFIED.wdl]
    if (logits.shape, value.shape) != ((len(planes), moves.PAIR_SCORES), (len(planes), 3)):
        raise NetconvError(
            f"its outputs have the shapes {logits.shape} and {value.shape}; "
            f"those of Maia-3 are (batch, {moves.PAIR_SCORES}) and (batch, 3)"
        )
    scores = logits[:, np.argsort(_ORDER)]
    usual, special, pieces = map(moves.places, moves.board_moves())
    chosen = np.where(planes.reshape(len(planes), -1)[:, pieces], scores[:, special], scores[:, usual])
    policy = np.concatenate([scores, chosen], axis=1)[:, moves.pair_table()]
    return {MAIA3_SIMPLIFIED.policy: policy, MAIA3_SIMPLIFIED.wdl: value[:, _LOSS_FIRST]}


def checkpoint_to_give(source: str, parameters: int) -> str:
    """netconv's own exports record their `source`. For another, the size tells the published one."""
    if source:
        return f"give its checkpoint, {source}"
    for name, millions in _MILLIONS_OF_PARAMETERS.items():
        if 0.8 < parameters / 1e6 / millions < 1.25:
            return f"give its checkpoint, which by its size is {name}"
    return f"give the checkpoint that it was made from, or one of {', '.join(_MILLIONS_OF_PARAMETERS)}"
