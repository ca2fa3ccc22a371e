"""Loads native nets, and writes them in the form that the most engines read."""

from contextlib import nullcontext
from pathlib import Path

from isal import igzip

from netconv.errors import NetconvError, warn
from netconv.formats.lc0.engines import oldest_release, unreleased_features
from netconv.formats.lc0.from_keras import message_of_model
from netconv.formats.lc0.linear16 import Slots
from netconv.formats.options import Options
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import NetSource, Source
from netconv.lc0 import enums, provenance
from netconv.lc0.binary import Parsed
from netconv.lc0.decoding import LINEAR16
from netconv.lc0.fields import stored_layers
from netconv.lc0.heads import HEAD_NAMES
from netconv.lc0.reader import read_net, with_heads
from netconv.lc0.schema import Message, new_net
from netconv.model.contract import Metadata
from netconv.support import progress
from netconv.support.wire import MAX_MESSAGE_BYTES


def load(path: Path) -> Source:
    """Takes the heads that were chosen when the net was written, if it has them."""
    net = read_net(path)
    made = Metadata.from_entries(net.file.provenance)
    if made.policy_head in net.file.policy_heads and made.value_head in net.file.value_heads:
        net = with_heads(net, made.policy_head, made.value_head)
    return NetSource.of(net)


def settings(plan: Plan[None], source: Source, options: Options) -> None:
    source.require_net()


def write(job: Job[None]) -> Written:
    progress.report("converting")
    net = job.require_net()
    chosen = {"policy": net.policy_head, "value": net.value_head}
    others = {kind: name for kind, name in chosen.items() if name != HEAD_NAMES[kind][0]}
    notes = [_note_on_heads(others)] if others else []
    if isinstance(original := net.file.contents, Parsed):
        parsed = Parsed(new_net(), original.payloads)
        parsed.net.CopyFrom(original.net)
        for kind, name in others.items():  # A chosen head becomes the default one, and also keeps its name.
            group = getattr(parsed.net.weights, f"{kind}_heads")
            getattr(group, HEAD_NAMES[kind][0]).CopyFrom(getattr(group, name))
        parsed.net.format.network_format.value = enums.WDL if net.has_wdl else enums.ONE_NUMBER
        _to_linear16(Slots(parsed.net.weights, "weights", parsed.payloads))
        if unknown := original.unknown_fields:
            notes.append(f"left out what netconv does not know, such as the field {unknown[0]}")
    else:
        parsed = message_of_model(net)
        if net.file.license:
            parsed.net.license = net.file.license.encode()
    _modernise(parsed.net)
    _save(parsed, job.path, job.metadata.entries(), gzipped=not job.final_name.endswith(".pb"))
    if features := unreleased_features(net):
        warn(f"{job.final_name}: no release of Lc0 can play this net, since it has {' and '.join(features)}")
    else:
        notes.append(f"needs Lc0 0.{parsed.net.min_version.minor} or newer")
    return Written(tuple(notes))


def _note_on_heads(others: dict[str, str]) -> str:
    chosen, defaults = " and ".join(others.values()), " and ".join(HEAD_NAMES[kind][0] for kind in others)
    subject = (
        f"its heads, {chosen}, are" if len(others) == 2 else f"its {next(iter(others))} head, {chosen}, is"
    )
    return f"{subject} now {defaults}, which Lc0 plays by default"


def _to_linear16(slots: Slots) -> None:
    """Tensors that are linear16 already keep their bytes."""
    message = slots.message
    if all(layer.encoding in (0, LINEAR16) for layer in stored_layers(message)):
        return
    if message.DESCRIPTOR.name == "Conv" and slots.has("bn_means"):
        # Variances span too many powers of ten for even steps, so the batch norm is folded first.
        inputs = slots.rows("weights", slots.size("bn_means"))
        slots.store_conv(slots.as_conv("", inputs, kernel=1))
        return
    for field, value in message.ListFields():
        if not field.message_type:
            continue
        if field.message_type.name != "Layer":
            child = slots.child(field.name)
            for part in (
                [child.child(str(n)) for n in range(len(value))] if hasattr(value, "add") else [child]
            ):
                _to_linear16(part)
        elif value.encoding not in (0, LINEAR16) and value.params:
            slots.store(field.name, slots.tensor(field.name, slots.size(field.name)).array())


def _modernise(net: Message) -> None:
    """Names every format, for engines that make none of the repairs that older files rely on."""
    formats, weights = net.format.network_format, net.weights
    if not weights.encoder:
        has_se = any(block.HasField("se") for block in weights.residual)
        formats.network = enums.SE_WITH_HEADS if has_se else enums.CLASSICAL_WITH_HEADS
    else:
        # The engine takes a plain transformer with both groups of named heads for a densely embedded one.
        has_groups = weights.HasField("policy_heads") and weights.HasField("value_heads")
        formats.network = (
            enums.MULTIHEAD if has_groups or formats.network > enums.TRANSFORMER else enums.TRANSFORMER
        )
        formats.input_embedding = formats.input_embedding or enums.FIXED_MAP
    formats.output = formats.value
    net.format.weights_encoding = LINEAR16
    net.min_version.major, net.min_version.minor, net.min_version.patch = 0, oldest_release(net), 0


def _save(parsed: Parsed, path: Path, metadata: dict[str, str], gzipped: bool) -> None:
    net, layers = parsed.net, list(stored_layers(parsed.net.weights))
    if sum(len(parsed.payloads.of(layer)) for layer in layers) > MAX_MESSAGE_BYTES - 2**24:
        raise NetconvError("the model is over 2 GiB, more than a net can hold")
    for layer in layers:
        layer.params = bytes(parsed.payloads.of(layer))
        layer.ClearField("encoding")
    net.ClearField("magic")
    net.ClearField("provenance")
    rest = net.SerializeToString()
    with (
        path.open("wb") as file,
        # Without a name or a time in the header, the same net gives the same bytes.
        igzip.IGzipFile("", "wb", 1, file, mtime=0) if gzipped else nullcontext(file) as stream,
    ):
        stream.write(provenance.header(metadata, rest))
        stream.write(rest)
