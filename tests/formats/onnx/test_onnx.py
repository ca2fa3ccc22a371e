"""ONNX files and wrapped nets, in ONNX Runtime."""

import numpy as np
import onnx
import pytest

import netconv
from helpers import (
    FEW_NETS,
    MULTIHEAD,
    OVERFLOWING,
    PLAIN,
    REFERENCE,
    Case,
    call,
    call_json,
    cases,
    message_of,
    names_in,
    needs_reference,
    net_path,
)
from netconv.formats.onnx.build import OnnxSettings, build_model
from netconv.formats.onnx.options import OPSETS
from netconv.formats.onnx.write import stamp
from netconv.model.contract import Metadata
from netconv.model.tensor import Tensor
from netconv.output.staging import staged
from onnx_helpers import assert_lc0_interface_matches, assert_well_formed, predict


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("case", cases())
@pytest.mark.sample(*(f"{name}-fp*" for name in FEW_NETS), "*-soft-*fp32", "maia-1100-fp32")
def test_matches_lc0(case, precision, tmp_path):
    net, path = case.load(), tmp_path / "net.onnx"
    for opset, interface in ((13, "netconv"), (17, "lc0"), (21, "netconv")):
        netconv.to_onnx(net, path, precision=precision, opset=opset, interface=interface, verify=False)
        assert_well_formed(path, opset)
        for batch in (1, 8):
            named = predict(path, case.planes[:batch])
            if interface == "lc0":
                assert_lc0_interface_matches(case, named, precision)
            else:
                case.assert_contract_matches(named, precision)


@pytest.mark.parametrize("opset", OPSETS)
def test_every_opset(opset, tmp_path):
    result = netconv.to_onnx(MULTIHEAD, tmp_path, opset=opset)
    assert_well_formed(result.path, opset)
    assert result.verification.passed


@pytest.mark.parametrize("opset", [13, 17])
@pytest.mark.parametrize("name", ["transformer-overflows-fp16", "transformer-small-activations"])
def test_fp16_is_safe_in_a_runtime_that_really_computes_in_it(name, opset, tmp_path):
    # ONNX Runtime's CPU provider widens fp16 between operators, which would hide an overflow.
    from onnx.reference import ReferenceEvaluator

    case, path = Case(name), netconv.to_onnx(net_path(name), tmp_path, precision="fp16", opset=opset).path
    evaluator = ReferenceEvaluator(str(path))
    with np.errstate(all="ignore"):
        results = evaluator.run(None, {"input_planes": case.planes[:2]})
    case.assert_contract_matches(dict(zip(evaluator.output_names, results, strict=True)), "fp16")


def test_fixed_batch(tmp_path):
    case, path = Case("transformer-multihead"), netconv.to_onnx(MULTIHEAD, tmp_path, batch=5).path
    case.assert_contract_matches(predict(path, case.planes[:5]))
    assert call_json("info", path)["batches"] == [5]
    assert netconv.verify(MULTIHEAD, path).passed


def test_metadata_says_what_the_value_is(tmp_path):
    for net, interface, meaning in (
        (PLAIN, "netconv", "wdl_logits"),
        (PLAIN, "lc0", "wdl_probabilities"),
        (net_path("se-enum-2"), "lc0", "tanh"),
    ):
        model = onnx.load(netconv.to_onnx(net, tmp_path, interface=interface).path)
        entries = {entry.key: entry.value for entry in model.metadata_props}
        assert (entries["netconv.value"], entries["netconv.source"]) == (meaning, net.name)


def test_a_model_over_the_limit_gets_external_data(tmp_path):
    output = tmp_path / "net.onnx"
    for case in (Case("transformer-plain"), Case("transformer-multihead")):
        model = build_model(case.load(), OnnxSettings())
        stamp(model.skeleton, 17, Metadata.of(case.load(), "fp32"), license="")
        with staged(output, ".onnx") as staging:
            data = model.save(staging.path, output.name, limit=100_000)
            staging.commit(data)
        assert names_in(tmp_path) == ["net.onnx", data.name]
        assert output.stat().st_size < 100_000
        onnx.checker.check_model(str(output), full_check=True)
        case.assert_contract_matches(predict(output, case.planes))
    netconv.to_onnx(PLAIN, output)
    assert names_in(tmp_path) == ["net.onnx"]


def test_external_data_is_named_by_its_weights(tmp_path):
    """Two trainings of a Keras model in memory have the same graph and metadata."""

    def data_name(factor):
        model = build_model(Case("transformer-plain").load(), OnnxSettings())
        name, weight = max(model.weights.items(), key=lambda item: item[1].tensor.size)
        model.weights[name] = weight._replace(tensor=Tensor.of(name, weight.tensor.array() * factor))
        return model.save(tmp_path / "net.onnx", "net.onnx", limit=100_000).name

    assert data_name(1) == data_name(1) != data_name(2)


@pytest.mark.parametrize(
    ("name", "precision", "input_format", "value", "moves_left"),
    [("se-canonical-input", "fp32", 5, 2, 1), ("classical-no-format", "fp16", 1, 1, 0)],
)
def test_wrap(name, precision, input_format, value, moves_left, tmp_path):
    path = netconv.wrap(net_path(name), tmp_path, precision=precision).path
    net = message_of(path)
    enums, wrapper = net.format.network_format, net.onnx_model
    assert (net.magic, enums.network, enums.policy) == (0x1C0, 5, 1)
    assert (enums.input, enums.output, enums.value, enums.moves_left) == (
        input_format,
        value,
        value,
        moves_left,
    )
    assert (wrapper.HasField("output_wdl"), wrapper.HasField("output_value")) == (value == 2, value == 1)
    assert wrapper.data_type == {"fp32": 1, "fp16": 10}[precision]
    assert_lc0_interface_matches(Case(name), predict(wrapper.model, Case(name).planes), precision)

    assert call_json("info", path)["input_format"] == input_format
    extraction = call("onnx", path, "-o", tmp_path / "out.onnx")
    assert "the lc0 interface" in extraction.stdout and not extraction.stderr
    assert (tmp_path / "out.onnx").read_bytes() == wrapper.model
    assert "options do not apply" in call("onnx", path, "--opset", 13).stderr


@pytest.mark.parametrize(("precision", "version"), [("fp32", "0.28"), ("int8", "0.28"), ("fp16", "0.31")])
@pytest.mark.sample("fp*")
def test_a_wrapped_net_says_which_engine_it_needs(precision, version, tmp_path):
    result = call("wrap", net_path("se-enum-2"), f"--precision={precision}", "-o", tmp_path / "net")
    assert f"Needs Lc0 {version} or newer" in result.stdout
    needed = message_of(tmp_path / "net").min_version
    assert f"{needed.major}.{needed.minor}" == version


@needs_reference
def test_a_net_that_the_engine_wrapped(tmp_path):
    path, case = REFERENCE / "foreign" / "transformer-plain.onnx2leela.pb.gz", Case("transformer-plain")
    assert "net that wraps ONNX" in call("info", path).stdout
    assert_lc0_interface_matches(case, predict(netconv.to_onnx(path, tmp_path).path, case.planes), "fp32")


def test_no_rescaled_epsilon_vanishes_in_fp16(tmp_path):
    model = onnx.load(netconv.to_onnx(OVERFLOWING, tmp_path, precision="fp16").path)
    epsilons = [x.f for node in model.graph.node for x in node.attribute if x.name == "epsilon"]
    assert np.float16(min(epsilons)) == np.finfo(np.float16).smallest_subnormal
