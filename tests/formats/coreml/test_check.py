"""Each rule of `netconv check` has a package that trips it."""

import re
import sys
from types import SimpleNamespace

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import get_new_symbol

import netconv
from helpers import (
    PLAIN,
    SE,
    Case,
    assert_refused,
    call,
    call_json,
    foreign_package,
    needs_reference,
    net_path,
)
from netconv.formats.coreml.load import simulate
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.rules import RULES
from netconv.formats.coreml.simulator import Simulator

half = np.float16


@pytest.fixture(autouse=True)
def without_core_ml(request, monkeypatch):
    """The packages here are faulty on purpose, so a Mac would refuse them or add findings of its own."""
    if "in_core_ml" not in request.fixturenames:
        for module in ("check", "load"):
            monkeypatch.setattr(f"netconv.formats.coreml.{module}.sys", SimpleNamespace(platform="linux"))


@pytest.fixture
def in_core_ml():
    if sys.platform != "darwin":
        pytest.skip("needs Core ML")


def package_with(step, path, batch=1):
    """A tiny model with the contract's names, in which `step` works on the fp16 planes."""

    @mb.program(
        [mb.TensorSpec((batch if isinstance(batch, int) else get_new_symbol(), 112, 8, 8))],
        opset_version=ct.target.iOS18,
    )
    def program(input_planes):
        x = step(mb.cast(x=input_planes, dtype="fp16"))
        x = mb.reduce_max(x=x, axes=list(range(1, x.rank)), keep_dims=True)
        x = mb.reshape(x=mb.tanh(x=x), shape=[-1, 1])
        sizes = {"output_policy": 1858, "output_value": 3}
        return [
            mb.cast(x=mb.tile(x=x, reps=[1, size]), dtype="fp32", name=name) for name, size in sizes.items()
        ]

    ct.convert(
        program,
        inputs=[ct.TensorType("input_planes", (batch, 112, 8, 8))],
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    ).save(str(path))
    return path


def quantized_conv(scale_shape, size=1):
    def step(x):
        data, scale = np.ones((4, 112, 1, 1), np.int8), np.full(scale_shape, size, half)
        return mb.conv(x=x, weight=mb.constexpr_blockwise_shift_scale(data=data, scale=scale, name="culprit"))

    return step


# The fifty-move plane reaches 95 on the built-in positions.
TRIPS = {
    "softplus": lambda x: mb.softplus(x=x, name="culprit"),
    "overflow": lambda x: mb.mul(x=x, y=half(1000), name="culprit"),
    "product-overflow": lambda x: mb.conv(x=x, weight=np.full((2, 112, 1, 1), 400, half), name="culprit"),
    "layer-norm-overflow": lambda x: mb.layer_norm(
        x=mb.mul(x=x, y=half(3)), axes=[1], epsilon=half(1e-3), name="culprit"
    ),
    "axis-size": lambda x: mb.tile(x=mb.reshape(x=x, shape=[1, 1, 1, -1]), reps=[1, 1, 1, 3], name="culprit"),
    "fp32": lambda x: mb.cast(x=mb.tanh(x=mb.cast(x=x, dtype="fp32"), name="culprit"), dtype="fp16"),
    "gather": lambda x: mb.gather(x=x, indices=[0, 5], axis=1, name="culprit"),
    "computed-shape": lambda x: mb.reshape(x=x, shape=mb.shape(x=x, name="culprit")),
    "per-block-quantization": quantized_conv((4, 7, 1, 1)),
    "zero-scale": quantized_conv((4, 1, 1, 1), 0),
    "slice-overflow": lambda x: mb.slice_by_size(
        x=mb.mul(x=x, y=half(50)), begin=[0, 0, 0, 1], size=[1, 112, 8, 4], name="culprit"
    ),
    "last-axis": lambda x: mb.reshape(x=x, shape=[1, 112, 64, 1], name="culprit"),
    "layout": lambda x: mb.linear(x=x, weight=np.ones((4, 8), half), name="culprit"),
}


@pytest.mark.parametrize("rule", TRIPS)
def test_rule(rule, tmp_path):
    path = package_with(TRIPS[rule], tmp_path / "a.mlpackage")
    [finding] = call_json("check", path)["findings"]
    assert (finding["rule"], finding["operations"][0]) == (rule, "culprit")
    result = call("check", path)
    assert result.exit_code == (rule not in ("last-axis", "layout", "zero-scale", "slice-overflow"))
    assert finding["why"] in result.stdout and finding["advice"] in result.stdout


def test_rank_rule(tmp_path):
    # coremltools refuses to build this, so it is written into the saved program.
    package = Package(package_with(lambda x: mb.tanh(x=x, name="culprit"), tmp_path / "a.mlpackage"))
    [block] = package.spec.mlProgram.functions["main"].block_specializations.values()
    [tensor] = [op.outputs[0].type.tensorType for op in block.operations if op.outputs[0].name == "culprit"]
    tensor.dimensions.extend(list(tensor.dimensions)[-2:])
    (package.path / "Data/com.apple.CoreML/model.mlmodel").write_bytes(package.spec.SerializeToString())
    assert [x["rule"] for x in call_json("check", package.path)["findings"]] == ["rank"]


def test_shape_range_rule(tmp_path):
    path = package_with(lambda x: x, tmp_path / "a.mlpackage", batch=ct.RangeDim(1, 8))
    assert [x["rule"] for x in call_json("check", path)["findings"]] == ["shape-range"]


