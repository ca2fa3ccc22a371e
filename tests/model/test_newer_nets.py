"""Mixes of the BT5 generation's features that the reference nets do not have."""

import numpy as np
import pytest

import netconv
from helpers import Case, amplify, assert_refused, call, call_json, edited, load_runnable, net_path
from mutations import reference_of
from netconv.formats.coreml.check import check_package
from netconv.formats.coreml.package import Package
from netconv.passes.rescale import rescale
from netconv.runtime.numpy_ops import run_net
from random_nets import Shape, write_random_net

PLANES = Case("transformer-rpe").planes
RMS, NO_BIASES = net_path("trainer-rms"), net_path("trainer-rms-no-qkv-bias")
MIXES = [
    Shape(encoders=1, relative="q", rms_norm=True, smolgen=(2, 8, 4), policy_encoders=1),
    Shape(encoders=2, relative="v", qkv_biases=False, dense_embedding=3, attention_width=20, heads=5),
    Shape(blocks=1, relative="qk", policy_encoders=1, rms_norm=True, qkv_biases=False, heads=1),
]


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
@pytest.mark.parametrize("shape", MIXES)
@pytest.mark.sample("shape0")
def test_every_format_agrees_with_the_reference(shape, tmp_path):
    net = netconv.load(write_random_net(tmp_path / "net", shape))
    expected = run_net(net, PLANES).policy
    for result in (netconv.to_coreml(net, precision="fp32", batch=[2, 1]), netconv.to_onnx(net, opset=18)):
        np.testing.assert_allclose(load_runnable(result.path).run(PLANES).policy, expected, atol=1e-4)
        assert result.verification.weights_compared == len(reference_of(net).samples)
    np.testing.assert_allclose(netconv.to_keras(net)(PLANES)["output_policy"], expected, atol=1e-4)
    assert check_package(netconv.to_coreml(net).path).findings == []


def test_the_tables_keep_their_size_in_a_package(tmp_path):
    package = Package(netconv.to_coreml(net_path("transformer-rpe"), tmp_path).path)
    tables = [x.outputs[0].shape for name, x in package.constants.items() if name.endswith("_relative")]
    assert [np.prod(shape) for shape in tables] == [225 * 32] * 9


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
@pytest.mark.parametrize(
    ("source", "hot", "sublayer"),
    [
        (net_path("transformer-rpe"), lambda encoder: encoder.mha.rpe_v, "encoder0_attention"),
        (net_path("transformer-rpe"), lambda encoder: encoder.mha.v_w, "encoder0_attention"),
        (NO_BIASES, lambda encoder: encoder.ffn.dense2_w, "encoder0_ffn"),
    ],
)
def test_rescaling_stays_exact(source, hot, sublayer, tmp_path):
    net = netconv.load(edited(source, tmp_path / "net", lambda n: amplify(hot(n.weights.encoder[0]), 1e5)))
    scaled = rescale(net, reference_of(net).peaks).net
    np.testing.assert_array_equal(run_net(scaled, PLANES).policy, run_net(net, PLANES).policy)
    result = netconv.to_coreml(net)
    assert sublayer in result.rescaled and result.verification.passed and check_package(result.path).passed


def copy_gammas(net):
    net.weights.encoder[1].ln2_betas.CopyFrom(net.weights.encoder[1].ln2_gammas)


def clear_encoders_betas(net):
    for encoder in net.weights.encoder:
        encoder.ClearField("ln1_betas")
        encoder.ClearField("ln2_betas")


def clear_policy_betas(net):
    net.weights.pol_encoder[0].ClearField("ln1_betas")
    net.weights.pol_encoder[0].ClearField("ln2_betas")


@pytest.mark.parametrize(
    ("source", "edit", "tensor"),
    [
        (RMS, copy_gammas, "betas is missing"),
        (RMS, lambda n: n.weights.encoder[1].mha.ClearField("k_b"), "encoder[1].mha.k_b is missing"),
        (net_path("transformer-rpe"), clear_encoders_betas, "ln1_betas is missing"),
        (net_path("transformer-policy-encoder"), clear_policy_betas, "pol_encoder[0].ln1_betas is missing"),
    ],
)
def test_tensors_missing_here_and_there_are_damage(source, edit, tensor, tmp_path):
    assert_refused(call("info", edited(source, tmp_path / "net", edit)), tensor)


def test_info_shows_the_features():
    facts = call_json("info", NO_BIASES)
    assert (facts["rms_norm"], facts["qkv_biases"], facts["relative_positions"]) == (True, False, [])
    assert call_json("info", net_path("transformer-rpe-smolgen"))["relative_positions"] == ["k", "v"]
    assert "the planes alone" in call("info", net_path("trainer-old-embedding")).stdout
    assert "winner, q (one number), st (one number)" in call("info", net_path("trainer-scalar-q-st")).stdout
