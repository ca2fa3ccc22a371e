"""Keras models, SavedModels, and the way through TensorFlow to the other formats."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import netconv
from helpers import (
    MULTIHEAD,
    SE,
    Case,
    assert_refused,
    call,
    call_json,
    load_runnable,
    message_of,
    net_path,
    run,
    sample_cases,
)
from netconv.formats.coreml.check import check_package
from netconv.formats.coreml.package import Package
from onnx_helpers import assert_lc0_interface_matches, assert_well_formed, predict
from random_nets import Shape, random_net

# Between them they have every kind of layer. test_native.py holds each net's Keras model to Lc0.
SAMPLE = ("classical-text-v2", "se-policy-encoder", "transformer-rpe-smolgen", "trainer-rms-no-qkv-bias")


@pytest.mark.parametrize(
    "case", sample_cases(*SAMPLE, "se-conv-policy", "hybrid-conv-transformer", "maia-1100")
)
@pytest.mark.sample("transformer-rpe-smolgen")
def test_reloaded_files_match_lc0(case, tmp_path):
    assert call("keras", net_path(case.name), "-o", tmp_path / "net.keras", "--no-verify").exit_code == 0
    model = keras.models.load_model(tmp_path / "net.keras", safe_mode=True)
    saved = tf.saved_model.load(str(netconv.to_savedmodel(case.load(), tmp_path, verify=False).path))
    for batch in (1, 8):
        case.assert_contract_matches(model(case.planes[:batch]))
        case.assert_contract_matches(saved.signatures["serving_default"](input_planes=case.planes[:batch]))


@pytest.mark.parametrize("case", sample_cases(*SAMPLE))
@pytest.mark.sample("se-policy-encoder")
def test_via_keras_matches_lc0(case, tmp_path):
    path = netconv.to_onnx(case.load(), tmp_path, via="keras", verify=False).path
    assert_well_formed(path, 17)
    for batch in (1, 8):
        case.assert_contract_matches(predict(path, case.planes[:batch]))

    path = netconv.to_coreml(case.load(), tmp_path, via="keras", verify=False).path
    case.assert_matches(load_runnable(path).run(case.planes), "fp16")
    assert check_package(path).passed


@pytest.mark.repeat
def test_via_keras_takes_the_same_options(tmp_path):
    case = Case("transformer-multihead", "soft", "st")
    direct = netconv.to_coreml(case.load(), tmp_path / "a.mlpackage", precision="fp32", batch=[2, 1])
    other = netconv.to_coreml(
        case.load(), tmp_path / "b.mlpackage", precision="fp32", batch=[2, 1], via="keras"
    )
    assert call_json("info", other.path) | {"path": ""} == call_json("info", direct.path) | {"path": ""}
    case.assert_matches(load_runnable(other.path).run(case.planes))
    assert "shape" not in {op.kind for op in Package(other.path).operations}

    for name, opset in (("transformer-overflows-fp16", 21), ("transformer-small-activations", 13)):
        path = netconv.to_onnx(
            net_path(name), tmp_path, via="keras", precision="fp16", interface="lc0", opset=opset
        ).path
        assert_well_formed(path, opset)
        assert_lc0_interface_matches(Case(name), predict(path, Case(name).planes), "fp16")


@pytest.mark.repeat
def test_files_load_without_netconv(tmp_path):
    assert call("keras", MULTIHEAD, "-o", tmp_path / "net.keras", "--no-verify").exit_code == 0
    netconv.to_savedmodel(MULTIHEAD, tmp_path / "net.savedmodel", verify=False)
    script = """if True:
        import sys; sys.modules["netconv"] = None
        import keras, tensorflow as tf
        planes = tf.ones((2, 112, 8, 8))
        a = keras.models.load_model("net.keras", safe_mode=True)(planes)
        b = tf.saved_model.load("net.savedmodel").signatures["serving_default"](input_planes=planes)
        tf.debugging.assert_near(a["output_policy"], b["output_policy"], atol=1e-4)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "name", ["transformer-multihead", "se-mish-attention-policy", "transformer-large-activations"]
)
def test_every_weight_trains(name):
    model = netconv.to_keras(net_path(name))
    assert not model.non_trainable_weights
    with tf.GradientTape() as tape:
        loss = sum(tf.reduce_mean(x**2) for x in model(Case(name).planes, training=True).values())
    for weight, gradient in zip(model.weights, tape.gradient(loss, model.weights), strict=True):
        assert np.isfinite(gradient).all() and np.any(gradient), weight.path


def test_layers_are_readable_and_shared():
    model = netconv.to_keras(MULTIHEAD)
    names = [layer.name for layer in model.layers]
    assert {"encoder1_attention_query", "encoder0_ffn_norm", "value_hidden"} <= set(names)
    assert [weight.shape[-1] for weight in model.weights].count(4096) == names.count("smolgen_shared") == 1
    assert "Lambda" not in model.to_json()


