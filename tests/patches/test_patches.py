"""The cast patch, on whichever coremltools is installed."""

import numpy as np
import pytest
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, types

from netconv.patches import cast_patch
from netconv.patches.folded_scalars import is_needed


def fold(compute):
    with Function({}):
        return compute().val


def root_of_root():
    return mb.sqrt(x=mb.sqrt(x=512.0))


def test_folding_fails_without_the_patch_and_is_right_with_it():
    with pytest.raises(AttributeError, match="'float' object has no attribute 'ndim'"):
        fold(root_of_root)
    with cast_patch():
        assert fold(root_of_root) == pytest.approx(512**0.25)
        assert fold(lambda: mb.cast(x=mb.sqrt(x=512.0), dtype="fp32")) == pytest.approx(512**0.5)
        assert fold(lambda: mb.sqrt(x=mb.sqrt(x=np.float16(16)))).dtype == np.float16


def test_it_restores_what_it_changed_even_after_an_error():
    original = types.fp32.val
    with pytest.raises(KeyError), cast_patch():
        raise KeyError
    assert types.fp32.val is original
    assert is_needed()


def test_it_leaves_a_mended_coremltools_alone():
    with cast_patch():
        mended = types.fp32.val
        assert not is_needed()
        with cast_patch():
            assert types.fp32.val is mended
