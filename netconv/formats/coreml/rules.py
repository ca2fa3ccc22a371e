"""What is known to go wrong on the Neural Engine, as rules over a package."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from netconv.formats.coreml.kernels import EXACT
from netconv.formats.coreml.package import Package
from netconv.passes.rescale import FP16_MAX, NORM_LIMIT, PRODUCT_LIMIT

_PRODUCTS = ("conv", "linear", "matmul", "einsum")
_ONLY_RELABEL = ("cast", "identity", "reshape", "squeeze", "expand_dims")
_MAX_RANK, _MAX_CHANNELS, _MAX_OTHER_AXIS = 5, 65536, 16384
_SLICE_LIMIT = 4094
FIRST_FAULTY_GPU_BATCH = 10
_RECONVERT = "convert the net with netconv"


@dataclass(frozen=True)
class Headroom:
    """How near one operation comes to the limit that applies to it."""

    operation: str
    kind: str
    peak: float
    limit: float

    @property
    def factor(self) -> float:
        return self.limit / self.peak


@dataclass(frozen=True)
class Subject:
    package: Package
    headroom: list[Headroom]  # the least first
    peaks: Mapping[str, float]  # each result's largest magnitude; empty if the package could not be run
    wrong_units: list[str]  # on a Mac, the choices of compute units whose results are wrong


@dataclass(frozen=True)
class Rule:
    name: str
    find: Callable[[Subject], Iterable[str]]  # the names of the operations that break it
    why: str
    advice: str
    is_blocker: bool = True  # Otherwise it only costs time, or does harm only on some devices.


def measure_headroom(package: Package, peaks: Mapping[str, float]) -> list[Headroom]:
    """`peaks` holds each result's largest magnitude in a run without rounding."""
    harmless = _harmless_infinities(package)
    entries = []
    for op in package.operations:
        if op.outputs[0].dtype != "FLOAT16" or op.kind in EXACT or op.name in harmless:
            continue
        limit = PRODUCT_LIMIT if op.kind in _PRODUCTS else FP16_MAX
        cases = [(peaks[op.name], limit)]
        if op.kind == "layer_norm":
            cases.append((peaks.get(op.inputs("x")[0], 0.0), NORM_LIMIT))
        peak, limit = max(cases, key=lambda case: case[0] / case[1])
        if peak > 0:
            entries.append(Headroom(op.name, op.kind, peak, limit))
    return sorted(entries, key=lambda entry: entry.factor)


def _harmless_infinities(package: Package) -> set[str]:
    """Finds the results that come from an exp and only end up as a divisor, as inside Mish."""
    from_exp: set[str] = set()
    for op in package.operations:
        if op.kind == "exp" or (op.kind in ("add", "mul", "real_div") and from_exp.intersection(op.inputs())):
            from_exp.add(op.name)
    matters = set(package.outputs)
    for op in reversed(package.operations):
        if op.kind == "real_div":
            matters.update(op.inputs("x"))
        elif op.kind not in ("add", "mul") or op.name in matters:
            matters.update(op.inputs())
    return from_exp - matters


def _over_limit(limit: float) -> Callable[[Subject], Iterable[str]]:
    return lambda subject: [x.operation for x in subject.headroom if x.limit == limit and x.peak >= limit]


def _by_shape(is_bad: Callable[[list[int]], bool]) -> Callable[[Subject], Iterable[str]]:
    """A size that depends on the batch counts as the largest batch."""

    def find(subject: Subject) -> Iterator[str]:
        batch = max(subject.package.batches, default=1)
        for op in subject.package.operations:
            if any(is_bad([size or batch for size in output.shape]) for output in op.outputs):
                yield op.name

    return find


def _is_too_long(shape: list[int]) -> bool:
    channel_axis = min(1, len(shape) - 1)
    limits = [_MAX_CHANNELS if axis == channel_axis else _MAX_OTHER_AXIS for axis in range(len(shape))]
    return any(size > limit for size, limit in zip(shape, limits, strict=True))


def _wastes_last_axis(shape: list[int]) -> bool:
    # A plain vector has no better layout.
    return len(shape) > 2 and shape[-1] == 1 and sum(size > 1 for size in shape[1:]) > 1