@pytest.mark.parametrize(("precision", "dtype"), [("fp16", "float16"), ("bf16", "bfloat16")])
@pytest.mark.sample("fp16-*")
def test_mixed_precision(precision, dtype, tmp_path):
    case = Case("transformer-overflows-fp16")
    model = netconv.to_keras(case.load(), precision=precision)
    assert keras.mixed_precision.global_policy().name == "float32"
    assert model.get_layer("encoder0_ffn_hidden").compute_dtype == dtype
    assert {x.dtype for x in (*model.inputs, *model.outputs, *model.weights)} == {"float32"}
    if precision == "fp16":
        case.assert_contract_matches(model(case.planes), "fp16")

    saved = netconv.to_savedmodel(case.load(), tmp_path, precision=precision)
    assert (saved.verification.passed, saved.verification.precision) == (True, precision)
    # Exported, it has no casts left in between, and no other precision than the one asked for.
    case.assert_contract_matches(predict(netconv.to_onnx(saved, tmp_path).path, case.planes))


def test_the_callers_global_policy_does_not_leak_in():
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        model = netconv.to_keras(MULTIHEAD)
        assert keras.mixed_precision.global_policy().name == "mixed_bfloat16"
    finally:
        keras.mixed_precision.set_global_policy("float32")
    Case("transformer-multihead").assert_contract_matches(model(Case("transformer-multihead").planes))


def test_a_tuned_model_ships_with_its_input_format(tmp_path):
    net, planes = net_path("se-canonical-input"), Case("se-canonical-input").planes
    model = netconv.to_keras(net)
    bias = model.get_layer("value_output").bias
    bias.assign(bias + np.array([2, 0, 0], np.float32))
    model.save(tmp_path / "tuned.keras")
    model.export(tmp_path / "tuned", verbose=False)

    for source in ("tuned.keras", "tuned"):
        result = call("wrap", tmp_path / source, "-o", tmp_path / "wrapped.pb.gz")
        assert (result.exit_code, result.stderr) == (0, "")
        wrapped = message_of(tmp_path / "wrapped.pb.gz")
        assert wrapped.format.network_format.input == 5
        wdl = predict(wrapped.onnx_model.model, planes)["/output/wdl"]
        np.testing.assert_allclose(wdl, tf.nn.softmax(model(planes)["output_value"]), atol=1e-5)
    for via in ("direct", "keras"):
        assert netconv.verify(model, netconv.to_coreml(tmp_path / "tuned.keras", via=via)).passed
    assert not netconv.verify(model, netconv.to_onnx(net, tmp_path)).passed


def own_model(planes_name, policy_name, value_name):
    planes = keras.Input((112, 8, 8), name=planes_name)
    x = keras.layers.Dense(4, activation="mish")(keras.layers.Flatten()(planes))
    return keras.Model(
        planes, [keras.layers.Dense(3, name=value_name)(x), keras.layers.Dense(1858, name=policy_name)(x)]
    )


def test_a_model_from_elsewhere(tmp_path):
    model = own_model("input_planes", "output_policy", "output_value")
    with pytest.warns(netconv.NetconvWarning, match="assuming 1"):
        assert netconv.to_onnx(model, tmp_path / "a.onnx").verification.passed
    assert call_json("info", netconv.wrap(model, tmp_path / "b", input_format=3).path)["input_format"] == 3

    own_model("board", "moves", "score").save(tmp_path / "other.keras")
    assert_refused(
        call("coreml", tmp_path / "other.keras"),
        "other.keras",
        "board",
        "moves",
        "input_planes",
        "output_policy",
    )
    assert_refused(call("savedmodel", tmp_path / "other.keras"), "needed are the input input_planes")
    netconv.to_keras(SE).save(tmp_path / "own.keras")
    assert_refused(call("savedmodel", tmp_path / "own.keras"), "a Keras model, not an Lc0 net")


def test_departures_from_the_contract_are_named(tmp_path):
    model = own_model("input_planes", "output_policy", "output_value")
    value, policy = model.outputs
    outputs = {"output_policy": policy, "output_value": keras.layers.Softmax()(value), "aux": value * 2}
    keras.Model(model.input, outputs).save(tmp_path / "softmax.keras")
    errors = call("onnx", tmp_path / "softmax.keras").stderr
    assert "remove its softmax" in errors and "leaving out aux" in errors

    outputs["output_value"] = keras.layers.Lambda(lambda x: x + 1)(value)
    keras.Model(model.input, outputs).save(tmp_path / "lambda.keras")
    assert_refused(call("onnx", tmp_path / "lambda.keras"), "has a Lambda")


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
def test_via_keras_warns_before_it_needs_gigabytes(tmp_path):
    net = tmp_path / "net"
    net.write_bytes(random_net(Shape(blocks=1, policy="dense", policy_width=300), seed=0).SerializeToString())
    with pytest.raises(netconv.NetconvWarning, match="about 3 GB"):
        netconv.to_onnx(net, via="keras")


@pytest.mark.parametrize(
    "arguments", [["coreml", "--via=keras"], ["onnx", "--via=keras"], ["savedmodel"], ["keras"]]
)
@pytest.mark.repeat
def test_no_framework_talks(arguments, tmp_path):
    result = run(*arguments, SE, "-o", tmp_path, env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)})
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["Verified", "Wrote"]


def test_the_library_never_prints(tmp_path):
    script = """if True:
        import netconv, sys
        netconv.to_coreml(sys.argv[1], "a")
        netconv.to_onnx(sys.argv[1], "b", via="keras")
    """
    result = subprocess.run(
        [sys.executable, "-c", script, SE], cwd=tmp_path, capture_output=True, env={"HOME": str(tmp_path)}
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
