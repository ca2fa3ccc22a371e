"""The step of a conversion that quantizes the net, and measures what that costs."""

from collections import Counter
from dataclasses import dataclass, replace

import chess
from threadpoolctl import threadpool_limits

from netconv.convert.plan import Plan
from netconv.convert.result import Quantization, Storage
from netconv.encoding.batch import Batch
from netconv.games.positions import as_boards
from netconv.games.samples import Samples, game_numbers, with_repetitions
from netconv.model.contract import BUILT_IN_GAMES, Metadata, Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.model.walk import layers_of, tensors_of
from netconv.passes.quantize.candidates import Candidate, find_candidates, quantize
from netconv.passes.quantize.choice import cheapest_first
from netconv.passes.quantize.cost import ValidationSet, limits_of
from netconv.verification.comparison import Comparison
from netconv.verification.reference import Original

_INTEGER_TIME = 0.3  # of the same layer in float32
_BYTES_OF_AN_OPERATION = 300  # that unpacks a tensor
# Of the two limits. The rest is for other games: in very short ones, the KL is up to a fifth higher.
_MEASURED_SHARES = (0.8, 0.9)


@dataclass(frozen=True)
class Compressed:
    net: Net
    measuring: ValidationSet  # positions that the rounding has not seen
    measured_on: str  # where those come from
    comparison: Comparison  # with the original, on those
    summary: Quantization

    def recorded_in(self, metadata: Metadata) -> Metadata:
        cost = self.summary
        return replace(
            metadata,
            compression="" if metadata.precision == "int8" else cost.kind,
            mean_kl=f"{cost.mean_kl:.3g}",
            mean_value_error=f"{cost.mean_value_error:.3g}",
            top_move_agreement=f"{cost.top_move_agreement:.4g}",
            same_top_move=f"{cost.same_top_move:.4g}",
            measured_on=self.measured_on,
        )


def compress(net: Net, original: Original, plan: Plan) -> tuple[Compressed | None, tuple[str, ...]]:
    """None if the net is to stay as it is. Also returns notes for the user."""
    # The number of threads changes a product's last bits, and with them the model, so it is fixed here.
    with threadpool_limits(1, "blas"):
        return _compress(net, original, plan)


def _compress(net: Net, original: Original, plan: Plan) -> tuple[Compressed | None, tuple[str, ...]]:
    kind, in_integers = str(plan.quantization), plan.quantization == "integer"
    samples = Samples() if plan.positions is None else Samples.of(as_boards(plan.positions))
    calibrating = samples.calibrating(original.affordable(30, 128, 512))
    if in_integers:  # an activation beyond the calibrated range is cut off
        calibrating = with_repetitions(calibrating)
    planes = Batch.of(calibrating, original.input_format).planes

    def validation_set(boards: list[chess.Board]) -> ValidationSet:
        return ValidationSet(
            original.runnable,
            Batch.of(boards, original.input_format),
            game_numbers(boards),
            original.parameters,
        )

    def measured(quantized: Net, outputs: Outputs[Array]) -> Compressed:
        comparison = Comparison(kind)
        comparison.add(measuring.batch, measuring.expected, outputs)
        summary = _summary(quantized, "int8" if in_integers else kind, comparison, plan.precision)
        measured_on = BUILT_IN_GAMES if plan.positions is None else "given positions"
        return Compressed(quantized, measuring, measured_on, comparison, summary)

    measuring = validation_set(samples.measuring(original.game_positions))
    if kind not in ("auto", "integer"):
        quantized = quantize(net, kind, planes)
        if not _is_quantized(quantized):
            return None, ()
        return measured(quantized, measuring.run(quantized)), samples.notes

    def price(candidate: Candidate, is_packed: bool) -> float:
        if in_integers:
            return candidate.products * (_INTEGER_TIME if is_packed else 1)
        if is_packed:
            return candidate.packed.bytes + _BYTES_OF_AN_OPERATION
        return candidate.packed.codes.size * (2 if plan.precision == "fp16" else 4)

    candidates = find_candidates(net, plan.packings, planes, math=plan.integer_math)
    choosing = validation_set(samples.choosing(original.affordable(20, 96, 512)))
    for quantized in cheapest_first(net, candidates, price, choosing, plan.budget):
        outputs = measuring.run(quantized)
        if (measuring.upper_errors(outputs) <= limits_of(plan.budget.times(*_MEASURED_SHARES))).all():
            return measured(quantized, outputs), samples.notes
    better = "in integers" if in_integers else "smaller"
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
        same_top_move=comparison.same_top_move,
        mean_kl=comparison.kl.error.mean,
        mean_value_error=comparison.value.error.mean,
        storage=tuple(
            Storage(stored, count, tuple(layers[stored])) for stored, count in weights.most_common()
        ),
    )
