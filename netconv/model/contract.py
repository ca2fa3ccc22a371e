"""What every model that netconv writes has in common: tensor names, shapes and metadata."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Generic, NamedTuple, TypeVar

from netconv.catalog.locating import recognise
from netconv.catalog.published import PublishedNet
from netconv.errors import NetconvError
from netconv.model.net import Net, NetFile
from netconv.version import VERSION

T = TypeVar("T")

PLANES_SHAPE = (112, 8, 8)
FIFTY_MOVE_PLANE = 109
POLICY_SIZE = 1858

MAIA3 = 1003  # netconv's own number, far from the engine's
RATING_PLANES = (104, 105)  # of Maia-3: the mover's, and the opponent's

LC0_INPUT_FORMATS = {
    1: "classical",
    2: "castling planes",
    3: "canonical",
    4: "canonical, hectoplies",
    5: "canonical v2",
    132: "canonical, hectoplies, Armageddon",
    133: "canonical v2, Armageddon",
}
INPUT_FORMAT_NAMES = LC0_INPUT_FORMATS | {MAIA3: "Maia-3"}


class Outputs(NamedTuple, Generic[T]):
    policy: T
    value: T
    moves_left: T | None


@dataclass(frozen=True)
class Interface:
    """The names of a model's tensors, and whether its win/draw/loss is already softmaxed."""

    planes: str
    policy: str
    wdl: str
    value: str
    moves_left: str
    softmaxed: bool
    alias_of: str = ""  # the interface that this one stands for, where a format forbids its names

    @property
    def name(self) -> str:
        """The key in `INTERFACES` if the tensors have those names, and otherwise "custom"."""
        if self.alias_of:
            return self.alias_of
        for name, known in INTERFACES.items():
            if known.matches([self.planes], [self.policy, self.wdl, self.value]):
                return name
        return "custom"

    def name_outputs(self, outputs: Outputs[T], has_wdl: bool) -> dict[str, T]:
        named = {self.policy: outputs.policy, self.wdl if has_wdl else self.value: outputs.value}
        if outputs.moves_left is not None:
            named[self.moves_left] = outputs.moves_left
        return named

    def find_outputs(self, named: Mapping[str, T]) -> Outputs[T]:
        value = named[self.wdl] if self.wdl in named else named[self.value]
        return Outputs(named[self.policy], value, named.get(self.moves_left))

    def matches(self, inputs: Collection[str], outputs: Collection[str]) -> bool:
        has_value = self.wdl in outputs or self.value in outputs
        return list(inputs) == [self.planes] and self.policy in outputs and has_value

    def require(self, inputs: Collection[str], outputs: Collection[str]) -> None:
        if not self.matches(inputs, outputs):
            value = " or ".join(dict.fromkeys(filter(None, [self.wdl, self.value])))
            raise NetconvError(
                f"found the input {', '.join(inputs) or '(none)'} and the outputs {', '.join(outputs)}; "
                f"needed are the input {self.planes} and the outputs {self.policy}, {value} "
                f"and, optionally, {self.moves_left}"
            )


CONTRACT = Interface(
    "input_planes", "output_policy", "output_value", "output_value", "output_moves_left", softmaxed=False
)
LC0 = Interface("/input/planes", "/output/policy", "/output/wdl", "/output/value", "/output/mlh", True)
# These two are for ONNX alone. They take no planes, and the first name is that of their main input.
FEN = Interface("fens", "probabilities", "wdl", "value", "moves_left", softmaxed=True)
MAIA3_SIMPLIFIED = Interface("tokens", "logits_move", "logits_value", "logits_value", "", softmaxed=False)
INTERFACES = {"netconv": CONTRACT, "lc0": LC0, "fen": FEN, "maia3": MAIA3_SIMPLIFIED}

METADATA_PREFIX = "netconv."
BUILT_IN_GAMES = "built-in games"