@pytest.mark.parametrize(
    ("name", "batch", "rules"),
    [
        ("transformer-smolgen", [1, 9], ["enumerated-layer-norm"]),
        ("transformer-smolgen", 10, []),
        ("transformer-plain", 10, []),
        ("se-conv-policy", [1, 10], []),
    ],
)
def test_rules_about_batches(name, batch, rules, tmp_path):
    sizes = ",".join(map(str, np.ravel(batch)))
    result = call_json("coreml", net_path(name), "-o", tmp_path, "--batch", sizes, "--no-verify")
    report = call_json("check", result["output"])
    assert [x["rule"] for x in report["findings"]] == rules and report["passed"]


def test_biased_attention_rule(tmp_path):
    def step(x):
        logits = mb.add(x=mb.matmul(x=(x := mb.tanh(x=x)), y=x), y=x)
        return mb.matmul(x=mb.softmax(x=logits), y=x, name="culprit")

    path = package_with(step, tmp_path / "a.mlpackage", batch=10)
    [finding] = call_json("check", path)["findings"]
    assert (finding["rule"], finding["operations"]) == ("biased-attention", ["culprit"])


@pytest.mark.parametrize("via", ["direct", "keras"])
@pytest.mark.sample("direct")
def test_large_batches_avoid_the_attention_that_the_gpu_gets_wrong(via, tmp_path):
    result = netconv.to_coreml(net_path("transformer-smolgen"), tmp_path, batch=[1, 10], via=via)
    assert result.verification.passed
    assert "biased-attention" not in [x["rule"] for x in call_json("check", result.path)["findings"]]
    made_by = {x.name: op for op in Package(result.path).operations for x in op.outputs}
    assert {made_by[op.inputs("x")[0]].kind for op in made_by.values() if op.kind == "softmax"} == {"concat"}


def test_large_values_may_be_sliced_on_another_axis(tmp_path):
    def step(x):
        return mb.slice_by_size(x=mb.mul(x=x, y=half(50)), begin=[0, 0, 1, 0], size=[1, 112, 4, 4])

    assert not call_json("check", package_with(step, tmp_path / "a.mlpackage"))["findings"]


def test_no_rule_lacks_a_test():
    others = {"rank", "shape-range", "enumerated-layer-norm", "biased-attention", "device-results"}
    assert {rule.name for rule in RULES} == {*TRIPS, *others}


def test_per_channel_quantization_passes(tmp_path):
    assert call_json("check", package_with(quantized_conv((4, 1, 1, 1)), tmp_path / "a.mlpackage"))["passed"]


def test_an_operation_that_cannot_be_run_is_said_not_hidden(tmp_path):
    path = package_with(lambda x: mb.cos(x=x), tmp_path / "a.mlpackage")
    assert "overflow rules were not checked" in call("check", path).stderr
    assert call_json("check", path)["positions"] == 0


def test_report(tmp_path):
    path = netconv.to_coreml(net_path("transformer-large-activations"), tmp_path).path
    report, text = call_json("check", path), call("check", path).stdout
    # Only a Mac can tell where a package runs, so the report is these measurements and promises no more.
    counts, headroom, *on_device, verdict = text.split("\n\n")
    assert re.fullmatch(r"\d+ operations:(\s+\d+ \w+,?)+", counts)
    assert re.fullmatch(
        r"Least fp16 headroom, on \d+ positions:(\n +\w+ +\w+ +peak \S+ of \S+ +\S+x)+", headroom
    )
    assert not on_device
    assert verdict == f"{path}: no known blocker\n"
    assert (report["operations"]["gather"], report["operations"]["softmax"]) == (1, 2)
    tightest = report["headroom"][0]
    assert tightest["kind"] == "layer_norm" and 4 <= tightest["factor"] < 8
    assert call("check", netconv.to_coreml(SE, tmp_path, precision="fp32").path).exit_code == 1
    assert_refused(call("check", PLAIN), PLAIN, "not a Core ML package")


@needs_reference
def test_another_converters_softplus(tmp_path):
    case = Case("transformer-large-activations")
    path = foreign_package(f"{case.name}.onnx2coreml", tmp_path)
    assert call_json("check", path)["findings"][0]["rule"] == "softplus"
    faulty = simulate(Simulator(Package(path), softplus_fault=True)).run(case.planes)
    assert np.abs(faulty.policy - case.expected["policy"]).max() == pytest.approx(3.7, abs=0.05)
    assert "softplus fault" in call("verify", net_path(case.name), path).stderr


def test_elsewhere_than_on_a_mac_the_report_says_simulated(tmp_path):
    path = netconv.to_coreml(SE, tmp_path).path
    assert "simulated" in call("verify", SE, path).stdout
    assert call_json("check", path)["device"] is None


def test_on_a_mac_core_ml_itself_runs_the_package(in_core_ml, tmp_path):
    result = netconv.to_coreml(SE, tmp_path, batch=[1, 4])
    report = result.verification
    assert (report.runtime, report.simulated, report.passed) == ("Core ML", False, True)
    device = call_json("check", result.path)["device"]
    assert device["placements"]["input_conv"] in ("NeuralEngine", "GPU", "CPU")
    assert all(errors["passed"] for errors in device["errors"].values())
    assert len(device["positions_per_second"]) == 4 and min(device["positions_per_second"].values()) > 0
