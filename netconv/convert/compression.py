"""The step of a conversion that quantizes the net, and measures what that costs."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import chess
from threadpoolctl import threadpool_limits

from netconv.chess.batch import Batch
from netconv.chess.samples import Samples
from netconv.convert.result import Quantization, Storage
from netconv.formats.options import Options
from netconv.model.budget import Budget
from netconv.model.net import Net
from netconv.model.walk import layers_of, tensors_of
from netconv.passes.quantize.candidates import Candidate, find_candidates, quantize
from netconv.passes.quantize.choice import cheapest_first
from netconv.passes.quantize.cost import Yardstick
from netconv.runtime.runnable import runnable_net
from netconv.verification.comparison import Comparison
from netconv.verification.proof import play
from netconv.verification.reference import Original

# Rounding the activations too costs more than the usual budget allows, even on a small net.
_INTEGER_BUDGET = Budget(max_kl=0.005)
_INTEGER_TIME = 0.3  # of the same layer in float32
_BYTES_OF_AN_OPERATION = 300  # that unpacks a tensor
_PARAMETERS_FOR_THREADS = 5_000_000  # a smaller net gains little, and loses much on a busy machine
_MEASURED_SHARE = 0.95  # of the budget; the rest is for the model's own rounding


@dataclass(frozen=True)
class Compressed:
    net: Net
    boards: list[chess.Board]  # which the rounding has not seen
    comparison: Comparison  # with the original, on those
    summary: Quantization


def compress(
    net: Net, original: Original, options: Options, boards: Iterable[chess.Board] | None
) -> tuple[Compressed | None, tuple[str, ...]]:
    """None if the net is to stay as it is. Also returns notes for the user."""
    # The number of threads changes a product's last bits, and with them the model, so it is fixed here.
    threads = 1 if original.parameters < _PARAMETERS_FOR_THREADS else os.cpu_count()
    with threadpool_limits(threads, "blas"):
        return _compress(net, original, options, boards)


def _compress(
    net: Net, original: Original, options: Options, boards: Iterable[chess.Board] | None
) -> tuple[Compressed | None, tuple[str, ...]]:
    kind = options.compression or options.precision
    samples = Samples() if boards is None else Samples.of(boards)
    planes = Batch.of(samples.calibrating(original.affordable(30, 128, 512)), original.input_format).planes
    measuring = samples.measuring(original.game_positions)

    def measured(quantized: Net) -> Compressed:
        comparison = play(original, runnable_net(quantized), measuring, kind, stage="measuring")
        return Compressed(
            quantized, measuring, comparison, _summary(quantized, kind, comparison, options.precision)
        )

    if options.compression not in ("auto", None):
        quantized = quantize(net, kind, planes)
        return (measured(quantized), samples.notes) if _is_quantized(quantized) else (None, ())

    def price(candidate: Candidate, is_packed: bool) -> float:
        if not options.compression:
            return candidate.products * (_INTEGER_TIME if is_packed else 1)
        if is_packed:
            return candidate.packed.bytes + _BYTES_OF_AN_OPERATION
        return candidate.packed.codes.size * (2 if options.precision == "fp16" else 4)

    budget = options.budget(Budget() if options.compression else _INTEGER_BUDGET)
    candidates = find_candidates(net, options.packings if options.compression else ["integer"], planes)
    choosing = Batch.of(samples.choosing(original.affordable(20, 96, 512)), original.input_format)
    for quantized in cheapest_first(net, candidates, price, Yardstick(net, choosing), budget):
        result = measured(quantized)
        if not result.comparison.beyond(budget.times(_MEASURED_SHARE)):
            return result, samples.notes
    better = "smaller" if options.compression else "in integers"
    return None, (f"nothing {better} keeps the budget, so the model is the plain one",)


def _is_quantized(net: Net) -> bool:
    return any(tensor.packed for layer in layers_of(net) for tensor in tensors_of(layer).values())


def _summary(net: Net, kind: str, comparison: Comparison, precision: str) -> Quantization:
    plain = "fp16" if precision == "fp16" else "fp32"
    layers: dict[str, list[str]] = {}
    weights: Counter[str] = Counter()
    for layer in layers_of(net):
        for role, tensor in tensors_of(layer).items():
            stored = tensor.packed.kind if tensor.packed else plain
            weights[stored] += tensor.size
            layers.setdefault(stored, []).extend([layer.name] if role == "weight" else [])
    return Quantization(
        kind=kind,
        positions=comparison.value.count,
        top_move_agreement=comparison.top_move_agreement,
        mean_kl=comparison.kl.error.mean,
        mean_value_error=comparison.value.error.mean,
        storage=tuple(
            Storage(stored, count, tuple(layers[stored])) for stored, count in weights.most_common()
        ),
    )
