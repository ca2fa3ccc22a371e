"""Protobuf's framing, for messages too big to hold twice: they pass by one field at a time."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

MAX_MESSAGE_BYTES = 2**31 - 1
VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_BIG_CHUNK_BYTES = 2**16


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


class Fields:
    """The fields of a well-formed message. Their bytes are neither copied nor read."""

    def __init__(self, message: memoryview) -> None:
        self._message, self._position = message, 0
        self._numbers: dict[int, list[int]] = {}
        self._delimited: dict[int, list[memoryview]] = {}
        while self._position < len(message):
            number, wire_type = divmod(self._varint(), 8)
            if wire_type == VARINT:
                self._numbers.setdefault(number, []).append(self._varint())
            elif wire_type == DELIMITED:
                size = self._varint()
                self._delimited.setdefault(number, []).append(message[self._position : self._position + size])
                self._position += size
            else:
                self._position += 4 if wire_type == FIXED32 else 8

    def numbers(self, number: int) -> list[int]:
        return self._numbers.get(number, [])

    def delimited(self, number: int) -> list[memoryview]:
        return self._delimited.get(number, [])

    def _varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._message[self._position]
            self._position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value


@dataclass(frozen=True)
class Stream:
    """Bytes whose number is known before they exist. They can be read once."""

    size: int
    chunks: Iterable[bytes | memoryview]

    @staticmethod
    def of(data: bytes) -> "Stream":
        return Stream(len(data), [data])

    @staticmethod
    def join(*parts: "Stream") -> "Stream":
        return Stream(sum(part.size for part in parts), chain.from_iterable(part.chunks for part in parts))

    def write_to(self, write: Callable[[bytes | memoryview], object]) -> None:
        """Writes each chunk in the background, while the next one is being made."""
        with ThreadPoolExecutor(1) as background:
            pending: deque[Future[object]] = deque()
            for chunk in self.chunks:
                pending.append(background.submit(write, chunk))
                while len(chunk) > _BIG_CHUNK_BYTES and len(pending) > 1:
                    pending.popleft().result()
            for unfinished in pending:
                unfinished.result()

    def as_field(self, number: int) -> "Stream":
        """These bytes as a field. Appended to a serialized message, it becomes part of that message."""
        return Stream.join(Stream.of(varint(number << 3 | DELIMITED) + varint(self.size)), self)
