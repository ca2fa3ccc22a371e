"""Test vectors for a port of the encoding, as JSON. docs/apps.md describes them."""

import json
from collections.abc import Iterable, Iterator

import chess
import numpy as np

from netconv.encoding.batch import ratings_of
from netconv.errors import NetconvError
from netconv.inference.model import Model
from netconv.inference.prediction import BatchResult
from netconv.model.contract import FIFTY_MOVE_PLANE
from netconv.model.scheme import Scheme
from netconv.model.thresholds import thresholds_for
from netconv.runtime.numpy_math import peak


def vector_lines(model: Model, boards: Iterable[chess.Board]) -> Iterator[str]:
    """One JSON object in pieces, with a line for each position."""
    if interface := model.metadata.interface:  # Its logits or its history differ from those of its net.
        cause = f"has the {interface} interface, which takes no planes; name the net that it was made from"
        raise NetconvError(cause, str(model.name))
    names = ("source", "source_sha256", "policy_head", "value_head")
    head = {name: getattr(model.metadata, name) for name in names} | {"input_format": model.input_format}
    before, largest_logit = json.dumps(head).removesuffix("}") + ', "positions": [', 0.0
    for result in model.results(boards):
        largest_logit = max(largest_logit, peak(result.outputs.policy))
        for row in range(len(result.batch.boards)):
            yield f"{before}\n{json.dumps(_vector(result, row, model.takes_ratings))}"
            before = ","
    tolerances = {precision: _tolerances(precision, largest_logit) for precision in ("fp32", "fp16", "int8")}
    yield f'\n], "tolerances": {json.dumps(tolerances)}}}\n'


def _vector(result: BatchResult, row: int, with_ratings: bool) -> dict[str, object]:
    batch, outputs = result.batch, result.outputs
    board, planes = batch.boards[row], batch.planes[row]
    logits, value = outputs.policy[row], list(map(_short, outputs.value[row]))
    legal = zip(batch.legal_moves[row].items(), np.exp(result.log_policy[row]), strict=False)
    bitboards = np.packbits(planes.reshape(-1) != 0, bitorder="little").view("<u8")
    vector = {
        "fen": board.root().fen(en_passant="fen"),  # The square counts even if no pawn can take there.
        "moves": [move.uci() for move in board.move_stack],
        "chess960": board.chess960,
        "planes": [f"{bitboard:016x}" for bitboard in bitboards.tolist()],
        "fifty_move_value": _short(planes[FIFTY_MOVE_PLANE, 0, 0]),
        "legal_moves": [
            {
                "uci": move.uci(),
                "index": index,
                "logit": _short(logits[index]),
                "probability": float(f"{probability:.10g}"),
            }
            for (move, index), probability in sorted(legal, key=lambda x: (-logits[x[0][1]], x[0][1]))
        ],
    }
    if with_ratings:
        vector |= dict(zip(("rating", "opponent_rating"), ratings_of(board).settled(), strict=True))
    vector |= {"wdl": value} if len(value) == 3 else {"value": value[0]}
    return vector | ({} if outputs.moves_left is None else {"moves_left": _short(outputs.moves_left[row, 0])})


def _short(number: np.float32) -> float:
    """The fewest digits that read back as the same float32."""
    return float(str(number))


def _tolerances(precision: str, largest_logit: float) -> dict[str, float]:
    limits = thresholds_for(Scheme.of(precision))
    logit = round(limits.logit_limit(largest_logit), 6)
    return {"logit": logit, "value": limits.value, "moves_left": limits.moves_left}
