"""`verify` passes right models and fails planted faults, and so does every conversion."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import netconv
from helpers import (
    MULTIHEAD,
    OVERFLOWING,
    PLAIN,
    REFERENCE,
    SE,
    assert_refused,
    call,
    call_json,
    cases,
    contents,
    edited,
    foreign_package,
    names_in,
    needs_reference,
    net_path,
)
from netconv.encoding.batch import Batch
from netconv.encoding.encoding import CLASSICAL
from netconv.games.builtin import measuring_positions
from netconv.games.positions import builtin_positions
from netconv.model.budget import Budget
from netconv.model.contract import Outputs
from netconv.model.scheme import Scheme
from netconv.model.thresholds import thresholds_for
from netconv.runtime.runnable import runnable_net
from netconv.verification.comparison import Comparison
from random_nets import Shape, write_random_net


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
@pytest.mark.parametrize("case", cases(every_head=False))
@pytest.mark.sample("se-conv-policy", "transformer-multihead", "hybrid-conv-transformer")
def test_right_models_pass(case, tmp_path):
    for convert in (netconv.to_coreml, netconv.to_onnx):
        report = netconv.verify(case.load(), convert(case.load(), tmp_path, verify=False))
        assert (report.verdict, report.reasons, report.positions) == ("pass", (), 64)


@needs_reference
def test_other_converters_models_pass(tmp_path):
    for name, model in (
        ("maia-1100", foreign_package("maia-1100.net_to_coreml", tmp_path)),
        ("transformer-smolgen", REFERENCE / "foreign" / "transformer-smolgen.leela2onnx.onnx"),
        ("transformer-plain", REFERENCE / "foreign" / "transformer-plain.onnx2leela.pb.gz"),
    ):
        result = call("verify", net_path(name), model)
        assert (result.exit_code, result.stderr) == (0, "")


def change(name, edit):
    def plant(graph):
        [tensor] = [x for x in graph.initializer if x.name == name]
        values = numpy_helper.to_array(tensor).copy()
        edit(values)
        tensor.CopyFrom(numpy_helper.from_array(values, name))

    return plant


def softmax_on_the_value(graph):
    [last] = [node for node in graph.node if node.name == "output_value"]
    last.output[0] = "logits"
    graph.node.append(onnx.helper.make_node("Softmax", ["logits"], ["output_value"]))


def faults(first_layer, inner_layer):
    return {
        "one layer": change(inner_layer, lambda x: np.multiply(x, 1.5, out=x)),
        "fifty-move scale": change(first_layer, lambda x: np.multiply(x[:, 109], 99, out=x[:, 109])),
        "promotions": change("policy_moves_table", lambda x: np.put(x, [1822, 1823], x[[1823, 1822]])),
        "softmax": softmax_on_the_value,
        "NaN": change("value_hidden_bias", lambda x: np.put(x, 0, np.nan)),
    }


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("fault", faults("", ""))
@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("se-conv-policy", ("input_conv_weight", "block0_conv1_weight")),
        ("transformer-smolgen", ("embedding_weight", "encoder1_ffn_output_weight")),
        pytest.param("maia-1100", ("input_conv_weight", "block3_conv1_weight"), marks=needs_reference),
    ],
)
@pytest.mark.sample("se-conv-policy-*-fp16")
def test_planted_faults_fail(name, layers, fault, precision, tmp_path):
    path = netconv.to_onnx(net_path(name), tmp_path, precision=precision, verify=False).path
    model = onnx.load(path)
    faults(*layers)[fault](model.graph)
    onnx.save(model, path)
    result = call("verify", net_path(name), path)
    assert result.exit_code == 1 and "FAIL" in result.stdout
    assert call_json("verify", net_path(name), path)["passed"] is False


def test_another_nets_model_is_noticed(tmp_path):
    result = call("verify", SE, netconv.to_coreml(net_path("se-layer-encodings"), tmp_path).path)
    assert result.exit_code == 1 and "made from another file, se-layer-encodings.pb.gz" in result.stderr
    for other, cause in (("se-enum-2", "win/draw/loss"), ("se-canonical-input", "input format 5")):
        result = call("verify", SE, netconv.to_onnx(net_path(other), tmp_path).path)
        assert result.exit_code == 1 and cause in result.stderr


def test_swapped_arguments(tmp_path):
    assert_refused(call("verify", netconv.to_onnx(SE, tmp_path).path, SE), "the net comes first", code=2)


def test_the_same_net_in_another_file_passes_with_a_warning(tmp_path):
    repacked = edited(SE, tmp_path / "net", lambda net: setattr(net, "license", b"CC0"))
    result = call("verify", repacked, netconv.to_onnx(SE, tmp_path).path)
    assert result.exit_code == 0 and "another file" in result.stderr


def test_heads_come_from_the_metadata(tmp_path):
    model = netconv.to_coreml(netconv.load(MULTIHEAD, "soft", "st"), tmp_path).path
    report = call_json("verify", MULTIHEAD, model)
    assert (report["verdict"], report["precision"], report["compression"]) == ("pass", "fp16", None)
    assert 0 < report["kl"]["mean"] < report["kl"]["worst"] < 1e-4
    assert report["worst_fen"] in [board.fen() for board in measuring_positions(64)]
    assert netconv.verify(netconv.load(MULTIHEAD), model).passed
    assert_refused(call("verify", MULTIHEAD, model, "--policy-head", "vanilla"), "policy head soft")


def test_the_figures_are_what_they_say():
    model, batch = runnable_net(netconv.load(SE)), Batch.of(builtin_positions(1), CLASSICAL)
    own = model.run(batch.planes)
    legal = np.array(list(batch.legal_moves[0].values()))
    best, second = legal[np.argsort(-own.policy[0, legal])[:2]]

    def report_with_second_move_ahead_by(lead):
        policy = own.policy.copy()
        policy[0, second] = policy[0, best] + lead
        comparison = Comparison(thresholds_for(Scheme.of("fp32")))
        comparison.add(batch, Outputs(policy, own.value + np.float32(0.125), own.moves_left + 2), own)
        report = comparison.report(model, Budget(), "drift", [])
        p, q = (np.exp(x[0, legal]) / np.exp(x[0, legal]).sum() for x in (policy, own.policy))
        assert report.kl.worst == pytest.approx(np.sum(p * np.log(p / q)), rel=0.01)
        return report

    assert report_with_second_move_ahead_by(-0.005).same_top_move == 1
    assert report_with_second_move_ahead_by(0.005).same_top_move == 0
    report = report_with_second_move_ahead_by(0.5)
    assert (report.same_top_move, report.other_top_moves) == (0, 1)
    assert (report.value_error.mean, report.moves_left_error.worst) == pytest.approx((0.125, 2), abs=1e-5)


def test_a_broken_conversion_replaces_nothing(tmp_path):
    output = netconv.to_coreml(PLAIN, tmp_path / "net.mlpackage").path
    before = contents(output)
    assert_refused(
        call("coreml", OVERFLOWING, "-o", output, "--no-rescale"), OVERFLOWING, "not finite", "fp32"
    )
    assert contents(output) == before and names_in(tmp_path) == ["net.mlpackage"]
    assert call("coreml", OVERFLOWING, "-o", output, "--no-rescale", "--no-verify").stdout.startswith("Wrote")


def test_drift_warns_in_a_conversion_but_fails_verify(tmp_path):
    def cancel_large_numbers(net):
        # Fine in fp32, but in fp16 the logits keep only their first digits.
        bias = net.weights.ip2_val_b
        bias.min_val, bias.max_val = bias.min_val + 400, bias.max_val + 400

    net = edited(
        write_random_net(tmp_path / "plain", Shape(blocks=1)), tmp_path / "net", cancel_large_numbers
    )
    result = call("coreml", net)
    assert result.exit_code == 0 and "drifts" in result.stderr
    assert call_json("verify", net, tmp_path / "net.mlpackage")["verdict"] == "drift"
    assert call("verify", net, tmp_path / "net.mlpackage").exit_code == 1