def _fp32(subject: Subject) -> Iterator[str]:
    for op in subject.package.operations:
        if op.kind not in _ONLY_RELABEL and any(output.dtype == "FLOAT32" for output in op.outputs):
            yield op.name


def _early_gathers(subject: Subject) -> Iterator[str]:
    still_computed_on: set[str] = set()
    for op in reversed(subject.package.operations):
        is_used = any(output.name in still_computed_on for output in op.outputs)
        if op.kind.startswith("gather") and is_used and op.outputs[0].dtype.startswith("FLOAT"):
            yield op.name
        if is_used or op.kind not in _ONLY_RELABEL:
            still_computed_on.update(op.inputs())


def _shape_range(subject: Subject) -> list[str]:
    ranges = subject.package.input_type.shapeRange.sizeRanges
    return [subject.package.inputs[0].name] if any(x.lowerBound != x.upperBound for x in ranges) else []


def _computed_shapes(subject: Subject) -> Iterator[str]:
    package = subject.package
    for op in package.operations:
        sizes = [name for key in ("shape", "begin", "end", "size", "reps") for name in op.inputs(key)]
        if op.kind == "shape" or any(name not in package.constants for name in sizes):
            yield op.name


def _per_block(subject: Subject) -> Iterator[str]:
    for op in subject.package.constants.values():
        if op.kind.endswith("blockwise_shift_scale"):
            scale = subject.package.shape_of(op.arguments["scale"][0])
            divided = [(n, size) for n, size in zip(scale, op.outputs[0].shape, strict=True) if n != 1]
            if len(divided) > 1 or any(n != size for n, size in divided):
                yield op.name


def _channels_last(subject: Subject) -> list[str]:
    """Finds the dense layers that work on many rows at once, if most of the package's layers do."""
    package = subject.package
    batch = max(package.batches, default=1)
    dense = [op for op in package.operations if op.kind in ("linear", "matmul")]
    weighted = [op for op in dense if package.constants.keys() & {*op.inputs("weight"), *op.inputs("y")}]
    on_rows = [op.name for op in weighted if len(shape := op.outputs[0].shape) > 2 or (shape[0] or 0) > batch]
    return on_rows if len(on_rows) > sum(op.kind == "conv" for op in package.operations) else []


def _enumerated_layer_norms(subject: Subject) -> list[str]:
    package = subject.package
    is_enumerated = len(package.batches) > 1 and not package.functions
    return [op.name for op in package.operations if op.kind == "layer_norm" and is_enumerated]


def _biased_attention(subject: Subject) -> Iterator[str]:
    """Finds the last operation of each chain of product, addition, softmax and product."""
    package = subject.package
    if max(package.batches, default=1) < FIRST_FAULTY_GPU_BATCH:
        return
    chain = ("matmul", "add", "softmax", "matmul")
    links: dict[str, int] = {}  # how much of the chain lies behind each result
    for op in package.operations:
        reached = max((links.get(name, 0) for name in op.inputs()), default=0)
        if op.kind == chain[reached] and reached == len(chain) - 1:
            yield op.name
        elif op.kind == chain[reached]:
            links[op.name] = reached + 1
        elif op.kind == chain[0]:
            links[op.name] = 1
        elif op.kind in (*_ONLY_RELABEL, "add", "mul", "real_div", "transpose"):
            links[op.name] = reached


def _large_slices(subject: Subject) -> Iterator[str]:
    package = subject.package
    for op in package.operations:
        if op.outputs[0].dtype != "FLOAT16":
            continue
        if op.kind.startswith("slice_by") and (begin := package.value_of(op, "begin")) is not None:
            from_start = package.value_of(op, "begin_mask")
            offset_parts = op.outputs if begin[-1] and (from_start is None or not from_start[-1]) else ()
        elif op.kind == "split" and package.value_of(op, "axis") in (-1, len(op.outputs[0].shape) - 1):
            offset_parts = op.outputs[1:]
        else:
            continue
        yield from (x.name for x in offset_parts if subject.peaks.get(x.name, 0) > _SLICE_LIMIT)


def _zero_scales(subject: Subject) -> Iterator[str]:
    for op in subject.package.constants.values():
        if (scale := subject.package.value_of(op, "scale")) is not None and not scale.all():
            yield op.name


