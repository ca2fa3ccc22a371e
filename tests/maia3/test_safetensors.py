"""A Maia-3 in a safetensors file gives the results of the same net in a PyTorch checkpoint."""

import json
import re

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import netconv
from helpers import DATA, assert_refused, call, call_json
from netconv.maia3.checkpoint import Checkpoint
from netconv.model.layers import Activation

POOLED = DATA / "maia3" / "pooled.pt"
POSITIONS = ["startpos", "startpos moves e4 c5 Nf3"]


def tensors_of(path=POOLED, dtype=np.float32):
    checkpoint = Checkpoint(path)
    return {name: checkpoint.view(name).values().astype(dtype, order="C") for name in checkpoint.entries}


def saved(tensors, folder, metadata=None):
    save_file(tensors, folder / "maia", metadata)
    return folder / "maia"


def policy(net):
    return netconv.Model(net).predict(POSITIONS, rating=1200).policy


@pytest.mark.parametrize("name", ["pooled", "per-square"])
def test_as_ports_write_it(name, tmp_path):
    """Ports drop the copies of the shared matrix and the head of thinking time, and add a configuration."""
    source = DATA / "maia3" / f"{name}.pt"
    dropped = re.compile(r"self_attn\.(gab|smolgen)_weight|fc_ponder")
    tensors = {name: x for name, x in tensors_of(source).items() if not dropped.search(name)}
    path = saved(tensors, tmp_path, {"config": json.dumps({"history": 8, "dimVit": 32}), "format": "pt"})
    assert np.array_equal(policy(path), policy(source))
    assert call_json("onnx", tmp_path)["verification"]["verdict"] == "pass"


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_other_number_types(dtype, tmp_path):
    tensors = {f"module.{name}": x for name, x in tensors_of(dtype=dtype).items()}
    actual = policy(saved(tensors, tmp_path))
    assert np.array_equal(actual, policy(saved({k: x.astype("f4") for k, x in tensors.items()}, tmp_path)))


@pytest.mark.parametrize(
    "metadata", [{"activation": "relu"}, {"config": '{"model": {"activation": "relu"}}', "use_gab": "True"}]
)
def test_recorded_settings_are_followed(metadata, tmp_path):
    assert netconv.load(saved(tensors_of(), tmp_path, metadata)).activation is Activation.RELU


def test_refusals(tmp_path):
    tensors = tensors_of()
    assert_refused(call("info", saved(tensors, tmp_path, {"use_rms_norm": "False"})), "use_rms_norm=False")
    assert_refused(call("info", saved({"bert.weight": np.ones(2)}, tmp_path)), "not of Maia-3", "bert.weight")
    assert_refused(call("info", saved(tensors_of(dtype=np.int8), tmp_path)), "stored as I8")
    path = saved(tensors, tmp_path)
    whole = path.read_bytes()
    for size in (20, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert_refused(call("info", path), path, "damaged or cut off")
