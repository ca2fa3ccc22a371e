"""Saved packages, as the runner reads them from disk."""

import hashlib
import importlib.util
import os

import coremltools as ct
import numpy as np
import pytest

import netconv
from helpers import (
    FEW_NETS,
    MULTIHEAD,
    PLAIN,
    SE,
    Case,
    amplify,
    assert_refused,
    call,
    call_json,
    cases,
    edited,
    foreign_package,
    needs_reference,
    net_path,
    run,
)
from netconv.formats.coreml.check import check_package
from netconv.formats.coreml.load import simulate
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.simulator import Simulator
from netconv.games.builtin import measuring_positions
from netconv.model.half import round_to_fp16, widen
from random_nets import Shape, write_random_net


def predict(path, planes):
    """One call of the package, on exactly this batch."""
    return Simulator(Package(path))([planes])[0]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("case", cases())
@pytest.mark.sample(
    *(f"{name}-fp16" for name in FEW_NETS), "*-soft-*fp16", "se-conv-policy-fp32", "maia-1100-fp16"
)
def test_matches_lc0(case, precision, tmp_path):
    path = netconv.to_coreml(case.load(), tmp_path / "net.mlpackage", precision=precision, verify=False).path
    case.assert_matches(simulate(Simulator(Package(path))).run(case.planes), precision)
    case.assert_contract_matches(predict(path, case.planes[:1]), precision)
    if precision == "fp16" and not case.policy_head:
        assert check_package(path).findings == []


@needs_reference
@pytest.mark.parametrize("name", ["maia-1100.net_to_coreml", "transformer-large-activations.onnx2coreml"])
def test_runner_reproduces_lc0_from_other_converters(name, tmp_path):
    case = Case(name.split(".")[0])
    case.assert_matches(
        simulate(Simulator(Package(foreign_package(name, tmp_path)))).run(case.planes), "fp16"
    )


def test_runner_rounds_exactly_like_fp16():
    random = np.random.default_rng(0)
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    small = np.sort(every_half[np.abs(every_half) < 32000])
    ties = (small[1:] + small[:-1]) / 2
    spread = (random.standard_normal(10**5) * 2.0 ** random.uniform(-30, 12, 10**5)).astype(np.float32)
    with np.errstate(all="ignore"):
        for x in (small, ties, np.nextafter(ties, np.float32(9e9)), spread, every_half * 1.001):
            np.testing.assert_array_equal(round_to_fp16(x), x.astype(np.float16).astype(np.float32))


def test_widening_is_exact():
    every_half = np.tile(np.arange(2**16, dtype=np.uint16).view(np.float16), 2)
    for x in (every_half, every_half[np.isfinite(every_half)]):
        np.testing.assert_array_equal(widen(x), x.astype(np.float32))


def test_contract_and_metadata(tmp_path):
    path = netconv.to_coreml(netconv.load(MULTIHEAD, value_head="q"), tmp_path / "net.mlpackage")
    spec = ct.models.MLModel(os.fspath(path), skip_model_load=True).get_spec()
    features = [*spec.description.input, *spec.description.output]
    assert [(x.name, list(x.type.multiArrayType.shape)) for x in features] == [
        ("input_planes", [1, 112, 8, 8]),
        ("output_policy", [1, 1858]),
        ("output_value", [1, 3]),
        ("output_moves_left", [1, 1]),
    ]
    assert {x.type.multiArrayType.dataType for x in features} == {features[0].type.multiArrayType.FLOAT32}
    assert spec.specificationVersion == ct.target.iOS15
    assert (
        spec.description.metadata.shortDescription == "Chess net converted from transformer-multihead.pb.gz"
    )
    metadata = call_json("info", path.path)["metadata"]
    assert {key: value for key, value in metadata.items() if value is not None} == {
        "source": "transformer-multihead.pb.gz",
        "source_sha256": hashlib.sha256(MULTIHEAD.read_bytes()).hexdigest(),
        "input_format": "1",
        "policy_head": "vanilla",
        "value_head": "q",
        "value": "wdl_logits",
        "precision": "fp16",
        "version": netconv.__version__,
    }
    assert {"rescaled", "compression", "mean_kl", "mean_value_error", "same_top_move"} < set(metadata)


def test_coremltools_accepts_every_operation_of_the_saved_program(tmp_path):
    path = netconv.to_coreml(MULTIHEAD, tmp_path / "net.mlpackage").path
    model = ct.models.MLModel(str(path), skip_model_load=True)
    load = importlib.import_module("coremltools.converters.mil.frontend.milproto.load").load
    program = load(model.get_spec(), model.get_spec().specificationVersion, model.weights_dir)
    assert [x.shape for x in program.functions["main"].outputs] == [(1, 1858), (1, 3), (1, 1)]


def test_shaped_for_the_neural_engine(tmp_path):
    operations = Package(netconv.to_coreml(MULTIHEAD, tmp_path / "net.mlpackage").path).operations
    by_name = {op.name: op for op in operations}
    assert by_name["encoder0_ffn_hidden"].kind == "conv"
    assert by_name["encoder0_ffn_hidden"].outputs[0].shape == (1, 48, 1, 64)
    assert [op.kind for op in operations].count("gather") == 1
    assert {op.kind for op in operations[list(by_name).index("policy_moves") + 1 :]} == {"reshape", "cast"}
    assert {op.kind for op in operations if op.outputs[0].dtype != "FLOAT16"} == {"cast"}


