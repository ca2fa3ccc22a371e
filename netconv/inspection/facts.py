"""What `netconv info` says about a net or a model. The fields are its JSON keys: add, but never rename."""

from contextlib import suppress
from dataclasses import dataclass

from netconv.encoding.encoding import ENCODINGS
from netconv.formats.source import NetSource, Source, WrappedSource
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import Metadata
from netconv.model.describe import (
    body_kind,
    describe_body,
    encoder_parts,
    encoders_of,
    policy_kind,
    relative_positions,
)
from netconv.model.layers import AttentionPolicy
from netconv.model.net import Net, NetFile
from netconv.runtime.runnable import Runnable


@dataclass(frozen=True)
class Architecture:
    architecture: str
    body: str
    blocks: int
    filters: int | None
    encoders: int
    embedding_size: int | None
    attention_heads: int | None
    ffn_size: int | None
    smolgen: bool
    relative_positions: tuple[str, ...]  # any of q, k and v, in the body or the policy's encoders
    rms_norm: bool
    qkv_biases: bool
    one_number_heads: tuple[str, ...]
    activation: str
    policy: str
    policy_encoders: int
    policy_heads: tuple[str, ...]
    value_heads: tuple[str, ...]
    parameters: int


@dataclass(frozen=True)
class Tensors:
    precision: str
    interface: str
    input: str
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    compression: str | None
    batches: tuple[int, ...]
    metadata: dict[str, str | None]


@dataclass(frozen=True)
class File:
    """What an Lc0 file says of itself, whether it has weights or wraps a model."""

    value: str
    moves_left: bool
    training: dict[str, float | str]
    min_version: str | None
    license: str | None
    sha256: str


@dataclass(frozen=True)
class Provenance:
    """The metadata of a net that netconv wrote."""

    metadata: dict[str, str | None]


@dataclass(frozen=True)
class Facts:
    path: str
    kind: str
    title: str
    input_format: int | None
    architecture: Architecture | None = None
    tensors: Tensors | None = None
    model: Model | None = None
    file: File | None = None
    provenance: Provenance | None = None
    tuning: str | None = None  # in words; the metadata has the figures

    @property
    def input_format_name(self) -> str | None:
        return ENCODINGS[self.input_format].name if self.input_format in ENCODINGS else None

    def to_json(self) -> dict[str, object]:
        parts = filter(None, (self.architecture, self.tensors, self.model, self.file, self.provenance))
        return {
            "path": self.path,
            "kind": self.kind,
            **{key: value for part in parts for key, value in vars(part).items()},
            "input_format": self.input_format,
            "input_format_name": self.input_format_name,
        }


def describe(source: Source) -> Facts:
    model = source.runnable  # loading it finds any damage
    recorded = model.metadata.input_format
    known = (str(source.path), source.kind, source.title, int(recorded) if recorded.isdecimal() else None)
    if isinstance(source, NetSource):
        net = source.net
        file = _file(net.file, net.has_wdl, net.moves_left is not None)
        stored = Metadata.from_entries(net.file.provenance)
        made = Provenance(_metadata(stored)) if net.file.provenance else None
        return Facts(
            *known, _architecture(net), file=file, provenance=made, tuning=_tuning(stored, source.kind)
        )
    tuning = _tuning(model.metadata, source.kind)
    if isinstance(source, WrappedSource):
        wrapped = source.wrapped
        file = _file(wrapped.file, bool(wrapped.interface.wdl), bool(wrapped.interface.moves_left))
        return Facts(
            *known, tensors=_wrapped_tensors(wrapped, model.scheme.precision), file=file, tuning=tuning
        )
    facts = Model(model.scheme.compression, model.batches, _metadata(model.metadata))
    return Facts(*known, tensors=_tensors(model), model=facts, tuning=tuning)


def _tuning(made: Metadata, kind: str) -> str | None:
    with suppress(ValueError):  # The figures are missing unless `tune` recorded them.
        return (
            f"from {made.tuned_from}, on {made.tuned_games} games; top-1 on held-out games went from "
            f"{float(made.tuned_top_1_before):.1%} to {float(made.tuned_top_1_after):.1%}"
        )
    is_trained = made.is_trained and kind in ("net", "keras")
    return "yes, or trained in Keras; no details are recorded" if is_trained else None


def _metadata(metadata: Metadata) -> dict[str, str | None]:
    # Only old models have `top_move_agreement`, so it is not listed as unknown for the others.
    return {
        key: value or None for key, value in vars(metadata).items() if value or key != "top_move_agreement"
    }


def _architecture(net: Net) -> Architecture:
    tower, body = net.tower, net.transformer
    attention, feed_forward = encoder_parts(body.encoders[0]) if body else (None, None)
    policy_encoders = net.policy.encoders if isinstance(net.policy, AttentionPolicy) else ()
    encoders = encoders_of(net)
    return Architecture(
        architecture=describe_body(net),
        body=body_kind(net),
        blocks=len(tower.blocks) if tower else 0,
        filters=tower.input.outputs if tower else None,
        encoders=len(body.encoders) if body else 0,
        embedding_size=body.embedding.outputs if body else None,
        attention_heads=attention.heads if attention else None,
        ffn_size=feed_forward.hidden.outputs if feed_forward else None,
        smolgen=bool(attention and attention.smolgen),
        relative_positions=relative_positions(encoders),
        rms_norm=any(not encoder.attention.norm.beta for encoder in encoders),
        qkv_biases=any(encoder_parts(encoder)[0].query.bias for encoder in encoders),
        one_number_heads=net.file.one_number_heads,
        activation=net.activation.name.lower(),
        policy=policy_kind(net.policy),
        policy_encoders=len(policy_encoders),
        policy_heads=net.file.policy_heads,
        value_heads=net.file.value_heads,
        parameters=net.file.parameters,
    )


def _file(file: NetFile, has_wdl: bool, has_moves_left: bool) -> File:
    value = "wdl" if has_wdl else "scalar"
    return File(value, has_moves_left, file.training, file.min_version, file.license or None, file.sha256)


def _tensors(model: Runnable) -> Tensors:
    return Tensors(model.scheme.precision, model.interface.name, model.interface.planes, model.outputs)


def _wrapped_tensors(net: WrappedNet, precision: str) -> Tensors:
    own = net.interface
    outputs = tuple(filter(None, (own.policy, own.wdl, own.value, own.moves_left)))
    return Tensors(precision, own.name, own.planes, outputs)
