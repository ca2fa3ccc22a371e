"""Rounds every layer in each of the ways that a format can store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netconv.model.contract import FIFTY_MOVE_PLANE, PLANES_SHAPE
from netconv.model.forward import activated, activations_of
from netconv.model.layers import Activation, Conv, Dense
from netconv.model.net import Net
from netconv.model.packed import Packed
from netconv.model.scheme import CPU_MATH, PALETTE_BITS, IntegerMath, Storage
from netconv.model.tensor import Array, Tensor
from netconv.model.walk import layers_of, with_tensors
from netconv.passes.quantize.calibration import even_scales, steps_for, visit_layers
from netconv.passes.quantize.moments import describe_inputs
from netconv.passes.quantize.rounding import Inputs, round_weights
from netconv.passes.rescale import FP16_MAX
from netconv.runtime.numpy_math import peak
from netconv.support import progress

# Smaller tensors save next to nothing, and stay as they are.
SMALLEST, SMALLEST_FOR_A_PALETTE = 2048, 10_000
_SMALLEST_FOR_FP16 = 128
_LARGEST_INPUT = 1e15  # its square must fit float32
_CODES_IN_WHOLE_BYTES = 4  # also at 2 or 6 bits


@dataclass(frozen=True)
class Candidate:
    packed: Packed
    loss: float  # the mean squared error that it adds to the layer's results
    products: int  # how many multiplications the layer does for one position


def quantize(net: Net, kind: Storage, planes: Array) -> Net:
    """Stores every layer that is large enough in this one way."""
    smallest = SMALLEST_FOR_A_PALETTE if kind in PALETTE_BITS else SMALLEST
    if kind is Storage.FP16:  # plain rounding, which needs no calibration
        candidates = find_candidates(net, [kind], planes[:1])
    else:
        candidates = find_candidates(net, [kind], planes, smallest)
        candidates.pop(net.first_layer.name, None)  # it is sensitive, so only a measurement may choose it
    return with_packed(net, {name: only.packed for name, [only] in candidates.items()})


def with_packed(net: Net, chosen: Mapping[str, Packed | None]) -> Net:
    def change(layer: object) -> dict[str, Tensor]:
        if isinstance(layer, Conv | Dense) and (packed := chosen.get(layer.name)):
            return {"weight": layer.weight.stored_as(packed)}
        return {}

    return with_tensors(net, change)


def find_candidates(
    net: Net, kinds: Sequence[Storage], planes: Array, smallest: int = SMALLEST, math: IntegerMath = CPU_MATH
) -> dict[str, list[Candidate]]:
    """Returns each layer's candidates under its name. For `INTEGER`, the activations are rounded too."""
    found: dict[str, list[Candidate]] = {}
    weighted = [layer for layer in layers_of(net) if isinstance(layer, Conv | Dense)]
    advance = progress.counter("calibrating", sum(layer.weight.size for layer in weighted))
    activations = activations_of(net)

    last: list[tuple[Array, tuple[int, ...], list[Inputs]]] = []

    def described(layer: Conv | Dense, x: Array) -> list[Inputs]:
        """Queries, keys and values read the same input, which is described only once."""
        if not last or last[0][0] is not x or last[0][1] != layer.weight.shape[1:]:
            last[:] = [(x, layer.weight.shape[1:], describe_inputs(layer, x))]
        return last[0][2]

    def visit(layer: Conv | Dense, x: Array, result: Array) -> None:
        weights, options = layer.weight.array(), []
        products = weights.size * (64 if isinstance(layer, Conv) else x.size // x.shape[-1] // len(x))
        if Storage.FP16 in kinds and weights.size > _SMALLEST_FOR_FP16 and peak(weights) < FP16_MAX:
            options.append(Candidate(Packed(Storage.FP16, 16, weights.astype(np.float16)), 0, products))
        rounded = [kind for kind in kinds if kind is not Storage.FP16]
        if weights.size % _CODES_IN_WHOLE_BYTES:
            rounded = [kind for kind in rounded if kind not in PALETTE_BITS]
        activation = activations.get(activated(layer))
        rounds_result = isinstance(layer, Conv) or math.rounds_dense_results
        if Storage.INTEGER in kinds and rounds_result and activation in (Activation.SIGMOID, Activation.TANH):
            rounded = []  # a gate or the value itself: small, and it would be rounded after its activation
        is_large = weights.size > smallest
        if Storage.INTEGER in kinds and math.fewest_products:
            is_large = products > math.fewest_products
        plane_scales = None
        if layer.name == net.first_layer.name:
            if isinstance(layer, Conv) and Storage.INTEGER not in kinds:
                plane_scales = _plane_scales(weights)
                weights, x = weights / plane_scales, x * plane_scales
            else:
                rounded = []
        if rounded and is_large and peak(x) < _LARGEST_INPUT:
            for packed, loss in round_weights(weights, rounded, described(layer, x), math):
                if packed.kind is Storage.INTEGER:
                    packed = _with_steps(packed, x, result if rounds_result else None, activation, math)
                options.append(Candidate(replace(packed, plane_scales=plane_scales), loss, products))
        if options:
            found[layer.name] = options
        advance(weights.size)

    visit_layers(net, planes, visit)
    return found


def _plane_scales(weights: Array) -> Array:
    """The fifty-move plane counts up to 100, and has tiny weights, which rounding would ruin.

    Games seldom reach a high count, so no measurement would show that. A power of two moves the count and
    its weights to the size of the others.
    """
    scales = np.ones((PLANES_SHAPE[0], 1, 1), np.float32)
    share = weights[:, FIFTY_MOVE_PLANE].std() / max(weights.std(), 1e-30)
    scales[FIFTY_MOVE_PLANE] = 2 ** np.round(np.log2(np.clip(share, 2**-10, 1)))
    return scales


def _with_steps(
    packed: Packed, x: Array, result: Array | None, activation: Activation | None, math: IntegerMath
) -> Packed:
    packed = replace(packed, input_steps=steps_for(x))
    if result is None:
        return packed
    # Before a ReLU, negative results need no levels, and the next layer can take the bytes as they are.
    is_before_relu = activation in (Activation.RELU, Activation.RELU_SQUARED)
    if math.evens_results and not is_before_relu and result.ndim > 1:
        scales = even_scales(result if result.ndim == 4 else np.moveaxis(result, -1, 1))
        result = result / (scales[:, None, None] if result.ndim == 4 else scales)
        packed = replace(packed, result_scales=scales)
    steps = steps_for(np.maximum(result, 0) if is_before_relu else result)
    return replace(packed, output_steps=steps, is_before_relu=is_before_relu)
