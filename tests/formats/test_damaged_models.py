"""Every command names the cause when a model is damaged or of a kind that netconv does not read."""

import os
import shutil
import zipfile

import onnx
import pytest

import netconv
from helpers import SE, assert_refused, call, edited
from netconv.formats.coreml.package import Package, spec_path

WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"
SPEC = "Data/com.apple.CoreML/model.mlmodel"
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"
FILE_FAULTS = {
    "missing": lambda file: file.unlink(),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "empty": lambda file: file.write_bytes(b""),
    "LFS pointer": lambda file: file.write_text(LFS),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Gives the model that a command makes of a small net."""
    folder = tmp_path_factory.mktemp("made")

    def make(command):
        path = folder / command
        if not path.exists():
            assert call(command, SE, "--no-verify", "-o", path).exit_code == 0
        return path

    return make


@pytest.fixture
def package(made, tmp_path):
    return shutil.copytree(made("coreml"), tmp_path / "model.mlpackage")


def assert_all_refuse(path, *words, check=False):
    for command in [["info"], ["eval"], ["verify", SE]] + [["check"]] * check:
        assert_refused(call(*command, path), path, *words)


@pytest.mark.parametrize("fault", FILE_FAULTS)
@pytest.mark.parametrize("part", [WEIGHTS, SPEC])
def test_a_packages_files(package, part, fault):
    FILE_FAULTS[fault](package / part)
    assert_all_refuse(package, (package / part).name, fault, check=True)


def test_parts_of_a_package(package):
    assert_all_refuse(package / SPEC, "bare .mlmodel", check=True)
    (package / "Manifest.json").unlink()
    assert_all_refuse(package, "Manifest.json is missing", check=True)


@pytest.mark.parametrize(
    "cause", ["nothing gives", "gives the output", "size of 0", "size of 1000000000", "multifunction"]
)
def test_a_packages_program(package, cause):
    spec = Package(package).spec
    main = spec.mlProgram.functions["main"]
    block = main.block_specializations[main.opset]
    if cause == "nothing gives":
        del block.operations[0]
    elif cause == "gives the output":
        del block.operations[-1]
    elif cause == "multifunction":
        spec.mlProgram.functions["second"].CopyFrom(main)
    else:
        spec.description.input[0].type.multiArrayType.shape[0] = int(cause.split()[-1])
    spec_path(package).write_bytes(spec.SerializeToString())
    assert_all_refuse(package, cause, check=True)


@pytest.mark.parametrize("fault", FILE_FAULTS)
def test_external_onnx_weights(made, tmp_path, fault):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load(made("onnx")), path, save_as_external_data=True, location="weights.data")
    FILE_FAULTS[fault](tmp_path / "weights.data")
    assert_all_refuse(path, "weights.data", fault)


@pytest.mark.parametrize("cause", ["nothing gives", "size of 0", "size of 1000000000", "cut short"])
def test_onnx_bare_and_wrapped(made, tmp_path, cause):
    model = onnx.load(netconv.to_onnx(SE, tmp_path, interface="lc0", verify=False).path)
    if cause == "nothing gives":
        del model.graph.node[0]
    elif cause.startswith("size"):
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = int(cause.split()[-1])
    data = model.SerializeToString()[: 5000 if cause == "cut short" else None]
    (tmp_path / "model.onnx").write_bytes(data)
    assert_all_refuse(tmp_path / "model.onnx", cause)
    wrapped = tmp_path / "wrapped.pb.gz"
    edited(made("wrap"), wrapped, lambda net: setattr(net.onnx_model, "model", data))
    assert_all_refuse(wrapped, cause)


@pytest.fixture(scope="module")
def tensorflow_models(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("tensorflow"), netconv.to_keras(SE)
    model.save(folder / "model.keras")
    model.export(str(folder / "saved"))
    return folder


@pytest.mark.parametrize("fault", FILE_FAULTS)
@pytest.mark.parametrize("part", ["saved_model.pb", "variables/variables.data-00000-of-00001"])
def test_a_saved_models_files(tensorflow_models, tmp_path, part, fault):
    path = shutil.copytree(tensorflow_models / "saved", tmp_path / "saved")
    FILE_FAULTS[fault](path / part)
    assert_refused(call("info", path), path, part.split("/")[0], fault)


@pytest.mark.parametrize("fault", ["missing", "cut short", "LFS pointer"])
def test_keras_weights(tensorflow_models, tmp_path, fault):
    with zipfile.ZipFile(tensorflow_models / "model.keras") as archive:
        archive.extractall(tmp_path / "parts")
    FILE_FAULTS[fault](tmp_path / "parts" / "model.weights.h5")
    path = shutil.make_archive(tmp_path / "model", "zip", tmp_path / "parts")
    assert_all_refuse(path, "model.weights.h5", fault)
