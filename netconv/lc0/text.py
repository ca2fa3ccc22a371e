"""Reads a text net, from before August 2018, into the message that a protobuf net would be."""

import io
from collections.abc import Iterator
from itertools import islice

import numpy as np

from netconv.errors import NetconvError
from netconv.lc0.binary import Parsed
from netconv.lc0.decoding import FLOAT32
from netconv.lc0.limits import MAX_FIELDS, MAX_LAYERS, MAX_TEXT_LINE_BYTES, MAX_TEXT_NET_NUMBERS
from netconv.lc0.schema import Message, new_net

_LINES_WITHOUT_BLOCKS, _LINES_PER_BLOCK = 18, 8
_GO_PLANES = 18  # the first two lines are the weights of a 3x3 convolution of the planes, and its biases


def parse_text(stream: io.BufferedReader) -> Parsed:
    version = stream.readline().strip().decode()
    lines = _tensors(stream)
    tensors = list(islice(lines, 2)) if version in ("1", "2", "3") else []
    if len(tensors) == 2 and len(tensors[0]) == _GO_PLANES * 3 * 3 * len(tensors[1]):
        raise NetconvError("a net of Leela Zero, which plays Go; netconv converts nets of Leela Chess Zero")
    if version == "1":
        raise NetconvError("a text net of version 1, whose input planes no engine since early 2018 makes")
    if version != "2":
        raise NetconvError(f"looks like a text net of version {version}, but only version 2 is supported")

    tensors += lines
    blocks, extra = divmod(len(tensors) - _LINES_WITHOUT_BLOCKS, _LINES_PER_BLOCK)
    if blocks < 0 or extra:
        raise NetconvError(
            f"the text net is truncated or damaged: it has {len(tensors)} lines of weights, "
            f"not {_LINES_WITHOUT_BLOCKS} and {_LINES_PER_BLOCK} for each block"
        )
    if blocks > MAX_LAYERS:
        raise NetconvError(f"has more than {MAX_LAYERS:,} layers, which is the limit")
    parsed = Parsed(new_net())
    for layer, tensor in zip(_layers_in_order(parsed.net.weights, blocks), tensors, strict=True):
        layer.encoding = FLOAT32
        parsed.payloads.allocate(layer, len(tensor))[:] = tensor
    return parsed


def _tensors(stream: io.BufferedReader) -> Iterator[bytes]:
    numbers = 0
    for line_number, line in enumerate(iter(lambda: stream.readline(MAX_TEXT_LINE_BYTES), b""), start=2):
        if len(line) == MAX_TEXT_LINE_BYTES or line_number > MAX_FIELDS or numbers > MAX_TEXT_NET_NUMBERS:
            raise NetconvError(f"the text net is over the size limit at line {line_number}")
        if line.isspace():
            continue
        try:
            values = np.loadtxt([line.strip().decode()], dtype="<f4", comments=None, ndmin=1)
        except ValueError as error:
            raise NetconvError(f"line {line_number} of the text net is not a row of numbers") from error
        numbers += values.size
        yield values.tobytes()


def _layers_in_order(weights: Message, blocks: int) -> Iterator[Message]:
    def conv(block: Message) -> list[Message]:
        return [block.weights, block.biases, block.bn_means, block.bn_stddivs]

    yield from conv(weights.input)
    for _ in range(blocks):
        block = weights.residual.add()
        yield from conv(block.conv1) + conv(block.conv2)
    yield from (*conv(weights.policy), weights.ip_pol_w, weights.ip_pol_b)
    yield from (*conv(weights.value), weights.ip1_val_w, weights.ip1_val_b)
    yield from (weights.ip2_val_w, weights.ip2_val_b)
