"""Keeps the numbers of a net's tensors beside its protobuf message.

The library would copy them on the way in, and again on every access.
"""

import numpy as np

from netconv.lc0.schema import Message

_SLAB_BYTES, _ALIGNMENT = 2**26, 16


class Payloads:
    """In a message that has been read, a Layer's `params` is only a key into this."""

    def __init__(self) -> None:
        self._by_key = {b"": memoryview(b"")}
        self._free = memoryview(b"")

    def of(self, layer: Message) -> memoryview:
        return self._by_key[layer.params]

    def allocate(self, layer: Message, size: int) -> memoryview:
        """Makes room for a layer's bytes, which the caller fills."""
        # NumPy asks the system for huge pages, which spares a big net a hundred thousand page faults.
        if size > _SLAB_BYTES // 8:
            room = np.empty(size, np.uint8).data
        else:
            if size > len(self._free):
                self._free = np.empty(_SLAB_BYTES, np.uint8).data
            room, self._free = self._free[:size], self._free[size + -size % _ALIGNMENT :]
        layer.params = b"%d" % len(self._by_key) if size else b""
        self._by_key[layer.params] = room
        return room
