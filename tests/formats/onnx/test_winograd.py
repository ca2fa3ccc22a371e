"""`--winograd`, and its use where netconv itself runs a tower."""

import numpy as np
import onnx
import pytest

import netconv
from helpers import FEW_NETS, PLAIN, SE, assert_refused, call, call_json, cases, names_in
from netconv.formats.onnx import load, winograd
from netconv.games.positions import builtin_positions
from onnx_helpers import assert_lc0_interface_matches, assert_well_formed, predict


def operators(model):
    return {node.op_type for node in onnx.load(model).graph.node}


@pytest.mark.parametrize("case", cases(every_head=False))
@pytest.mark.sample(*FEW_NETS)
def test_matches_lc0(case, tmp_path):
    net, path = case.load(), tmp_path / "net.onnx"
    if not net.tower:
        pytest.skip("a transformer has no convolutions")
    for opset, interface in ((13, "netconv"), (17, "lc0"), (21, "netconv")):
        netconv.to_onnx(net, path, winograd=True, opset=opset, interface=interface, verify=False)
        assert_well_formed(path, opset)
        assert "Conv" not in operators(path)
        for batch in (1, 3, 8):
            named = predict(path, case.planes[:batch])
            if interface == "lc0":
                assert_lc0_interface_matches(case, named, "fp32")
            else:
                case.assert_contract_matches(named)


@pytest.mark.parametrize(
    "options", [{}, {"batch": 5}, *({"compress": x} for x in ("fp16", "int8", "auto"))], ids=str
)
@pytest.mark.sample("{}", "*batch*")
def test_it_stores_the_same_weights_and_the_runtime_transforms_them_once(options, tmp_path):
    import onnxruntime

    plain = netconv.to_onnx(SE, tmp_path / "plain.onnx", **options)
    done = netconv.to_onnx(SE, tmp_path / "winograd.onnx", winograd=True, **options)
    assert done.verification.passed
    assert done.verification.weights_compared == plain.verification.weights_compared > 30
    assert done.path.stat().st_size <= plain.path.stat().st_size

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    settings.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    onnxruntime.InferenceSession(done.path, settings)
    assert "Einsum" in operators(done.path)
    assert not {"Einsum", "Cast"} & operators(tmp_path / "loaded.onnx")


def test_a_wrong_transform_is_caught_and_nothing_is_written(tmp_path, monkeypatch):
    matrices = winograd._matrices()
    matrices["kernel"] = matrices["kernel"].swapaxes(1, 2)
    monkeypatch.setattr(winograd, "_matrices", lambda: matrices)
    assert_refused(call("onnx", SE, "-o", tmp_path, "--winograd"), "broken")
    assert not names_in(tmp_path)


def test_a_wrapped_net_has_it(tmp_path):
    done = netconv.wrap(SE, tmp_path, winograd=True)
    assert done.verification.passed
    inner = netconv.to_onnx(done.path, tmp_path / "inner.onnx").path
    assert "Conv" not in operators(inner) and "Winograd" in call("info", inner).stdout


@pytest.mark.parametrize("command", ["onnx", "wrap", "web"])
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_other_arithmetic_is_refused(command, precision, tmp_path):
    result = call(command, SE, "-o", tmp_path / "out", "--winograd", "--precision", precision)
    assert_refused(result, "--winograd needs precision fp32", code=2)


def test_the_way_through_keras_is_refused(tmp_path):
    assert_refused(call("onnx", SE, "-o", tmp_path, "--winograd", "--via", "keras"), "leave out --via keras")


def test_a_transformer_stays_as_it_is(tmp_path):
    with pytest.warns(netconv.NetconvWarning, match="changes nothing"):
        asked = netconv.to_onnx(PLAIN, tmp_path / "asked.onnx", winograd=True).path
    assert asked.read_bytes() == netconv.to_onnx(PLAIN, tmp_path / "plain.onnx").path.read_bytes()


@pytest.mark.parametrize(
    ("flags", "has_it"), [((), True), (("--no-winograd",), False), (("--precision=fp16",), False)], ids=str
)
def test_the_web_kit_uses_it_for_a_tower(flags, has_it, tmp_path):
    assert call("web", SE, "-o", tmp_path / "kit", *flags).exit_code == 0
    [model] = (tmp_path / "kit/models").iterdir()
    assert (
        ("Conv" not in operators(model)) == has_it == bool(call_json("info", model)["metadata"]["winograd"])
    )


@pytest.mark.parametrize(
    ("most_weights", "batch", "expected"),
    [(10**9, 1, [False]), (10**9, 16, [False, True]), (10, 16, [False])],
)
def test_a_model_uses_it_for_batches_unless_the_tower_is_big(most_weights, batch, expected, monkeypatch):
    built, build = [], load.build_model
    monkeypatch.setattr(load, "build_model", lambda net, x: built.append(x.winograd) or build(net, x))
    monkeypatch.setattr(winograd, "_MOST_WEIGHTS_UNASKED", most_weights)
    boards, model = builtin_positions(batch), netconv.Model(SE)
    in_numpy = model.run(model.encode(boards)).outputs.value
    for _ in range(2):
        np.testing.assert_allclose(model.predict(boards).wdl, in_numpy, atol=1e-5)
    assert built == expected
