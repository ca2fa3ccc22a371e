"""Test vectors for a port of the encoding, as JSON. docs/apps.md describes them."""

import json
from collections.abc import Iterable, Iterator

import chess
import numpy as np

from netconv.encoding.batch import Batch, in_batches, ratings_of
from netconv.errors import NetconvError, about
from netconv.formats.source import Source, settle_input_format
from netconv.model.contract import FIFTY_MOVE_PLANE, MAIA3, Outputs
from netconv.model.tensor import Array
from netconv.model.thresholds import THRESHOLDS
from netconv.runtime.numpy_math import peak, softmax


def vector_lines(source: Source, boards: Iterable[chess.Board], input_format: int | None) -> Iterator[str]:
    """One JSON object in pieces, with a line for each position."""
    model, largest_logit, separator = source.runnable, 0.0, ""
    with about(source.name):
        input_format = settle_input_format(model.metadata, input_format, source.name)
        names = ("source", "source_sha256", "policy_head", "value_head")
        head = {name: getattr(model.metadata, name) for name in names} | {"input_format": input_format}
        opening = json.dumps(head).removesuffix("}") + ', "positions": ['
        for batch in in_batches(boards, input_format, model.batches):
            outputs = model.run(batch.planes)
            if not all(np.isfinite(x).all() for x in outputs if x is not None):
                raise NetconvError("gives numbers that are not finite")
            largest_logit = max(largest_logit, peak(outputs.policy))
            for row in range(len(batch.boards)):
                yield f"{separator or opening}\n{json.dumps(_vector(batch, outputs, row, input_format))}"
                separator = ","
    yield f'\n], "tolerances": {json.dumps(_tolerances(largest_logit))}}}\n'


def _vector(batch: Batch, outputs: Outputs[Array], row: int, input_format: int) -> dict[str, object]:
    board, planes = batch.boards[row], batch.planes[row]
    logits, value = outputs.policy[row], list(map(_short, outputs.value[row]))
    legal = sorted(batch.legal_moves[row].items(), key=lambda pair: (-logits[pair[1]], pair[1]))
    probabilities = softmax(logits[[index for _, index in legal]].astype(float)).tolist() if legal else []
    bitboards = np.packbits(planes.reshape(-1) != 0, bitorder="little").view("<u8")
    vector = {
        "fen": board.root().fen(en_passant="fen"),  # the square counts even if no pawn can take there
        "moves": [move.uci() for move in board.move_stack],
        "chess960": board.chess960,
        "planes": [f"{bitboard:016x}" for bitboard in bitboards.tolist()],
        "fifty_move_value": _short(planes[FIFTY_MOVE_PLANE, 0, 0]),
        "legal_moves": [
            {
                "uci": move.uci(),
                "index": index,
                "logit": _short(logits[index]),
                "probability": float(f"{p:.10g}"),
            }
            for (move, index), p in zip(legal, probabilities, strict=True)
        ],
    }
    if input_format == MAIA3:
        vector |= dict(zip(("rating", "opponent_rating"), ratings_of(board).settled(), strict=True))
    vector |= {"wdl": value} if len(value) == 3 else {"value": value[0]}
    return vector | ({} if outputs.moves_left is None else {"moves_left": _short(outputs.moves_left[row, 0])})


def _short(number: np.float32) -> float:
    """The fewest digits that read back as the same float32."""
    return float(str(number))


def _tolerances(largest_logit: float) -> dict[str, dict[str, float]]:
    return {
        precision: {
            "logit": round(limits.logit_limit(largest_logit), 6),
            "value": limits.value,
            "moves_left": limits.moves_left,
        }
        for precision, limits in THRESHOLDS.items()
        if precision in ("fp32", "fp16", "int8")
    }
