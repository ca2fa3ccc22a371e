import gc
import os
from fnmatch import fnmatchcase

import pytest

os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import ONNX Runtime before netconv.
os.environ.setdefault("KERAS_HOME", os.devnull)
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in parallel, on small nets

pytest.register_assert_rewrite("helpers")


def pytest_itemcollected(item):
    sample = item.get_closest_marker("sample")
    if sample and not any(fnmatchcase(item.callspec.id, pattern) for pattern in sample.args):
        item.add_marker(pytest.mark.repeat)


def pytest_runtest_setup():
    # Every conversion collects garbage, and would walk TensorFlow's objects and all that earlier tests kept.
    gc.collect()
    gc.freeze()
    gc.set_threshold(200_000)
