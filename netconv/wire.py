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
