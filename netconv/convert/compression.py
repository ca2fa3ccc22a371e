"""The step of a conversion that quantizes the net, and measures what that costs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import chess
from threadpoolctl import threadpool_limits

from netconv.convert.result import Quantization, StoredLayers
from netconv.encoding.batch import Batch
from netconv.formats.plan import Plan
from netconv.games.positions import as_boards
from netconv.games.samples import Samples, game_numbers, with_repetitions
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.scheme import Arithmetic
from netconv.model.tensor import Array
from netconv.model.thresholds import thresholds_for
from netconv.model.walk import layers_of, tensors_of
from netconv.passes.quantize.candidates import Candidate, find_candidates, quantize
from netconv.passes.quantize.choice import choose
from netconv.passes.quantize.cost import ValidationSet
from netconv.verification.comparison import Comparison
from netconv.verification.reference import Original

_INTEGER_TIME = 0.3  # A layer in integers takes this share of its time in float32.
_BYTES_TO_UNPACK = 300  # The operations that unpack a tensor add this much to the model.


@dataclass(frozen=True)
class Compressed:
    net: Net
    measuring: ValidationSet  # The cost is measured on these positions, which the rounding has not seen.
    cost: Comparison
    summary: Quantization


def compress(net: Net, original: Original, plan: Plan[Any]) -> tuple[Compressed | None, tuple[str, ...]]:
    """Returns None if the net is to stay as it is, and notes for the user."""
    # The number of threads changes a product's last bits, and with them the model, so it is fixed here.
    with threadpool_limits(1, "blas"):
        return _compress(net, original, plan)


def _compress(net: Net, original: Original, plan: Plan[Any]) -> tuple[Compressed | None, tuple[str, ...]]:
    scheme = plan.scheme
    samples = Samples() if plan.positions is None else Samples.of(as_boards(plan.positions))
    calibrating = samples.calibrating(original.affordable(30, 128, 512))
    if scheme.in_integers:  # An activation beyond the calibrated range would be cut off.
        calibrating = with_repetitions(calibrating)
    planes = Batch.of(calibrating, plan.encoding).planes

    def validation_set(boards: list[chess.Board]) -> ValidationSet:
        batch = Batch.of(boards, plan.encoding)
        return ValidationSet(original.for_many_positions, batch, game_numbers(boards), original.parameters)

    def measured(quantized: Net, outputs: Outputs[Array]) -> Compressed:
        cost = Comparison(thresholds_for(scheme)).add(measuring.batch, measuring.expected, outputs)
        return Compressed(quantized, measuring, cost, _summary(quantized, plan, cost))

    measuring = validation_set(samples.measuring(original.positions_for_a_cost))
    if scheme.storage and not scheme.is_chosen_by_budget:
        quantized = quantize(net, scheme.storage, planes)
        if not any(x.packed for layer in layers_of(quantized) for x in tensors_of(layer).values()):
            return None, ()
        return measured(quantized, measuring.run(quantized)), samples.notes

    def price(candidate: Candidate, is_packed: bool) -> float:
        if scheme.in_integers:
            return candidate.products * (_INTEGER_TIME if is_packed else 1)
        if is_packed:
            return candidate.packed.bytes + _BYTES_TO_UNPACK
        return candidate.packed.codes.size * _bytes_of_a_float(plan)

    candidates = find_candidates(net, plan.storages, planes, math=plan.integer_math)
    choosing = validation_set(samples.choosing(original.affordable(20, 96, 512)))
    if chosen := choose(net, candidates, price, choosing, measuring, plan.budget):
        return measured(*chosen), samples.notes
    better = "in integers" if scheme.in_integers else "smaller"
    return None, (f"nothing {better} keeps the budget, so the model is the plain one",)


def _bytes_of_a_float(plan: Plan[Any]) -> int:
    return 2 if plan.floats is Arithmetic.FP16 else 4


def _summary(net: Net, plan: Plan[Any], cost: Comparison) -> Quantization:
    layers: dict[str, list[str]] = {}
    weights: Counter[str] = Counter()
    size = 0
    for layer in layers_of(net):
        for role, tensor in tensors_of(layer).items():
            kind = str(tensor.packed.kind if tensor.packed else plan.floats)
            weights[kind] += tensor.size
            size += tensor.packed.bytes if tensor.packed else tensor.size * _bytes_of_a_float(plan)
            layers.setdefault(kind, []).extend([layer.name] if role == "weight" else [])
    return Quantization(
        kind=plan.scheme.compression or plan.scheme.precision,
        bytes_before=weights.total() * _bytes_of_a_float(plan),
        bytes_after=size,
        positions=cost.value.count,
        same_top_move=cost.same_top_move,
        mean_kl=cost.kl.error.mean,
        mean_value_error=cost.value.error.mean,
        budget=plan.budget,
        storage=tuple(
            StoredLayers(kind, count, tuple(layers[kind])) for kind, count in weights.most_common()
        ),
    )