@dataclass(frozen=True)
class Metadata:
    """Every model stores these as strings, and the models of earlier releases must still open.

    An empty string is a fact that is not known, as in a model of another converter.
    """

    source: str = ""
    source_sha256: str = ""
    # The published net that the weights come from, also by way of tuning or of other conversions.
    origin: str = ""  # its name in `netconv nets`
    origin_url: str = ""
    origin_license: str = ""
    input_format: str = ""
    policy_head: str = ""
    value_head: str = ""
    value: str = ""
    precision: str = ""
    version: str = ""
    interface: str = ""  # This is set if the model does not take planes.
    rescaled: str = ""  # the layers that were scaled to fit fp16, with commas between them
    winograd: str = ""  # This is "true" if an ONNX model computes its convolutions by that method.
    # Set if netconv quantized the net. The cost is against the original, on positions from games.
    compression: str = ""
    mean_kl: str = ""
    mean_value_error: str = ""
    top_move_agreement: str = ""  # Models up to 0.3.0 store this. It counts a near tie as the same move.
    same_top_move: str = ""
    measured_on: str = ""  # BUILT_IN_GAMES, or "given positions"
    # `tune` sets these, and conversions pass them on. They name no player and no file of games.
    tuned_from: str = ""  # the base net's file name
    tuned_from_sha256: str = ""
    tuned_games: str = ""  # the number of games trained on
    tuned_top_1_before: str = ""  # on the held-out games
    tuned_top_1_after: str = ""
    tuned_files: str = ""  # a fingerprint of each file of games, with commas between them
    # These are set if the user gave a budget. `verify` then judges the model by it.
    max_kl: str = ""
    max_value_error: str = ""

    @staticmethod
    def of(net: Net, precision: str, softmaxed: bool = False) -> "Metadata":
        stored = asdict(Metadata.from_entries(net.file.provenance))
        return replace(
            Metadata.origin_of(net.file),
            **{key: value for key, value in stored.items() if key.startswith("tuned_")},
            source=storable(net.file.path.name),
            source_sha256=net.file.sha256,
            input_format=str(net.input_format),
            policy_head=net.policy_head,
            value_head=net.value_head,
            value=value_meaning(net.has_wdl, softmaxed),
            precision=precision,
            version=VERSION,
        )

    @staticmethod
    def origin_of(file: NetFile) -> "Metadata":
        """Has only the origin's fields."""
        return Metadata.from_entries(file.provenance).find_origin(recognise(file.sha256, file.path))

    def find_origin(self, published: PublishedNet | None = None) -> "Metadata":
        """Has only the origin's fields. A model that records none may record a published net's hash."""
        net = published or recognise(self.source_sha256) or recognise(self.tuned_from_sha256)
        if net:
            return Metadata(origin=net.name, origin_url=net.url, origin_license=net.license or "")
        return Metadata(origin=self.origin, origin_url=self.origin_url, origin_license=self.origin_license)

    @staticmethod
    def from_entries(entries: Mapping[str, str]) -> "Metadata":
        known = [field.name for field in fields(Metadata) if METADATA_PREFIX + field.name in entries]
        return Metadata(**{name: str(entries[METADATA_PREFIX + name]) for name in known})

    def with_rescaled(self, layers: Iterable[str]) -> "Metadata":
        """Adds to the layers that were rescaled before, when the net became a Keras model."""
        names = dict.fromkeys([*self.rescaled.split(","), *layers])
        return replace(self, rescaled=",".join(filter(None, names)))

    def require_heads(self, policy_head: str | None, value_head: str | None) -> None:
        pairs = [("policy", policy_head, self.policy_head), ("value", value_head, self.value_head)]
        for kind, wanted, own in pairs:
            if wanted and own and wanted != own:
                raise NetconvError(f"was made with the {kind} head {own}, not {wanted}")

    def entries(self) -> dict[str, str]:
        return {METADATA_PREFIX + name: value for name, value in asdict(self).items() if value}

    @property
    def is_trained(self) -> bool:
        """Whether a net or a Keras file that netconv wrote holds the result of training.

        Weights that came from memory, as after `tune` in 0.3.0, have no source hash. A Keras file is named
        as the source only after Keras has saved it again."""
        from_keras = not self.source_sha256 or self.source.endswith(".keras")
        return bool(self.tuned_from or (self.version and from_keras))

    @property
    def takes_history(self) -> bool:
        return INTERFACES.get(self.interface) is not MAIA3_SIMPLIFIED

    @property
    def softmaxed(self) -> bool | None:
        """Whether win/draw/loss is recorded as probabilities; None if nothing is recorded."""
        return {"wdl_probabilities": True, "wdl_logits": False}.get(self.value)

    @property
    def description(self) -> str:
        return f"Chess net converted from {self.source}"


def value_meaning(has_wdl: bool, softmaxed: bool) -> str:
    if not has_wdl:
        return "tanh"
    return "wdl_probabilities" if softmaxed else "wdl_logits"


def storable(file_name: str) -> str:
    """A file's name may be any bytes, but protobuf stores only valid UTF-8."""
    return os.fsencode(file_name).decode(errors="replace")
