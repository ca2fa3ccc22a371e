"""Any checkpoint gives a net that runs, or netconv's own error. `make fuzz` tries many more."""

import os
import pickletools
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from random_maia3 import save

import netconv
from helpers import DATA
from netconv.maia3.checkpoint import Checkpoint
from netconv.runtime.runnable import runnable_net

REAL = DATA / "maia3" / "per-square.pt"
with zipfile.ZipFile(REAL) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
PICKLE = MEMBERS.pop("per-square/data.pkl")
STARTS = [start for _, _, start in pickletools.genops(PICKLE)]
INSTRUCTIONS = [PICKLE[start:stop] for start, stop in zip(STARTS, [*STARTS[1:], None], strict=True)]

seeded = settings(
    max_examples=int(os.environ.get("NETCONV_FUZZ_EXAMPLES", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore::netconv.NetconvWarning", "error::RuntimeWarning")


def assert_net_or_own_error(path):
    try:
        net = netconv.load(path)
    except netconv.NetconvError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert runnable_net(net).run(np.ones((1, 112, 8, 8))).policy.shape == (1, 1858)


@seeded
@given(st.data())
def test_cut_and_mutated_bytes(tmp_path, data):
    content = bytearray(REAL.read_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        # The first header and the index lie at the ends.
        place = data.draw(st.integers(-3000, 100) | st.integers(0, len(content))) % max(len(content), 1)
        removed = data.draw(st.sampled_from([1, 1, 1, 1, 1, 0, 2, 100, len(content)]))
        content[place : place + removed] = data.draw(st.binary(min_size=removed == 1, max_size=1))
    (tmp_path / "net").write_bytes(content)
    assert_net_or_own_error(tmp_path / "net")


@seeded
@given(st.data())
def test_mutated_pickles_with_a_right_checksum(tmp_path, data):
    instructions = list(INSTRUCTIONS)
    for _ in range(data.draw(st.integers(1, 2))):
        place = data.draw(st.integers(0, len(instructions) - 1))
        of_its_kind = [other for other in INSTRUCTIONS if other[0] == INSTRUCTIONS[place][0]]
        instructions[place] = data.draw(
            st.sampled_from(of_its_kind) | st.sampled_from(INSTRUCTIONS) | st.binary(max_size=9)
        )
    with zipfile.ZipFile(tmp_path / "net", "w") as archive:
        for name, content in {"per-square/data.pkl": b"".join(instructions), **MEMBERS}.items():
            archive.writestr(name, content)
    assert_net_or_own_error(tmp_path / "net")


@seeded
@given(st.data())
def test_any_view_of_a_storage_is_read_as_numpy_sees_it(tmp_path, data):
    dtype = data.draw(st.sampled_from([np.float16, np.float32, np.float64]))
    storage = np.arange(5 * 6 * 7, dtype=dtype).reshape(5, 6, 7)
    cuts = (slice(data.draw(st.integers(0, 4)), None, data.draw(st.integers(1, 3))) for _ in range(3))
    view = storage[tuple(cuts)].transpose(data.draw(st.permutations(range(3))))
    view = np.broadcast_to(view, (data.draw(st.integers(1, 2)), *view.shape))
    save({"whole": storage, "view": view}, tmp_path / "net")
    np.testing.assert_array_equal(Checkpoint(tmp_path / "net").view("view").values(), view)
