"""Models as other people ship them: gzipped, renamed, and with or without a softmax."""

import gzip
import json

import numpy as np
import onnx
import pytest

import netconv
from helpers import SE, Case, assert_refused, call, call_json, edited, load_runnable, net_path

CASE = Case("se-conv-policy")


def onnx_of(folder, net=SE, keep_metadata=True, **options):
    model = onnx.load(netconv.to_onnx(net, folder / "made.onnx", verify=False, **options).path)
    if not keep_metadata:
        del model.metadata_props[:]
    return model


def saved(model, folder, names=None):
    names = names or {}
    for tensor in (*model.graph.input, *model.graph.output):
        tensor.name = names.get(tensor.name, tensor.name)
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def value_warnings(path):
    """Asserts that `eval` gives the net's own chances, and returns what it says about the softmax."""
    result = call("eval", path, "--json")
    assert json.loads(result.stdout)["wdl"] == pytest.approx(call_json("eval", SE)["wdl"], abs=1e-4)
    return [line for line in result.stderr.splitlines() if " gives " in line]


def test_gzipped_onnx(tmp_path):
    path = tmp_path / "model.bin"
    path.write_bytes(gzip.compress(onnx_of(tmp_path).SerializeToString()))
    assert call_json("info", path)["kind"] == "onnx"
    CASE.assert_matches(load_runnable(path).run(CASE.planes))
    path.write_bytes(path.read_bytes()[:-100])
    assert_refused(call("info", path), path, "truncated")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("interface", ["lc0", "netconv"])
def test_custom_names_are_told_apart_by_shape(tmp_path, interface):
    model = onnx_of(tmp_path, keep_metadata=False, interface=interface)
    tensors = (*model.graph.input, *model.graph.output)
    path = saved(model, tmp_path, {x.name: f"tensor{index}" for index, x in enumerate(tensors)})
    CASE.assert_matches(load_runnable(path).run(CASE.planes))
    assert call_json("info", path)["interface"] == "custom"


def test_moves_left_alone_is_renamed(tmp_path):
    path = saved(onnx_of(tmp_path, interface="lc0"), tmp_path, {"/output/mlh": "plies"})
    CASE.assert_matches(load_runnable(path).run(CASE.planes))


def test_a_one_number_value_beside_moves_left_needs_a_known_name(tmp_path):
    case = Case("classical-no-format")
    model = onnx_of(tmp_path, net_path(case.name), interface="lc0")
    path = saved(model, tmp_path, {"/output/value": "first"})
    case.assert_matches(load_runnable(path).run(case.planes))
    model.graph.node.append(onnx.helper.make_node("Abs", ["first"], ["second"]))
    model.graph.output.append(onnx.helper.make_tensor_value_info("second", 1, ["batch", 1]))
    assert_refused(call("eval", saved(model, tmp_path)), "first and second", "cannot tell")
    outputs = load_runnable(saved(model, tmp_path, {"second": "/output/mlh"})).run(case.planes)
    np.testing.assert_array_equal(outputs.moves_left, np.abs(outputs.value))


@pytest.mark.parametrize(("recorded", "warnings"), [("wdl_probabilities", 0), ("wdl_logits", 1), (None, 1)])
def test_a_softmaxed_value_under_the_contracts_name(tmp_path, recorded, warnings):
    model = onnx_of(tmp_path, keep_metadata=False, interface="lc0")
    if recorded:
        model.metadata_props.add(key="netconv.value", value=recorded)
    names = ("input_planes", "output_policy", "output_value", "output_moves_left")
    tensors = [x.name for x in (*model.graph.input, *model.graph.output)]
    path = saved(model, tmp_path, dict(zip(tensors, names, strict=True)))
    assert len(value_warnings(path)) == warnings
    assert call("verify", SE, path).stderr.count("remove its softmax") == warnings


@pytest.mark.parametrize("keep_metadata", [True, False])
def test_wrapped_logits(tmp_path, keep_metadata):
    def wrap_the_default_model(net):
        wrapper = net.onnx_model
        wrapper.model = onnx_of(tmp_path, keep_metadata=keep_metadata).SerializeToString()
        wrapper.input_planes, wrapper.output_policy = b"input_planes", b"output_policy"
        wrapper.output_wdl, wrapper.output_mlh = b"output_value", b"output_moves_left"

    path = tmp_path / "wrapped.pb.gz"
    assert call("wrap", SE, "--no-verify", "-o", path).exit_code == 0
    [warning] = value_warnings(edited(path, path, wrap_the_default_model))
    assert str(path) in warning and "gives logits" in warning and "netconv wrap" in warning
