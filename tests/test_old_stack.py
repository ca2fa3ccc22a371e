"""The trainers' stack, which `make test-legacy` installs."""

from importlib.metadata import version

import numpy as np
import pytest
from tuning_helpers import edge_games

import netconv
from helpers import ROOT, SE, Case, assert_refused, call, load_runnable, net_path
from netconv.formats.opening import open_source
from netconv.runtime.runnable import runnable_net

pytestmark = pytest.mark.skipif(version("coremltools") != "7.1", reason="runs with `make test-legacy`")


def test_installing_netconv_upgraded_nothing():
    versions = [version(name).rpartition(".")[0] for name in ("tensorflow", "keras", "numpy", "protobuf")]
    assert versions == ["2.15", "2.15", "1.26", "3.20"]


def test_the_trainers_division_needs_the_patch(tmp_path):
    import coremltools as ct
    import tensorflow as tf

    layers = tf.keras.layers
    planes = tf.keras.Input((112, 8, 8), name="input_planes")
    keys = layers.Dense(16)(layers.Flatten()(planes))

    class ScaledByDepth(layers.Layer):
        def call(self, x):
            return x / tf.math.sqrt(tf.cast(tf.shape(x)[-1], x.dtype))

    scaled = ScaledByDepth()(keys)
    outputs = [layers.Dense(1858, name="output_policy")(scaled), layers.Dense(3, name="output_value")(scaled)]
    model = tf.keras.Model(planes, outputs)

    with pytest.raises(AttributeError, match="'float' object has no attribute 'astype'"):
        ct.convert(model, convert_to="mlprogram", inputs=[ct.TensorType(shape=(1, 112, 8, 8))])
    path = netconv.to_coreml(model, tmp_path / "net.mlpackage", precision="fp32", input_format=1).path
    given = Case("se-conv-policy").planes
    np.testing.assert_allclose(load_runnable(path).run(given).policy, model(given)[0], atol=1e-4)


@pytest.mark.parametrize("via", ["direct", "keras"])
@pytest.mark.parametrize("name", ["se-conv-policy", "se-mish-attention-policy", "transformer-multihead"])
def test_both_ways_match_lc0(name, via, tmp_path):
    case = Case(name)
    for convert, precision in (
        (netconv.to_coreml, "fp32"),
        (netconv.to_coreml, "fp16"),
        (netconv.to_onnx, "fp32"),
    ):
        path = convert(case.load(), tmp_path, via=via, precision=precision).path
        case.assert_matches(load_runnable(path).run(case.planes), precision)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("command", ["keras", "savedmodel", "wrap"])
@pytest.mark.parametrize("name", ["se-mish-attention-policy", "transformer-smolgen"])
def test_the_other_formats(name, command, precision, tmp_path):
    result = call(command, net_path(name), "-o", tmp_path, "--precision", precision)
    assert (result.exit_code, result.stderr) == (0, "")
    Case(name).assert_matches(load_runnable(next(tmp_path.iterdir())).run(Case(name).planes), precision)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("name", ["se-conv-policy", "transformer-rpe-smolgen", "trainer-rms"])
def test_keras_2_models_are_read_back(name, precision, tmp_path):
    case = Case(name)
    model = netconv.to_keras(case.load(), precision=precision)
    model.save(tmp_path / "net.keras")
    for given in (model, tmp_path / "net.keras"):
        case.assert_matches(runnable_net(open_source(given).require_net()).run(case.planes))
    result = netconv.to_coreml(model, tmp_path / "net.mlpackage")
    assert (result.verification.passed, result.notes) == (True, ())


def test_a_changed_keras_2_model_goes_through_tensorflow(tmp_path):
    import keras

    model = netconv.to_keras(SE)
    model.get_layer("value_hidden").activation = keras.activations.tanh
    result = netconv.to_onnx(model, tmp_path / "net.onnx")
    assert result.verification.passed and "value_hidden" in result.notes[0]


def test_a_net_with_a_moves_left_head_is_tuned(tmp_path):
    net, games = ROOT / "examples/untrained.pb.gz", edge_games(tmp_path / "games.pgn")
    tuning = netconv.tune(net, games, tmp_path, player="Edge", epochs=3, rate=0.003)
    before, after = netconv.score([net, tuning.path], games, player="Edge")
    assert tuning.verdict == "better" and after.top_1 > before.top_1


@pytest.mark.parametrize("kind", ["int8", "palette4"])
def test_compression_and_batches(kind, tmp_path):
    report = netconv.to_coreml(SE, tmp_path, compress=kind, batch=[1, 4]).verification
    assert (report.passed, report.compression) == (True, kind)


def test_a_target_that_it_cannot_write_says_so(tmp_path):
    assert_refused(
        call("coreml", SE, "-o", tmp_path, "--target", "ios18"), "coremltools 7.1", "ios17", code=2
    )
