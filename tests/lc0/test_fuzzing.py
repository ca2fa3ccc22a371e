"""Any input gives a net that runs, or netconv's own error. `make fuzz` tries many more."""

import gzip
import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import netconv
from helpers import DATA, PLAIN, TEXT, message_of, zipped
from netconv.formats.opening import open_source
from netconv.inspection.facts import describe
from netconv.runtime.runnable import runnable_net

NETS = sorted((DATA / "nets").glob("*.pb.gz"))
FILES = [
    PLAIN.read_bytes(),
    zipped(readme=b"hello", net=PLAIN.read_bytes()),
    gzip.compress(zipped(net=PLAIN.read_bytes())),
    TEXT[:3000],
    *(gzip.decompress(path.read_bytes()) for path in NETS[3::4]),
]

seeded = settings(
    max_examples=int(os.environ.get("NETCONV_FUZZ_EXAMPLES", 300)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore::netconv.NetconvWarning", "error::RuntimeWarning")


def assert_net_or_own_error(path, data):
    path.write_bytes(data)
    try:
        net = netconv.load(path)
    except netconv.NetconvError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert runnable_net(net).run(np.ones((1, 112, 8, 8))).policy.shape == (1, 1858)
    with suppress(netconv.NetconvError):
        describe(open_source(path))


@seeded
@given(st.data())
def test_cut_and_mutated_bytes(tmp_path, data):
    content = bytearray(FILES[data.draw(st.integers(0, len(FILES) - 1))])
    for _ in range(data.draw(st.integers(1, 3))):
        # Headers and indices lie at both ends; the middle is mostly weights.
        place = data.draw(st.integers(-300, 300) | st.integers(0, len(content))) % max(len(content), 1)
        removed = data.draw(st.sampled_from([1, 1, 1, 0, 2, 100, len(content)]))
        content[place : place + removed] = data.draw(st.binary(min_size=removed == 1, max_size=2))
    assert_net_or_own_error(tmp_path / "net", content)


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if hasattr(value, "add") else [value]:
                yield from messages_in(child)


@seeded
@given(st.data())
def test_mutated_fields(tmp_path, data):
    net = message_of(data.draw(st.sampled_from(NETS)))
    for _ in range(data.draw(st.integers(1, 3))):
        messages = [net.format.network_format, net.weights] * 20 + list(messages_in(net))
        message = messages[data.draw(st.integers(0, len(messages) - 1))]
        name = data.draw(st.sampled_from(sorted(message.DESCRIPTOR.fields_by_name)))
        value = getattr(message, name)
        if data.draw(st.integers(0, 3)) == 0:
            message.ClearField(name)
        elif isinstance(value, bytes):
            setattr(
                message,
                name,
                (value * 2)[: data.draw(st.sampled_from([1, 2, len(value) // 2, 2 * len(value)]))],
            )
        elif isinstance(value, float):
            setattr(message, name, data.draw(st.floats(width=32)))
        elif isinstance(value, int):
            setattr(message, name, data.draw(st.integers(0, 9) | st.sampled_from([132, 134, 2**31 - 1])))
        elif hasattr(value, "add"):
            value.add()
        else:
            donors = [other for other in messages if other.DESCRIPTOR is value.DESCRIPTOR]
            value.ParseFromString(
                donors[data.draw(st.integers(0, len(donors) - 1))].SerializeToString() if donors else b""
            )
    assert_net_or_own_error(tmp_path / "net", net.SerializeToString())
