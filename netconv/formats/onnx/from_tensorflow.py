"""Makes an ONNX model from a TensorFlow one, through tf2onnx."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import onnx
from onnx import numpy_helper

from netconv.errors import explained
from netconv.formats.onnx.adapters import PlanesAdapter
from netconv.formats.onnx.build import OnnxSettings
from netconv.formats.onnx.graph import Weight
from netconv.formats.onnx.ports import BATCH
from netconv.formats.onnx.write import OnnxModel
from netconv.formats.tensorflow.graph import export_graph
from netconv.formats.tensorflow.model import TensorFlowModel
from netconv.model.contract import CONTRACT
from netconv.model.scheme import Arithmetic
from netconv.model.tensor import Tensor
from netconv.support import frameworks, progress

_NEWEST_OPSET_OF_TF2ONNX = 18


def convert_tensorflow(source: TensorFlowModel, settings: OnnxSettings) -> OnnxModel:
    tf2onnx = frameworks.load("tf2onnx")
    assert isinstance(settings.adapter, PlanesAdapter)
    interface = settings.adapter.names
    with frameworks.quiet(), explained("tf2onnx failed"), _collecting_often():
        graph, names = export_graph(source, settings.batch, softmax=interface.softmaxed)
        own = CONTRACT.find_outputs({name: f"{name}:0" for name in names})
        renames = {old: new for new, old in interface.name_outputs(own, source.has_wdl).items()}
        progress.report("converting")
        model, _ = tf2onnx.convert.from_graph_def(
            graph,
            name="lc0",
            input_names=[f"{CONTRACT.planes}:0"],
            output_names=list(renames),
            opset=min(settings.opset, _NEWEST_OPSET_OF_TF2ONNX),
            tensors_to_rename=renames | {f"{CONTRACT.planes}:0": interface.planes},
        )
        del graph
        _tidy(model, settings)
        if settings.opset > _NEWEST_OPSET_OF_TF2ONNX:
            model = onnx.version_converter.convert_version(model, settings.opset)
        if settings.floats is Arithmetic.FP16:
            model = _to_half(model, keep_float_ends=interface is CONTRACT)
        onnx.checker.check_model(model, full_check=True)  # tf2onnx can log an error and still return a model

    weights = {}
    for initializer in model.graph.initializer:
        values = numpy_helper.to_array(initializer)
        weights[initializer.name] = Weight(Tensor.of(initializer.name, values), values.dtype)
    del model.graph.initializer[:]
    return OnnxModel(model, weights)


@contextmanager
def _collecting_often() -> Iterator[None]:
    """tf2onnx copies the graph with its weights for each optimizer, and only a full collection frees a copy.

    Python makes those rare in a process that holds as many objects as TensorFlow's.
    """
    thresholds, was_frozen = gc.get_threshold(), gc.get_freeze_count() > 0
    gc.freeze()
    gc.collect()  # resets the count of old objects, so that full collections come sooner
    gc.set_threshold(2000, 3, 3)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if not was_frozen:
            gc.unfreeze()


def _tidy(model: onnx.ModelProto, settings: OnnxSettings) -> None:
    ends = {end.name: end for end in (*model.graph.input, *model.graph.output)}
    for end in ends.values():
        axis = end.type.tensor_type.shape.dim[0]
        if settings.batch:
            axis.dim_value = settings.batch
        else:
            axis.dim_param = BATCH
    for node in model.graph.node:
        if node.output[0] in ends:
            node.name = node.output[0]


def _to_half(model: onnx.ModelProto, keep_float_ends: bool) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel as Sorter

    half: onnx.ModelProto = convert_float_to_float16(
        model, keep_io_types=keep_float_ends, node_block_list=_variance_nodes(model.graph)
    )
    Sorter.graph_topological_sort(half.graph)  # the casts that it adds come last
    return half


def _variance_nodes(graph: onnx.GraphProto) -> list[str]:
    """The part of each layer norm that must stay float32: from squaring to the root's reciprocal."""
    producers = {output: node for node in graph.node for output in node.output}
    names = []
    for node in graph.node:
        chain = [node]
        while node.op_type == "Reciprocal" and chain[-1].op_type != "Mul" and chain[-1].input[0] in producers:
            chain.append(producers[chain[-1].input[0]])
        if chain[1:] and chain[1].op_type == "Sqrt":
            names += [link.name for link in chain]
    return names
