"""Writes a net in the form that the most engines read."""

from contextlib import nullcontext
from pathlib import Path

from isal import igzip

from netconv.errors import NetconvError, warn
from netconv.formats.lc0.default_heads import make_default, note_on_heads
from netconv.formats.lc0.engines import oldest_release, unreleased_features
from netconv.formats.lc0.from_keras import message_of_model
from netconv.formats.lc0.linear16 import Slots
from netconv.formats.plan import Job
from netconv.lc0 import enums, provenance
from netconv.lc0.binary import Parsed
from netconv.lc0.decoding import LINEAR16
from netconv.lc0.fields import stored_layers
from netconv.lc0.schema import Message, new_net
from netconv.model.net import Net
from netconv.support import progress
from netconv.support.wire import MAX_MESSAGE_BYTES


def write_net(net: Net, output: Job[None]) -> tuple[str, ...]:
    """Returns the notes for the user."""
    progress.report("converting")
    notes = note_on_heads(net)
    if isinstance(original := net.file.contents, Parsed):
        parsed = Parsed(new_net(), original.payloads)
        parsed.net.CopyFrom(original.net)
        make_default(parsed.net, net)
        _to_linear16(Slots(parsed.net.weights, "weights", parsed.payloads))
        if original.unknown_fields:
            notes.append(
                f"left out what netconv does not know, such as the field {original.unknown_fields[0]}"
            )
    else:
        parsed = message_of_model(net)
        if net.file.license:
            parsed.net.license = net.file.license.encode()
    _modernise(parsed.net)
    _save(parsed, output.path, output.metadata.entries(), gzipped=not output.final_name.endswith(".pb"))
    if features := unreleased_features(net):
        warn(
            f"{output.final_name}: no release of Lc0 can play this net, since it has {' and '.join(features)}"
        )
        return tuple(notes)
    return (*notes, f"needs Lc0 0.{parsed.net.min_version.minor} or newer")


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
