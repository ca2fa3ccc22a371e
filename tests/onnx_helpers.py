"""Runs and checks ONNX models without netconv."""

import numpy as np
import onnx
import onnxruntime


def start_session(model):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # the tests run in parallel
    return onnxruntime.InferenceSession(model if isinstance(model, bytes) else str(model), settings)


def predict(model, planes):
    session = start_session(model)
    [given] = session.get_inputs()
    results = session.run(None, {given.name: planes.astype(np.float16 if "16" in given.type else np.float32)})
    return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}


def assert_lc0_interface_matches(case, named, precision):
    assert {x.dtype for x in named.values()} == {np.dtype(np.float16 if precision == "fp16" else np.float32)}
    expected = case.expected[f"value_{case.value_head}" if case.value_head else "value"]
    value = named["/output/wdl" if expected[0].size == 3 else "/output/value"]
    case.assert_matches((named["/output/policy"], value, named.get("/output/mlh")), precision)


def assert_well_formed(path, opset):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert [(x.domain, x.version) for x in model.opset_import] == [("", opset)]
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)
    assert not {"Softplus", "Mish", "Selu"} & {node.op_type for node in model.graph.node}
    for end in (*model.graph.input, *model.graph.output):
        assert end.type.tensor_type.shape.dim[0].dim_param == "batch"
