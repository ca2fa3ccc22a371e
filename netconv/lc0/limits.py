"""What the reader refuses to go beyond. Each is far above any real net; docs/nets.md states them."""

from netconv.support.wire import MAX_MESSAGE_BYTES

MAX_UNPACKED_BYTES = MAX_MESSAGE_BYTES
MAX_ARCHIVE_DEPTH = 4
MAX_ARCHIVE_MEMBERS = 1000
MAX_LAYERS = 1000  # residual blocks or encoders in one list
MAX_FIELDS = 100_000
MAX_TEXT_FIELD_BYTES = 2**20
MAX_TEXT_LINE_BYTES = 64 * 2**20
MAX_TEXT_NET_NUMBERS = 50_000_000