@needs_reference
def test_maia_is_small(tmp_path):
    assert netconv.to_coreml(net_path("maia-1100"), tmp_path).size < 2.5e6


@pytest.mark.parametrize("name", ["se-policy-encoder", "transformer-multihead", "classical-enum-1"])
@pytest.mark.parametrize("batches", [[4], [3, 1, 8]])
@pytest.mark.sample("*-transformer-multihead", "batches1-se-*")
def test_each_row_of_a_batch_gets_its_own_result(name, batches, tmp_path):
    case = Case(name)
    path = netconv.to_coreml(case.load(), tmp_path / "batched.mlpackage", batch=batches).path
    assert list(Package(path).batches) == batches
    assert check_package(path).passed
    case.assert_matches(simulate(Simulator(Package(path))).run_at_every_size(case.planes), "fp16")
    single = netconv.to_coreml(case.load(), tmp_path / "single.mlpackage", verify=False).path
    for size in batches:
        together = predict(path, case.planes[:size])
        case.assert_contract_matches(together, "fp16")
        for row in range(size):
            for key, alone in predict(single, case.planes[row : row + 1]).items():
                # The order of a sum depends on the matrix's size, and may tip a rounding.
                np.testing.assert_allclose(together[key][row], alone[0], atol=0.01, rtol=1e-3)


@pytest.mark.parametrize(("target", "version"), [("macos12", 6), ("iOS16", 7), ("macos14", 8), ("ios18", 9)])
def test_targets(target, version, tmp_path):
    assert call("coreml", MULTIHEAD, "-o", tmp_path / "net.mlpackage", "--target", target).exit_code == 0
    assert Package(tmp_path / "net.mlpackage").spec.specificationVersion == version


def test_an_option_raises_the_target_unless_one_was_named(tmp_path):
    (fens := tmp_path / "fens").write_text("startpos")
    result = call("coreml", SE, "-o", tmp_path, "--compress", "int8", "--positions", fens)
    assert "Target raised to iOS 16" in result.stdout
    assert_refused(call("coreml", SE, "-o", tmp_path, "--compress=int8", "--target=ios15"), "ios16", code=2)
    assert_refused(call("coreml", SE, "-o", tmp_path, "--target=ios14"), "choose from ios15", code=2)


@pytest.mark.parametrize("option", ["--batch=0", "--batch=1,1", "--batch=x", "--target=linux", "--opset=17"])
def test_wrong_calls(option, tmp_path):
    assert call("coreml", SE, "-o", tmp_path, option).exit_code == 2


FEW = measuring_positions(32)


@pytest.fixture(scope="module")
def wide_net(tmp_path_factory):
    shape = Shape(blocks=1, filters=36, se=4, policy="convolution", policy_width=8, value_channels=1)
    return write_random_net(tmp_path_factory.mktemp("wide") / "net.pb.gz", shape)


@pytest.mark.parametrize("target", ["ios16", "ios18"])
@pytest.mark.parametrize("kind", ["int8", "palette8", "palette6", "palette4"])
@pytest.mark.sample("int8-ios16", "palette6-ios18")
def test_compression(kind, target, wide_net, tmp_path):
    plain = netconv.to_coreml(wide_net, tmp_path / "plain.mlpackage", positions=FEW)
    small = netconv.to_coreml(
        wide_net, tmp_path / "small.mlpackage", compress=kind, target=target, batch=[1, 2], positions=FEW
    )
    assert small.size < plain.size
    assert small.verification.passed and small.verification.compression == kind
    assert plain.verification.kl.mean < small.verification.kl.mean < 0.01
    assert check_package(small.path).passed
    package = Package(small.path)
    kinds = {
        op.name: package.constants[op.inputs("weight")[0]].kind
        for op in package.operations
        if op.kind == "conv"
    }
    assert kinds["input_conv"] == kinds["block0_se_squeeze"] == "const"
    assert kinds["block0_conv1"].startswith("constexpr_")


def test_weights_beyond_fp16_are_refused(tmp_path):
    net = edited(SE, tmp_path / "net", lambda n: amplify(n.weights.ip2_val_w, 1e7))
    assert_refused(call("coreml", net, "--no-verify", "--no-rescale"), "ip2_val_w", "fp32")


def test_a_damaged_package_is_named(tmp_path):
    path = netconv.to_coreml(PLAIN, tmp_path).path
    os.truncate(path / "Data/com.apple.CoreML/weights/weight.bin", 1000)
    for arguments in (["check"], ["eval"], ["verify", PLAIN]):
        assert_refused(call(*arguments, path), path, "cut short")
    (path / "Manifest.json").write_text("{")
    assert_refused(call("info", path), path, "damaged")


def test_without_the_native_library_only_coreml_fails(tmp_path):
    # coremltools as it installs on Windows and on Linux for Arm: the same files, less the compiled ones.
    real, bare = (
        importlib.util.find_spec("coremltools").submodule_search_locations[0],
        tmp_path / "coremltools",
    )
    bare.mkdir()
    for entry in os.scandir(real):
        if not entry.name.startswith("lib"):
            (bare / entry.name).symlink_to(entry.path)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert_refused(run("coreml", PLAIN, "-o", tmp_path, env=environment), "no native library")
    assert run("onnx", PLAIN, "-o", tmp_path, env=environment).returncode == 0
    assert run("verify", PLAIN, netconv.to_coreml(PLAIN, tmp_path).path, env=environment).returncode == 0
