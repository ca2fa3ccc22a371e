"""Plants one fault at a time in a saved model. Run as a script, it tries them all and prints the counts.

Usage: python tests/mutations.py NET...
"""

import random
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import netconv
from helpers import load_runnable
from netconv.encoding.encoding import ENCODINGS
from netconv.formats.coreml.package import Package, spec_path
from netconv.model.walk import layers_of, tensors_of
from netconv.verification.reference import Original, Reference
from netconv.verification.verdict import quick_check

MODELS = {
    "ONNX fp32": lambda net, folder: netconv.to_onnx(net, folder).path,
    "ONNX fp16": lambda net, folder: netconv.to_onnx(net, folder, precision="fp16").path,
    "Core ML fp16": lambda net, folder: netconv.to_coreml(net, folder).path,
}
PARAMETERS = {"weight": "weight", "gamma": "gamma", "multiply": "y", "table": "indices"}


def reference_of(net):
    """What a conversion of this net checks its model against."""
    return Reference.measure(Original.of(net))


def closest_pairs(policy, count):
    """The moves that are hardest to tell apart."""
    columns = policy.T.astype(float)
    squares = np.square(columns).sum(1)
    distances = squares[:, None] + squares - 2 * columns @ columns.T + np.tril(np.full((1858, 1858), np.inf))
    return [divmod(int(x), 1858) for x in np.argpartition(distances, count, axis=None)[:count]]


def faults(net, reference, pairs):
    """By kind, each fault as the layer, the tensor's role and a function that changes the tensor."""
    chance = random.Random(0)
    swaps = closest_pairs(reference.outputs.policy, pairs) + [
        chance.sample(range(1858), 2) for _ in range(pairs)
    ]
    return {
        "swapped moves": [("policy_moves", "table", swap(*pair)) for pair in swaps],
        "ignored plane": [
            (net.first_layer.name, "weight", ignore(x)) for x in ENCODINGS[net.input_format].used_planes
        ],
        "layer times 1.1": [(x.name, next(iter(tensors_of(x))), lambda w: w * 1.1) for x in layers_of(net)],
    }


def swap(first, second):
    def change(table):
        table[[first, second]] = table[[second, first]]
        return table

    return change


def ignore(plane):
    def change(weight):
        weight[:, plane] = 0
        return weight

    return change


@contextmanager
def planted(path, layer, role, change):
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    before = {file: file.read_bytes() for file in files}
    (_change_onnx if path.is_file() else _change_package)(path, layer, role, change)
    try:
        yield
    finally:
        for file, data in before.items():
            file.unlink()  # a model that is still open keeps the old file
            file.write_bytes(data)


def _change_onnx(path, layer, role, change):
    model = onnx.load(path)
    [tensor] = [x for x in model.graph.initializer if x.name == f"{layer}_{role}"]
    values = numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(change(values.copy()).astype(values.dtype), tensor.name))
    onnx.save(model, path)


def _change_package(path, layer, role, change):
    package = Package(path)
    operations = {op.name: op for op in package.operations}
    reader = operations.get(f"{layer}_product") or operations.get(layer)
    [value] = package.constants[reader.inputs(PARAMETERS[role])[0] if reader else layer].arguments["val"]
    values = package.decode(value)
    changed = change(values.copy()).astype(values.dtype)
    if value.HasField("blobFileValue"):
        file = spec_path(path).parent / "weights/weight.bin"
        data = file.read_bytes()
        start = data.index(values.tobytes(), value.blobFileValue.offset)
        file.write_bytes(data[:start] + changed.tobytes() + data[start + changed.nbytes :])
        return
    tensor = value.immediateValue.tensor
    if tensor.HasField("bytes"):
        tensor.bytes.values = changed.tobytes()
    else:
        getattr(tensor, tensor.WhichOneof("value")).values[:] = changed.ravel().tolist()
    spec_path(path).write_bytes(package.spec.SerializeToString())


def is_flagged(reference, path, by_outputs_alone=False):
    """Whether a conversion's quick check withholds its pass."""
    model = load_runnable(path)
    report = quick_check(reference, replace(model, find_weights=None) if by_outputs_alone else model)
    return not report or not report.passed


def main(*paths):
    print("| Net | Model | Fault | Planted | `verify` | Conversion | Outputs alone |\n" + "|---" * 7 + "|")
    for net in map(netconv.load, paths):
        reference = reference_of(net)
        for label, convert in MODELS.items():
            with tempfile.TemporaryDirectory() as folder:
                path = convert(net, Path(folder))
                for kind, each in faults(net, reference, pairs=20).items():
                    found = Counter()
                    for fault in each:
                        with planted(path, *fault):
                            found["verify"] += not netconv.verify(net, path).passed
                            found["conversion"] += is_flagged(reference, path)
                            found["outputs"] += is_flagged(reference, path, by_outputs_alone=True)
                    print("", net.file.path.name, label, kind, len(each), *found.values(), "", sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
