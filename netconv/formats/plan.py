"""Everything about a conversion that is decided before its work begins. No later step sees the options."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from netconv.encoding.encoding import Encoding
from netconv.formats.source import Source
from netconv.games.positions import Positions
from netconv.model.budget import Budget
from netconv.model.contract import Metadata
from netconv.model.net import Net
from netconv.model.scheme import Arithmetic, IntegerMath, Scheme, Storage

Settings = TypeVar("Settings")

# A model is built from the net's layers, made by TensorFlow's converters, or taken out of a wrapped net.
Route = Literal["direct", "tensorflow", "extract"]


@dataclass(frozen=True)
class Plan(Generic[Settings]):
    route: Route
    settings: Settings  # Only the format's own back end reads these.
    encoding: Encoding
    scheme: Scheme
    batches: tuple[int, ...]
    metadata: Metadata
    budget: Budget
    must_keep_budget: bool  # If so, a model that is beyond the budget is not written.
    positions: Positions | None  # These replace the built-in games.
    uses_net: bool
    may_rescale: bool
    storages: tuple[Storage, ...]  # A layer may get any of these, if netconv chooses.
    integer_math: IntegerMath
    verifies: bool
    notes: tuple[str, ...] = ()

    @property
    def floats(self) -> Arithmetic:
        """The arithmetic of the layers that do not compute in integers."""
        return self.integer_math.other_layers if self.scheme.in_integers else self.scheme.arithmetic

    @property
    def rescales(self) -> bool:
        return self.uses_net and self.may_rescale and self.floats is Arithmetic.FP16

    @property
    def quantizes(self) -> bool:
        """Through TensorFlow, a format compresses by its own means, if it has any."""
        return self.scheme.is_quantized and self.route == "direct"


@dataclass(frozen=True)
class Job(Generic[Settings]):
    """What a back end is to write."""

    plan: Plan[Settings]
    source: Source
    net: Net | None  # It is rescaled and quantized as planned. A source without layers has none.
    metadata: Metadata
    path: Path  # The model is written here, and moved into place once it is verified.
    final_name: str

    def require_net(self) -> Net:
        return self.net or self.source.require_net()


@dataclass(frozen=True)
class Written:
    notes: tuple[str, ...] = ()
    second_file: Path | None = None  # It is written beside the model, and moved with it.
