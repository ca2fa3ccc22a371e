"""Every difference between Keras 3 and the Keras 2 of the trainers' stack."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from netconv.errors import NetconvError
from netconv.model.tensor import Array
from netconv.support import frameworks


def _keras_ops() -> Any:
    """Returns None in Keras 2, where TensorFlow's own functions take Keras tensors."""
    return getattr(frameworks.load("keras"), "ops", None)


def matmul(x: Any, y: Any) -> Any:
    return (_keras_ops() or frameworks.load("tensorflow")).matmul(x, y)


def take_columns(x: Any, indices: Array) -> Any:
    if ops := _keras_ops():
        return ops.take(x, indices, axis=1)
    return frameworks.load("tensorflow").gather(x, indices.tolist(), axis=1)


def is_keras_tensor(value: object) -> bool:
    return hasattr(value, "_keras_history")


def call_of(tensor: Any) -> tuple[Any, dict[str, Any]]:
    """Finds the layer that made a functional model's tensor, and the arguments of that call, by name.

    Keras has no public way to ask this.
    """
    layer, call_index, _ = tensor._keras_history
    call = layer._inbound_nodes[call_index]
    if _keras_ops():
        values, keywords = call.arguments.args, call.arguments.kwargs
    else:
        values, keywords = call.call_args, call.call_kwargs
    # Loading a model may turn a positional argument into a keyword.
    names = [*inspect.signature(getattr(layer, "function", layer.call)).parameters]
    names += [f"argument {index}" for index in range(len(names), len(values))]
    return layer, dict(zip(names, values, strict=False)) | keywords


def is_bare_operation(layer: Any) -> bool:
    """Whether it is a product, a slice or the like, which Keras names by counting."""
    if _keras_ops():
        return not isinstance(layer, frameworks.load("keras").layers.Layer)
    return type(layer).__name__ in ("TFOpLambda", "SlicingOpLambda")


@contextmanager
def runnable_in_fp16() -> Iterator[None]:
    """TensorFlow 2.15 fuses layer norm into a CPU kernel that has no fp16, and then fails."""
    optimizer = frameworks.load("tensorflow").config.optimizer
    needs_guard = _keras_ops() is None and optimizer.get_experimental_options().get("remapping", True)
    if needs_guard:
        optimizer.set_experimental_options({"remapping": False})
    try:
        yield
    finally:
        if needs_guard:
            optimizer.set_experimental_options({"remapping": True})


def require_tensorflow_backend() -> None:
    backend = frameworks.load("keras").backend.backend()
    if backend != "tensorflow":
        raise NetconvError(f"this needs Keras on TensorFlow, not on {backend}; set KERAS_BACKEND=tensorflow")
