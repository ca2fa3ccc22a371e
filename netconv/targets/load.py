"""Opens any net or model on disk to be run."""

from pathlib import Path

from netconv.errors import NetconvError, about
from netconv.lc0.reader import read_net_or_wrapped
from netconv.lc0.wrapped import WrappedNet
from netconv.targets.coreml.load import load_package
from netconv.targets.detect import model_kind, refuse_part_of_a_model
from netconv.targets.onnx.load import load_onnx, load_wrapped
from netconv.targets.runnable import Runnable, runnable_net
from netconv.targets.tensorflow.model import load_tensorflow


def load_runnable(path: Path, policy_head: str | None = None, value_head: str | None = None) -> Runnable:
    with about(path):
        refuse_part_of_a_model(path)
        kind = model_kind(path)
        if kind == "coreml":
            return load_package(path)
        if kind == "onnx":
            return load_onnx(path)
        if kind:
            return load_tensorflow(path).runnable()
        if path.is_dir():
            raise NetconvError("a folder that is neither a Core ML package nor a SavedModel")
        net = read_net_or_wrapped(path, policy_head, value_head)
        return load_wrapped(net) if isinstance(net, WrappedNet) else runnable_net(net)
