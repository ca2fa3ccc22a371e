"""One function of fixed shape for each batch size."""

import coremltools as ct
import pytest

import netconv
from helpers import SE
from netconv.formats.coreml.check import check_package
from netconv.formats.coreml.package import Package, spec_path

pytestmark = pytest.mark.skipif(not hasattr(ct.target, "iOS18"), reason="needs coremltools 8")


@pytest.mark.repeat
def test_each_size_is_a_proved_function_on_one_copy_of_the_weights(tmp_path):
    fixed, again, listed = (tmp_path / f"{name}.mlpackage" for name in ("fixed", "again", "listed"))
    options = {"batch": [1, 3], "compress": "int8", "verify": False}
    netconv.to_coreml(SE, fixed, fixed_batches=True, **options)
    netconv.to_coreml(SE, again, fixed_batches=True, **options)
    netconv.to_coreml(SE, listed, target="ios18", **options)
    assert spec_path(fixed).read_bytes() == spec_path(again).read_bytes()
    [weights], [one_copy] = fixed.rglob("weight.bin"), listed.rglob("weight.bin")
    assert weights.read_bytes() == one_copy.read_bytes()

    package = Package(fixed)
    assert package.functions == {1: "main", 3: "batch_3"}
    assert not any(None in x.shape for op in package.at(3).operations for x in op.outputs)
    assert not check_package(fixed).findings
    assert netconv.verify(SE, fixed).passed

    # coremltools infers every shape anew as it reads the functions.
    merged = ct.utils.MultiFunctionDescriptor(str(fixed))
    merged.default_function_name = "main"
    ct.utils.save_multifunction(merged, str(tmp_path / "merged.mlpackage"))

    function = package.spec.mlProgram.functions["batch_3"]
    operations = function.block_specializations[function.opset].operations
    next(op for op in operations if op.type == "add").type = "sub"
    spec_path(fixed).write_bytes(package.spec.SerializeToString())
    assert not netconv.verify(SE, fixed).passed
