"""Saved packages give Lc0's numbers in coremltools too, so netconv's simulator is not their only judge."""

import ast
from pathlib import Path

import coremltools as ct
import numpy as np
import pytest
from coremltools.converters.mil import Builder as mb

import coremltools_judge
import netconv
from coremltools_judge import Judge
from helpers import FEW_NETS, Case, cases

SPECIFICATION = "Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"


def convert(case, folder, **options):
    return netconv.to_coreml(case.load(), folder / "net.mlpackage", verify=False, **options).path


def assert_matches_lc0(judge, case, precision, batch=1, calls=1):
    results = [judge.run(planes) for planes in np.split(case.planes[: batch * calls], calls)]
    outputs = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    case.assert_contract_matches(outputs, precision)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("case", cases())
@pytest.mark.sample(*(f"{name}-fp16" for name in FEW_NETS))
def test_matches_lc0(case, precision, tmp_path):
    # Folding costs about the same for any batch, so one call of many positions is the cheap way to see many.
    batch = len(case.planes)
    judge = Judge(convert(case, tmp_path, precision=precision, batch=batch))
    assert_matches_lc0(judge, case, precision, batch)


@pytest.mark.parametrize("name", ["se-conv-policy", "transformer-multihead"])
def test_the_default_package(name, tmp_path):
    assert_matches_lc0(Judge(convert(Case(name), tmp_path)), Case(name), "fp16", calls=2)


def test_each_enumerated_batch(tmp_path):
    case, batches = Case("transformer-smolgen"), [3, 1, 8]
    judge = Judge(convert(case, tmp_path, batch=batches))
    for batch in batches:
        assert_matches_lc0(judge, case, "fp16", batch)


@pytest.mark.parametrize(
    ("compress", "target", "kind"),
    [
        ("int8", "ios16", "constexpr_affine_dequantize"),
        ("int8", "ios18", "constexpr_affine_dequantize"),
        ("palette8", "ios16", "constexpr_lut_to_dense"),
        ("palette8", "ios18", "constexpr_lut_to_dense"),
    ],
)
@pytest.mark.sample("palette8-ios18-*")
def test_compressed(compress, target, kind, tmp_path):
    case = Case("se-conv-policy")
    judge = Judge(convert(case, tmp_path, compress=compress, target=target, batch=4))
    assert kind in judge.kinds
    assert_matches_lc0(judge, case, "fp16", batch=4)


def edit_first(kind, path, edit):
    """Changes the first operation of this kind in the saved program."""
    spec = ct.utils.load_spec(str(path))
    [block] = spec.mlProgram.functions["main"].block_specializations.values()
    edit(next(op for op in block.operations if op.type == kind))
    (path / SPECIFICATION).write_bytes(spec.SerializeToString())


def swap_query_and_key(path):
    def swap(op):
        x, y = (op.inputs[name].arguments[0] for name in "xy")
        x.name, y.name = y.name, x.name

    edit_first("matmul", path, swap)


def amplify_first_layer(path):
    layer = next(op for op in Judge(path).function.operations if op.op_type == "conv")
    weight, stored = layer.weight.val, (path / WEIGHTS).read_bytes()
    (path / WEIGHTS).write_bytes(stored.replace(weight.tobytes(), (weight * 1.1).tobytes()))


@pytest.mark.parametrize("plant", [swap_query_and_key, amplify_first_layer])
def test_a_planted_fault_is_caught(plant, tmp_path):
    case = Case("transformer-plain")
    path = convert(case, tmp_path, batch=4)
    assert_matches_lc0(Judge(path), case, "fp16", batch=4)
    plant(path)
    with pytest.raises(AssertionError, match=r"^policy"):
        assert_matches_lc0(Judge(path), case, "fp16", batch=4)


def test_a_wrongly_declared_shape_is_caught(tmp_path):
    def widen(op):
        op.outputs[0].type.tensorType.dimensions[1].constant.size += 1

    path = convert(Case("classical-enum-1"), tmp_path)
    edit_first("conv", path, widen)
    with pytest.raises(AssertionError, match="Mismatch between var types"):
        Judge(path)


def judge_of(step, shape, folder):
    program = mb.program([mb.TensorSpec(shape)], opset_version=ct.target.iOS16)(step)
    ct.convert(
        program,
        minimum_deployment_target=ct.target.iOS16,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    ).save(str(folder / "a.mlpackage"))
    return Judge(folder / "a.mlpackage")


def test_the_judge_is_not_tied_to_netconvs_operations(tmp_path):
    random = np.random.default_rng(0)
    data, matrix = random.random((1, 2, 3, 4), np.float32), random.random((6, 5), np.float32)
    gains = np.float32([2, 3]).reshape(2, 1, 1, 1)

    def step(x):
        x = mb.pad(x=mb.conv(x=x, weight=gains, groups=2), pad=[0, 2], constant_val=1.0)
        x = mb.reduce_sum(x=mb.matmul(x=x, y=matrix), axes=[-1])
        return mb.split(x=mb.rsqrt(x=x), num_splits=2, axis=1)

    padded = np.concatenate([data * gains.reshape(2, 1, 1), np.ones((1, 2, 3, 2))], axis=-1)
    halves = judge_of(step, data.shape, tmp_path).run(data).values()
    np.testing.assert_allclose(
        np.concatenate([*halves], axis=1), (padded @ matrix).sum(-1) ** -0.5, rtol=1e-5
    )


def test_an_operation_that_cannot_be_folded_is_named(tmp_path):
    judge = judge_of(
        lambda x: mb.max_pool(x=x, kernel_sizes=[2, 2], pad_type="valid"), (1, 1, 4, 4), tmp_path
    )
    with pytest.raises(NotImplementedError, match="max_pool"):
        judge.run(np.ones((1, 1, 4, 4)))


def test_the_judge_imports_nothing_of_netconv():
    nodes = list(ast.walk(ast.parse(Path(coremltools_judge.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} == {"coremltools", "numpy"}
