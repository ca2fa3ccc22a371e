"""Puts the reading of text before a net, and the probabilities of the legal moves after it."""

import numpy as np

from netconv.encoding.encoding import Encoding
from netconv.errors import NetconvError
from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.game import read_game
from netconv.formats.onnx.fen.moves import read_moves
from netconv.formats.onnx.fen.planes import PLANES_OF
from netconv.formats.onnx.fen.position import is_check, read_position
from netconv.formats.onnx.fen.text import FEN_BYTES, MOVE_BYTES, Reader, read_fens
from netconv.formats.onnx.ops import OnnxOps
from netconv.formats.onnx.ports import FLOAT, AddNet, Port, Ports
from netconv.model.contract import FEN

FENS = Port(FEN.planes, np.dtype("u1"), ("positions", FEN_BYTES))
MOVES = Port("moves", np.dtype("u1"), ("moves", MOVE_BYTES))
RATINGS = [Port("rating", FLOAT, (1,)), Port("opponent_rating", FLOAT, (1,))]


class FenAdapter:
    def require_fit(self, encoding: Encoding) -> None:
        if encoding.number not in PLANES_OF:
            raise NetconvError(
                f"has the input format {encoding.number} ({encoding.name}), but the fen interface makes only "
                "the planes of input format 1 and of Maia-3; leave out --interface, and encode in the app"
            )

    def surround(self, ops: OnnxOps, encoding: Encoding, add_net: AddNet) -> Ports:
        reader, rating_ports = Reader(ops), RATINGS if encoding.takes_ratings else []
        ratings = [reader.named(port.name) for port in rating_ports]
        for rating in ratings:
            reader.require(rating.apply("Abs") < np.inf)
        fens = read_fens(reader, reader.named(FENS.name))
        game = read_game(reader, fens)
        position = read_position(reader, fens)
        indices = read_moves(reader, reader.named(MOVES.name), position)

        planes = PLANES_OF[encoding.number](reader, game, position, ratings)
        net = add_net(planes.cast(ops.dtype).name)
        logits = _logits_at(reader, net.policy.name, indices).cast(FLOAT).reshape(-1)
        value, *moves_left = (reader.named(x.name).cast(FLOAT).reshape(-1) for x in net[1:] if x)

        # No net has been trained on mate or stalemate, so there the rules give the value.
        is_over, is_mate = indices.size().equals(0), is_check(position)
        if net.value.channels == 3:
            name, value, by_rules = FEN.wdl, value.apply("Softmax"), ([0.0, 0.0, 1.0], [0.0, 1.0, 0.0])
        else:
            name, by_rules = FEN.value, ([-1.0], [0.0])
        fault = reader.is_right().look_up([np.nan, 0.0])
        outputs = [
            (logits.apply("Softmax") + fault).output(FEN.policy, MOVES.shape[0]),
            (is_over.where(is_mate.where(*by_rules), value) + fault).output(name, net.value.channels),
            *((is_over.where(0.0, plies) + fault).output(FEN.moves_left, 1) for plies in moves_left),
        ]
        return Ports([FENS, MOVES, *rating_ports], outputs)


def _logits_at(reader: Reader, policy: str, indices: Expression) -> Expression:
    """Most nets end by picking their 1858 logits from more scores. It is faster to pick only these."""
    node = reader.graph.nodes[policy]
    if node.op_type != "Gather":
        return reader.named(policy).column(indices)
    scores, table = map(reader.named, node.input)
    return scores.column(indices.look_up_many(table))
