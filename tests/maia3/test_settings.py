"""A setting that a checkpoint records is followed, or the checkpoint is refused."""

import argparse
import pickle
import zipfile

import pytest
from random_maia3 import save

import netconv
from helpers import DATA, HAS_CORE_AI, assert_refused, call, call_json
from netconv.formats.opening import open_source
from netconv.maia3.checkpoint import Checkpoint
from netconv.model.layers import Activation

TRAINED = DATA / "maia3" / "briefly-trained.pt"
POOLED = DATA / "maia3" / "pooled.pt"


def saved_with(extra, folder, source=POOLED):
    checkpoint = Checkpoint(source)
    weights = {name: checkpoint.view(name).values().copy() for name in checkpoint.entries}
    save({"model_state_dict": weights, **extra}, folder / "maia.pt")
    return folder / "maia.pt"


@pytest.mark.parametrize("command", [None, "onnx", "coreml", "keras", *["coreai"] * HAS_CORE_AI])
@pytest.mark.sample("None", "onnx", "coreai")
def test_a_recorded_relu_is_computed(command, tmp_path):
    path = saved_with({"config": {"model": {"activation": "relu"}}}, tmp_path, TRAINED)
    if command:
        path = call_json(command, path, "--precision=fp32")["output"]
    if command == "keras":
        assert open_source(path).net.activation is Activation.RELU
    moves = {move["uci"]: move["probability"] for move in call_json("eval", path)["moves"]}
    # These figures come from a separate implementation of the authors' model.
    assert (moves["e2e4"], moves["d2d4"]) == pytest.approx((0.537, 0.284), abs=5e-4)


def test_settings_in_a_namespace(tmp_path):
    path = saved_with({"args": "placeholder"}, tmp_path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    namespace = pickle.dumps(argparse.Namespace(activation="ReLU", lr=0.1), protocol=2)[2:-1]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(b"X\x0b\0\0\0placeholder", namespace))
    assert netconv.load(path).activation is Activation.RELU


def test_a_trainers_whole_record_is_accepted(tmp_path):
    model = {
        "history": 8,
        "use_padding": True,
        "include_time_info": False,
        "dim_emb": 8,
        "dim_vit": 32,
        "num_blocks": 2,
        "num_heads": 2,
        "mlp_ratio": 2.0,
        "dropout": 0.1,
        "head_hid_dim": 32,
        "use_gab": True,
        "gab_gen_size": 4,
        "gab_per_square_dim": 0,
        "gab_intermediate_dim": 16,
        "use_rms_norm": True,
        "omit_qkv_biases": True,
        "activation": "gelu",
        "use_relative_bias": False,
        "use_absolute_pe": False,
    }
    extra = {"config": {"model": model, "train": {"lr": 0.1}}, "history": (2.5, 2.0)}
    assert netconv.load(saved_with(extra, tmp_path)).activation is Activation.GELU


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"activation": "silu"}, "the activation 'gelu', 'silu'"),
        ({"activation": "relu"}, "the activation 'gelu', 'relu'"),
        ({"history": 4}, "history=4, which netconv does not support"),
        ({"use_rms_norm": False}, "use_rms_norm=False"),
        ({"num_heads": 1}, "num_heads=1, which its tensors do not fit"),
        ({"mlp_ratio": 9.0}, "mlp_ratio=9.0"),
        ({"norm_first": True}, "does not know: 'norm_first'"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(setting, cause, tmp_path):
    path = saved_with({"activation": "gelu", "config": {"model": setting}}, tmp_path)
    assert_refused(call("info", path), path, cause)
