"""Everything about a conversion that is decided before its work begins."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from netconv.errors import NetconvError
from netconv.formats.format import Format, Route
from netconv.formats.options import Options
from netconv.formats.source import NetSource, Source, WrappedSource
from netconv.model.budget import Budget
from netconv.model.contract import LC0_INPUT_FORMATS, Metadata
from netconv.model.integers import CPU_MATH, IntegerMath
from netconv.model.thresholds import is_lossy

if TYPE_CHECKING:
    from netconv.games.positions import Positions


@dataclass(frozen=True)
class Plan:
    route: Route
    precision: str  # of the layers that do not compute in integers
    metadata: Metadata
    budget: Budget  # what quantization may spend, and what the verdict goes by
    positions: "Positions | None" = None  # in place of the built-in games
    uses_net: bool = False  # whether the model is made from the source's records
    rescales: bool = False
    quantization: str | None = None  # by netconv itself: "auto", "integer", or a kind of stored weights
    packings: tuple[str, ...] = ()  # the kinds of weights that may be chosen, where netconv chooses
    integer_math: IntegerMath = CPU_MATH
    # "outputs" compares a few positions and probes. "games" also measures the cost over many positions.
    proof: Literal["outputs", "games"] | None = None
    notes: tuple[str, ...] = ()


def settle(format: Format, source: Source, options: Options) -> Plan:
    """Raises if the source cannot become such a model."""
    if isinstance(source, WrappedSource) and format.name == "onnx":
        return Plan("extract", source.wrapped.precision, Metadata(), options.budget)
    metadata = source.metadata_for(options)
    if format.is_for_the_engine and int(metadata.input_format) not in LC0_INPUT_FORMATS:
        raise NetconvError("Lc0 cannot play a Maia-3, since it cannot make its input, with the ratings")
    route: Route = "direct" if source.net and options.via == "direct" else "tensorflow"
    format.backend.check(source, route, options)

    uses_net = route == "direct" or isinstance(source, NetSource)
    levels = (options.quantization or options.precision, source.as_reference.precision)
    needs_games = any(map(is_lossy, levels)) or options.positions is not None or options.has_own_budget
    detour = f"converted through TensorFlow, which is slower and cannot rescale: {source.why_no_net()}"
    return Plan(
        route=route,
        precision=options.float_precision,
        metadata=metadata,
        budget=options.budget,
        positions=options.positions,
        uses_net=uses_net,
        rescales=uses_net and options.rescale and options.float_precision == "fp16",
        # Through TensorFlow, a format compresses by its own means, if it has any.
        quantization=options.quantization if route == "direct" else None,
        packings=("integer",) if options.quantization == "integer" else options.packings,
        integer_math=options.integer_math,
        proof=None if not options.verify else "games" if needs_games else "outputs",
        notes=(detour,) if route == "tensorflow" and options.via == "direct" else (),
    )
