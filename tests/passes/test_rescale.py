"""Rescaling makes fp16 safe, and changes nothing else."""

import numpy as np
import pytest

import netconv
from helpers import MULTIHEAD, OVERFLOWING, PLAIN, SE, Case, amplify, call, contents, edited, net_path
from mutations import reference_of
from netconv.formats.coreml.check import check_package
from netconv.passes.rescale import rescale
from netconv.runtime.numpy_ops import run_net

PLANES = Case("transformer-plain").planes


def relu_squared_smolgen(net):
    net.format.network_format.smolgen_activation = 8
    amplify(net.weights.encoder[0].mha.smolgen.dense1_w, 1000)


HOT = {
    "encoder0_ffn": (OVERFLOWING, lambda n: amplify(n.weights.encoder[0].ffn.dense1_w, 8)),
    "encoder1_attention": (MULTIHEAD, lambda n: amplify(n.weights.encoder[1].mha.v_w, 3e4)),
    "embedding_norm": (MULTIHEAD, lambda n: amplify(n.weights.ip_emb_w, 300)),
    "embedding_ffn": (MULTIHEAD, lambda n: amplify(n.weights.ip_emb_ffn.dense2_w, 3e4)),
    "encoder0_smolgen_norm1": (MULTIHEAD, relu_squared_smolgen),
    "policy_encoder0_ffn": (
        net_path("se-policy-encoder"),
        lambda n: amplify(n.weights.pol_encoder[0].ffn.dense2_w, 3e4),
    ),
}


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
@pytest.mark.parametrize("layer", HOT)
@pytest.mark.sample("*_ffn", "*_attention")
def test_rescues_fp16_and_leaves_the_fp32_result_as_it_was(layer, tmp_path):
    net = netconv.load(edited(HOT[layer][0], tmp_path / "net", HOT[layer][1]))
    before, peaks = run_net(net, PLANES), reference_of(net).peaks
    for after, expected in zip(run_net(rescale(net, peaks).net, PLANES), before, strict=True):
        np.testing.assert_array_equal(after, expected)

    assert not check_package(netconv.to_coreml(net, rescale=False, verify=False).path).passed
    result = netconv.to_coreml(net)
    assert layer in result.rescaled
    assert netconv.verify(net, result).reasons == ()
    assert check_package(result.path).passed


@pytest.mark.parametrize("net", [PLAIN, SE, MULTIHEAD, net_path("transformer-small-activations")])
@pytest.mark.parametrize("convert", [netconv.to_coreml, netconv.to_onnx])
def test_a_net_that_fits_is_not_changed(net, convert, tmp_path):
    results = [
        convert(net, tmp_path / str(x), precision="fp16", rescale=x, verify=False) for x in (True, False)
    ]
    assert results[0].rescaled == ()
    assert contents(results[0].path) == contents(results[1].path)


def test_says_what_it_rescaled_and_no_verify_changes_nothing(tmp_path):
    for name, flags in (("a.mlpackage", []), ("b.mlpackage", ["--no-verify"])):
        result = call("coreml", OVERFLOWING, "-o", tmp_path / name, *flags)
        assert result.stdout.startswith("Rescaled to fit fp16: encoder0_ffn, encoder1_ffn\n")
    assert contents(tmp_path / "a.mlpackage") == contents(tmp_path / "b.mlpackage")


def test_an_overflow_that_onnx_runtime_hides_is_warned_of(tmp_path):
    output = tmp_path / "net.onnx"
    for flags, is_warned in ((["--no-rescale"], True), ([], False)):
        for result in (
            call("onnx", OVERFLOWING, "-o", output, "--precision=fp16", *flags),
            call("verify", OVERFLOWING, output),
        ):
            assert ("encoder0_ffn_output reaches" in result.stderr) == is_warned


def test_names_what_it_cannot_rescue(tmp_path):
    net = edited(SE, tmp_path / "net", lambda n: amplify(n.weights.residual[0].conv1.weights, 1e5))
    result = call("coreml", net)
    assert result.exit_code == 1
    assert "block0_conv1 reaches" in result.stderr and "use --precision fp32" in result.stderr
    assert call("coreml", net, "--precision", "fp32").exit_code == 0
