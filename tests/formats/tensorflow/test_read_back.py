"""A Keras model of ours becomes a net again, unless its graph was changed."""

import json
import zipfile
from functools import cache

import keras
import numpy as np
import pytest

import netconv
from helpers import DATA, FEW_NETS, OVERFLOWING, SE, Case, cases, load_runnable, net_path
from netconv.formats.opening import open_source
from netconv.formats.tensorflow import read_back
from netconv.model.walk import tensors_of, with_tensors
from netconv.runtime.numpy_ops import run_net
from netconv.runtime.runnable import runnable_net

PLANES = Case("se-conv-policy").planes[:4]


def assert_computes_the_same(model, net):
    expected, actual = model(PLANES), run_net(net, PLANES)
    np.testing.assert_allclose(actual.policy, expected["output_policy"], atol=1e-4)
    np.testing.assert_allclose(actual.value, expected["output_value"], atol=1e-4)


def records(net):
    """All that takes part in the forward pass, with each tensor's bytes in its place."""
    parts = (net.input_format, net.activation, net.tower, net.transformer)
    return with_tensors(
        (*parts, net.policy, net.value, net.moves_left),
        lambda layer: {role: (x.shape, x.array().tobytes()) for role, x in tensors_of(layer).items()},
    )


@pytest.mark.parametrize(
    "case", [*cases(every_head=False), Case("trainer-scalar-q-st", "soft", "q")], ids=str
)
@pytest.mark.sample(*FEW_NETS, "*-soft-q")
def test_the_records_come_back_exactly(case):
    net = case.load()
    back = open_source(netconv.to_keras(net)).require_net()
    assert records(back) == records(net)
    assert (back.policy_head, back.value_head) == (net.policy_head, net.value_head)


@pytest.mark.parametrize("name", ["se-policy-encoder", "transformer-rpe-smolgen"])
@pytest.mark.sample("se-policy-encoder")
def test_training_freezing_renaming_and_saving_are_no_changes(name, tmp_path):
    model = netconv.to_keras(net_path(name))
    model = keras.Model(model.input, model.output, name="mine")
    model.get_layer("value_hidden").trainable = False
    model.compile(keras.optimizers.SGD(0.01), dict.fromkeys(model.output, "mse"), run_eagerly=True)
    before = model(PLANES)
    model.train_on_batch(PLANES, {key: x + 1 for key, x in before.items()})
    assert np.abs(model(PLANES)["output_value"] - before["output_value"]).max() > 1e-2
    model.save(tmp_path / "tuned.keras")
    assert_computes_the_same(model, open_source(tmp_path / "tuned.keras").require_net())


def test_a_model_of_release_0_1_0(tmp_path):
    with zipfile.ZipFile(DATA / "released" / "0.1.0.zip") as archive:
        path = archive.extract("transformer-plain.pb.gz.keras", tmp_path)
    assert records(open_source(path).require_net()) == records(Case("transformer-plain").load())


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
@pytest.mark.sample("fp32", "fp16")
def test_the_direct_way_rescales(precision, tmp_path):
    case, model = Case("transformer-overflows-fp16"), netconv.to_keras(OVERFLOWING, precision=precision)
    case.assert_matches(runnable_net(open_source(model).require_net()).run(case.planes))
    result = netconv.to_coreml(model, tmp_path / "net.mlpackage")
    assert result.verification.passed and result.verification.weights_compared and not result.notes
    assert bool(result.rescaled) == (precision != "fp16")  # which has been rescaled already
    case.assert_matches(load_runnable(result.path).run(case.planes), "fp16")
    assert netconv.verify(OVERFLOWING, result).passed


def test_a_rescaled_model_is_rescaled_again(tmp_path):
    model = netconv.to_keras(OVERFLOWING, precision="fp16")
    first = netconv.to_coreml(OVERFLOWING, tmp_path, verify=False).rescaled
    name = next(name for name in first if name.endswith("ffn"))
    kernel = model.get_layer(f"{name}_output").kernel
    kernel.assign(kernel * 4)
    result = netconv.to_coreml(model, tmp_path / "again.mlpackage")
    assert name in result.rescaled and result.verification.passed


def test_via_keras_neither_reads_back_nor_rescales(tmp_path):
    model = netconv.to_keras(OVERFLOWING)
    result = netconv.to_onnx(model, tmp_path / "a.onnx", precision="fp16", via="keras", verify=False)
    assert (result.rescaled, result.notes, load_runnable(result.path).metadata.rescaled) == ((), (), "")


