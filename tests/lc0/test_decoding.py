"""The fast ways to decode and round numbers give exactly what the plain ways do."""

from types import SimpleNamespace

import numpy as np
import pytest

from netconv import NetconvError
from netconv.lc0.decoding import LINEAR16, decode
from netconv.model.half import round_to_fp16
from netconv.model.tensor import Tensor

LAYER = SimpleNamespace(encoding=LINEAR16, min_val=-1.5, max_val=2.25)
CODES = np.random.default_rng(0).integers(2**16, size=(301, 4001), dtype=np.uint16)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("scales", [None, np.linspace(-2, 3, 301, dtype=np.float32)])
def test_a_tensor_that_is_large_enough_for_a_table(dtype, scales):
    t = CODES / np.float32(65535)
    expected = (np.float32(-1.5) * (1 - t) + np.float32(2.25) * t) * (
        1 if scales is None else scales[:, None]
    )
    assert np.array_equal(
        decode(LAYER, CODES.data, dtype, scales).reshape(CODES.shape), expected.astype(dtype)
    )


def test_an_overflow_in_the_last_row_is_an_error():
    scales = np.float32([1] * 300 + [1e5])
    with pytest.raises(NetconvError, match="fp16 cannot hold"):
        Tensor("a", CODES.shape, lambda dtype: decode(LAYER, CODES.data, dtype, scales)).array(np.float16)


def test_rounding_to_fp16():
    bits = np.random.default_rng(0).integers(2**32, size=300_000, dtype=np.uint32)
    x = np.concatenate([np.float32([65504, 65519.99, 65520, -65520, np.inf, 2**-25]), bits.view(np.float32)])
    with np.errstate(all="ignore"):
        for view in (x, x.reshape(6, -1).T, x[::-2]):
            np.testing.assert_array_equal(round_to_fp16(view), view.astype(np.float16).astype(np.float32))