RULES = (
    Rule(
        "device-results",
        lambda subject: subject.wrong_units,
        "on this Mac, these compute units fail, or give other results than the package's operations should",
        "choose other compute units in your app, or try another batch size or --precision fp32",
    ),
    Rule(
        "softplus",
        lambda subject: [op.name for op in subject.package.fp16_softplus],
        "in fp16 the Neural Engine's softplus gives 0 above about 10.4, which ruins Mish",
        f"{_RECONVERT}, which writes Mish with exp and divisions",
    ),
    Rule(
        "overflow",
        _over_limit(FP16_MAX),
        "on real positions a result passes 65,504, the largest fp16 number",
        f"{_RECONVERT} and let it rescale; if that does not help, use fp32",
    ),
    Rule(
        "product-overflow",
        _over_limit(PRODUCT_LIMIT),
        "on real positions a matrix product passes 32,752, from where the Neural Engine may overflow",
        f"{_RECONVERT} and let it rescale; if that does not help, use fp32",
    ),
    Rule(
        "layer-norm-overflow",
        _over_limit(NORM_LIMIT),
        "on real positions a layer norm's input passes 256, and its square does not fit fp16",
        f"{_RECONVERT} and let it rescale",
    ),
    Rule(
        "rank",
        _by_shape(lambda shape: len(shape) > _MAX_RANK),
        "the Neural Engine takes at most 5 axes",
        "merge axes with a reshape",
    ),
    Rule(
        "axis-size",
        _by_shape(_is_too_long),
        "the Neural Engine takes at most 65,536 channels, and 16,384 on any other axis",
        "use a smaller batch, or keep long vectors on the channel axis",
    ),
    Rule(
        "fp32",
        _fp32,
        "the Neural Engine computes only in fp16, so each fp32 stretch leaves it",
        "convert with --precision fp16",
    ),
    Rule(
        "gather",
        _early_gathers,
        "a gather leaves the Neural Engine, and the work after this one has to come back",
        "keep the move table's one gather as the last operation",
    ),
    Rule(
        "shape-range",
        _shape_range,
        "a range of input shapes may not stay on the Neural Engine",
        "use a fixed batch or enumerated ones, as with --batch 1,8",
    ),
    Rule(
        "computed-shape",
        _computed_shapes,
        "shapes that are computed at run time may not stay on the Neural Engine",
        "reshape to constants, with -1 for the batch",
    ),
    Rule(
        "per-block-quantization",
        _per_block,
        "weights that are quantized per block give wrong results on the Neural Engine",
        "quantize per channel or per tensor, as with --compress int8",
    ),
    Rule(
        "enumerated-layer-norm",
        _enumerated_layer_norms,
        "with several batch sizes, a model with layer norm has been seen to leave the Neural Engine",
        "convert with --fixed-batches (iOS 18), or with one batch size",
        is_blocker=False,
    ),
    Rule(
        "biased-attention",
        _biased_attention,
        "on the GPU of macOS 26.2, attention with an added bias is reported to be wrong from batch 10",
        f"{_RECONVERT}, which splits and joins the logits; or keep the app off the GPU",
        is_blocker=False,
    ),
    Rule(
        "slice-overflow",
        _large_slices,
        "on M1 and M2, values past 4,094 overflow in a slice that starts inside the last axis",
        "scale the values down before the slice, or slice another axis",
        is_blocker=False,
    ),
    Rule(
        "zero-scale",
        _zero_scales,
        "a quantized channel has the scale 0, which comes from a division by 0 and loses any weights in it",
        f"{_RECONVERT}, whose --compress int8 gives every channel a scale",
        is_blocker=False,
    ),
    Rule(
        "last-axis",
        _by_shape(_wastes_last_axis),
        "the last axis is padded, so a last axis of 1 wastes memory",
        "put a long axis last, as in (batch, channels, 1, 64)",
        is_blocker=False,
    ),
    Rule(
        "layout",
        _channels_last,
        "dense layers with the channels last are slower than 1x1 convolutions on (batch, channels, 1, 64)",
        f"{_RECONVERT}, without --via keras",
        is_blocker=False,
    ),
)
