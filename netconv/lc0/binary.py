"""Parses a protobuf net as it is unpacked.

Given the whole file, the protobuf library would hold it twice and build whatever it asks for. So the
nesting is followed here, where limits apply and fields have names, and the library parses the values.
"""

import io
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from netconv.errors import NetconvError
from netconv.lc0.container import TOO_LARGE
from netconv.lc0.fields import Fields
from netconv.lc0.limits import MAX_FIELDS, MAX_LAYERS, MAX_TEXT_FIELD_BYTES, MAX_UNPACKED_BYTES
from netconv.lc0.payloads import Payloads
from netconv.lc0.schema import Message, new_net
from netconv.support import wire

_LAYER_DIMS = 5  # the number of a Layer's `dims` field, which is skipped without a warning
_MAX_FIELD_NUMBER = 2**29 - 1  # protobuf's limit
_SKIP_STEP_BYTES = 2**22


@dataclass
class Parsed:
    net: Message
    payloads: Payloads = field(default_factory=Payloads)
    unknown_fields: list[str] = field(default_factory=list)  # such as "weights.encoder[0].9"

    @property
    def weights(self) -> Fields:
        return Fields(self.net.weights, "weights", self.payloads)


def parse_binary(stream: io.BufferedReader) -> Parsed:
    parser = _Parser(stream)
    while stream.peek(1):
        parser.read_field(parser.parsed.net, "", end=None)
    return parser.parsed


def read_header(stream: io.BufferedReader) -> tuple[Message, bool]:
    """Reads the fields before the weights or the wrapped model, and says whether weights follow."""
    parser = _Parser(stream)
    net = parser.parsed.net
    weights, wrapped = (
        n << 3 | wire.DELIMITED for n in (net.WEIGHTS_FIELD_NUMBER, net.ONNX_MODEL_FIELD_NUMBER)
    )
    while (ahead := stream.peek(1)) and ahead[0] not in (weights, wrapped):
        parser.read_field(net, "", end=None)
    return net, bool(ahead) and ahead[0] == weights


def read_first_fields(stream: io.BufferedReader, count: int) -> Message:
    parser = _Parser(stream)
    for _ in range(count):
        parser.read_field(parser.parsed.net, "", end=None)
    return parser.parsed.net


def _damaged(cause: str) -> NetconvError:
    return NetconvError(f"the file is damaged: {cause}; download it again")


class _Parser:
    def __init__(self, stream: io.BufferedReader) -> None:
        self.stream = stream
        self.parsed = Parsed(new_net())
        self.position = 0
        self.fields_seen = 0

    def read_field(self, message: Message, prefix: str, end: int | None) -> None:
        self.fields_seen += 1
        if self.fields_seen > MAX_FIELDS:
            raise NetconvError(f"has more than {MAX_FIELDS:,} fields, which is the limit")
        key = self.varint(prefix.rstrip(".") or "the net")
        number, wire_type = key >> 3, key & 7
        known = message.DESCRIPTOR.fields_by_number.get(number) if number <= _MAX_FIELD_NUMBER else None
        path = prefix + (known.name if known else str(number))

        header, size = wire.varint(key), 0
        if number == 0 or wire_type not in (wire.VARINT, wire.FIXED64, wire.DELIMITED, wire.FIXED32):
            raise _damaged(f"byte {self.position:,} does not begin a protobuf field")
        if wire_type in (wire.VARINT, wire.DELIMITED):
            value = self.varint(path)
            header += wire.varint(value)
            size = value if wire_type == wire.DELIMITED else 0
        else:
            size = 4 if wire_type == wire.FIXED32 else 8
        if end is not None and self.position + size > end:
            raise _damaged(f"{path} claims {size:,} bytes, more than the message around it has")
        if self.position + size > MAX_UNPACKED_BYTES:
            raise NetconvError(f"is damaged, or {TOO_LARGE} (field {path} claims {size:,} bytes)")

        if not known:
            if (message.DESCRIPTOR.name, number) != ("Layer", _LAYER_DIMS):
                self.parsed.unknown_fields.append(path)
            for start in range(0, size, _SKIP_STEP_BYTES):
                self.take(min(_SKIP_STEP_BYTES, size - start), path)
        elif known.name == "params" and wire_type == wire.DELIMITED:
            self.advance(self.stream.readinto(self.parsed.payloads.allocate(message, size)), size, path)
        elif not known.message_type:
            self.merge(message, header + self.take_small(size, path), path)
        elif wire_type == wire.DELIMITED:
            self.read_message(getattr(message, known.name), size, path)
        else:
            raise _damaged(f"{path} holds a number instead of a message")

    def read_message(self, message: Message, size: int, path: str) -> None:
        if hasattr(message, "add"):
            if len(message) == MAX_LAYERS:
                raise NetconvError(f"{path} has more than {MAX_LAYERS:,} layers, which is the limit")
            message, path = message.add(), f"{path}[{len(message) - 1}]"
        message.SetInParent()
        descriptor = message.DESCRIPTOR
        if descriptor.name == "OnnxModel":
            self.merge(message, self.take(size, path), path)
        elif descriptor.name != "Layer" and not any(child.message_type for child in descriptor.fields):
            self.merge(message, self.take_small(size, path), path)
        else:
            end = self.position + size
            while self.position < end:
                self.read_field(message, f"{path}.", end)

    def merge(self, message: Message, data: bytes, path: str) -> None:
        try:
            message.MergeFromString(data)
        except DecodeError as error:
            raise _damaged(f"{path} cannot be parsed") from error

    def varint(self, path: str) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.take(1, path)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise _damaged(f"a number in {path} has no end")

    def take_small(self, size: int, path: str) -> bytes:
        if size > MAX_TEXT_FIELD_BYTES:
            raise NetconvError(f"{path} claims {size:,} bytes; the limit for such a field is 1 MiB")
        return self.take(size, path)

    def take(self, size: int, path: str) -> bytes:
        data = self.stream.read(size)
        self.advance(len(data), size, path)
        return data

    def advance(self, count: int, wanted: int, path: str) -> None:
        self.position += count
        if count < wanted:
            raise NetconvError(
                f"the file is truncated: it ends inside {path}, after {self.position:,} bytes; "
                "download it again"
            )