def test_the_proof_is_against_the_keras_model(tmp_path, monkeypatch):
    model = netconv.to_keras(SE)
    kernel = model.get_layer("policy_output").kernel
    kernel.assign(-kernel)
    monkeypatch.setattr(read_back, "read_back", lambda *_: netconv.load(SE))  # a planted misreading
    with pytest.raises(netconv.NetconvError, match="broken"):
        netconv.to_onnx(model, tmp_path / "net.onnx")


@cache
def config_of(name):
    return netconv.to_keras(net_path(name)).to_json()


def edited_model(name, path, edit):
    """`path` names a layer, or a nested model and a layer inside it."""
    part = whole = json.loads(config_of(name))
    for step in path.split("/"):
        part = next(layer for layer in part["config"]["layers"] if layer["name"] == step)
    edit(part)
    return keras.models.model_from_json(json.dumps(whole))


@pytest.mark.parametrize(
    ("name", "layer", "setting", "value"),
    [
        ("se-conv-policy", "block0_conv1_activation", "activation", "tanh"),
        ("se-conv-policy", "input_conv_activation", "activation", "gelu"),
        ("se-conv-policy", "block0_conv2", "activation", "relu"),
        ("se-conv-policy", "block0_conv1", "dilation_rate", [2, 2]),
        ("se-conv-policy", "block0_conv1", "kernel_size", [2, 2]),
        ("se-conv-policy", "input_format_1", "dims", [3, 2, 1]),
        ("transformer-plain", "encoder0_ffn_branch", "scale", 0.3),
        ("transformer-plain", "encoder0_attention_query_scaled", "offset", 0.1),
        ("transformer-plain", "encoder0_ffn_norm", "epsilon", 0.3),
        ("transformer-plain", "encoder0_attention/softmax", "axis", -2),
    ],
)
def test_a_changed_setting_is_named(name, layer, setting, value):
    source = open_source(edited_model(name, layer, lambda part: part["config"].update({setting: value})))
    assert source.net is None
    assert source.why_no_net() == f"the layer {layer} does not have the {setting} that netconv wrote"


@pytest.mark.parametrize(
    ("layer", "new_input", "reason"),
    [
        ("value_embedding", "block0_activation", "value_embedding does not have the input"),
        ("value_output", "value_hidden", "value_hidden_activation is missing"),
    ],
)
def test_rewiring_is_named(layer, new_input, reason):
    def rewire(part):
        part["inbound_nodes"][0]["args"][0]["config"]["keras_history"][0] = new_input

    assert reason in open_source(edited_model("se-conv-policy", layer, rewire)).why_no_net()


def test_a_changed_move_table_is_noticed():
    def swap_moves(part):
        indices = part["config"]["layers"][-1]["inbound_nodes"][0]["args"][1]["config"]["value"]
        indices[:2] = indices[1::-1]

    assert (
        "policy_moves" in open_source(edited_model("se-conv-policy", "policy_moves", swap_moves)).why_no_net()
    )


def test_an_added_layer_takes_the_way_through_tensorflow(tmp_path):
    model = netconv.to_keras(SE)
    value = keras.layers.Dropout(0.1, name="my_dropout")(model.output["output_value"])
    model = keras.Model(model.input, model.output | {"output_value": value})
    reason = "the layer my_dropout is not one that netconv wrote"
    with pytest.raises(netconv.NetconvError, match=reason):
        open_source(model).require_net()
    result = netconv.to_onnx(model, tmp_path / "net.onnx")
    assert result.verification.passed and reason in result.notes[0]


def test_a_saved_model_says_why_it_has_no_net(tmp_path):
    with pytest.raises(netconv.NetconvError, match="a SavedModel keeps no layers"):
        open_source(netconv.to_savedmodel(SE, tmp_path, verify=False)).require_net()


def test_lora_is_merged_and_quantization_refused(tmp_path):
    model = netconv.to_keras(SE)
    for name in ("value_hidden", "policy_hidden"):
        layer = model.get_layer(name)
        layer.enable_lora(2)
        layer.lora_kernel_b.assign(np.full(layer.lora_kernel_b.shape, 0.1))
    assert np.abs(model(PLANES)["output_value"] - netconv.to_keras(SE)(PLANES)["output_value"]).max() > 1e-2
    model.save(tmp_path / "lora.keras")
    for given in (model, tmp_path / "lora.keras"):
        net = open_source(given).require_net()
        assert_computes_the_same(model, net)

    model.get_layer("value_output").quantize("int8")
    assert open_source(model).why_no_net() == "the layer value_output is quantized"
