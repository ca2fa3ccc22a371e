"""`coreml --precision int8`"""

from collections import defaultdict
from itertools import islice

import coremltools as ct
import numpy as np
import pytest
from coremltools.optimize.coreml import _post_training_quantization as apple

import netconv
from helpers import REFERENCE, SE, assert_refused, call, call_json, needs_reference, net_path
from netconv.formats.coreml.package import Package
from netconv.model.layers import Conv
from netconv.model.walk import layers_of
from netconv.support import progress

FEW = ["startpos", "startpos moves e2e4", "8/8/8/4k3/8/8/4P3/4K3 w - - 0 1"]


def converted(net, folder, **options):
    return netconv.to_coreml(
        net, folder, precision="int8", max_kl=1, max_value_error=1, positions=FEW, **options
    )


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return converted(SE, tmp_path_factory.mktemp("int8"))


def integer_layers(conversion):
    return next(part.layers for part in conversion.quantization.storage if part.kind == "integer")


def patterns(path, layers):
    """For each of the layers, the operations from its `quantize` to its result's `dequantize`."""
    package = Package(path)
    makers, readers = {op.name: op for op in package.operations}, defaultdict(list)
    for op in package.operations:
        for name in op.inputs():
            readers[name].append(op)

    def described(op):
        scalars = {
            key: np.shape(package.value_of(op, key)) for key in ("scale", "zero_point") if key in op.arguments
        }
        return op.kind, op.outputs[0].dtype, sorted(op.arguments), scalars

    found = []
    for op in map(makers.get, layers):
        if (before := makers[op.inputs("x")[0]]).kind == "dequantize":
            chain = [makers[before.inputs("input")[0]], before, op]
            while len(chain) == 3 or chain[-1].kind != "dequantize":
                chain.append(readers[chain[-1].name][0])
            found.append(list(map(described, chain)))
    return found, sum(op.kind == "quantize" for op in package.operations)


def test_the_pattern_is_that_of_coremltools(package, tmp_path, monkeypatch):
    plain = ct.models.MLModel(str(netconv.to_coreml(SE, tmp_path, target="ios17").path), skip_model_load=True)
    # Only a Mac could measure the ranges, and the pattern does not depend on them.
    operations = Package(tmp_path / f"{SE.name}.mlpackage").operations
    ranges = {x.name: {"rmin": -1.0, "rmax": 3.0} for op in operations for x in op.outputs}
    monkeypatch.setattr(apple, "_get_activation_calibration_stats", lambda *_: ranges)
    config = ct.optimize.coreml.OpLinearQuantizerConfig(mode="linear", dtype="uint8")
    layers = ct.optimize.coreml.OptimizationConfig(
        op_name_configs=dict.fromkeys(integer_layers(package), config)
    )
    ct.optimize.coreml.linear_quantize_activations(plain, layers, []).save(str(tmp_path / "apple.mlpackage"))
    ours = patterns(package.path, integer_layers(package))
    assert len(ours[0]) == len(integer_layers(package)) > 8
    assert ours == patterns(tmp_path / "apple.mlpackage", integer_layers(package))


def test_every_command_understands_it(package):
    assert "iOS 17" in package.notes[-1] and Package(package.path).spec.specificationVersion == 8
    facts = call_json("info", package.path)
    assert (facts["precision"], facts["compression"]) == ("int8", None)
    assert call_json("check", package.path)["findings"] == []
    report = netconv.verify(SE, package, FEW)
    assert report.passed and report.precision == "int8" and report.weights_compared > 30


@pytest.mark.parametrize(
    "name", ["transformer-smolgen", "transformer-overflows-fp16", "transformer-multihead"]
)
@pytest.mark.sample("*smolgen")
def test_a_transformer_shows_its_progress_and_is_proved(name, tmp_path):
    stages = defaultdict(set)
    with progress.listening(lambda stage, fraction: stages[stage].add(fraction)):
        done = converted(net_path(name), tmp_path, batch=[1, 2])
    assert done.verification.verdict == "pass" and bool(done.rescaled) == ("overflows" in name)
    assert all(len(stages[stage]) > 10 for stage in ("calibrating", "running the source", "measuring"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--target ios16", "needs ios17"), ("--compress int8", "leave out"), ("--via keras", "direct way")],
)
def test_what_does_not_go_with_it(flags, cause, tmp_path):
    assert_refused(call("coreml", SE, "-o", tmp_path, "--precision=int8", *flags.split()), cause, code=2)


@needs_reference
@pytest.mark.repeat
@pytest.mark.parametrize("name", ["maia-1100", "meangirl-8"])
def test_half_of_the_convolutions_keep_the_budget_on_peoples_games(name, tmp_path):
    net = netconv.load(net_path(name))
    done = netconv.to_coreml(net, tmp_path, precision="int8")
    convolutions = {layer.name for layer in layers_of(net) if isinstance(layer, Conv)}
    assert 2 * len(convolutions.intersection(integer_layers(done))) >= len(convolutions)
    for file in sorted((REFERENCE / "human").iterdir()):
        boards = [board for board, _ in islice(netconv.read_positions(file), 0, 7000, 7)]
        report = netconv.verify(net, done, boards, max_kl=0.005, max_value_error=0.01)
        print(name, file.name, report.kl.mean, report.value_error.mean)
        assert report.passed
