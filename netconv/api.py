"""The public functions. docs/python.md describes them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from netconv.conversion import Conversion, convert
from netconv.destinations import PathLike
from netconv.errors import OptionError, about
from netconv.lc0.reader import read_net
from netconv.model.net import Net
from netconv.model.rescale import rescale as rescale_net
from netconv.sources import Source
from netconv.targets.options import DEFAULT_OPSET, Options
from netconv.targets.runnable import runnable_net
from netconv.targets.tensorflow.model import build_keras
from netconv.verification.overflow import warn_of_unscalable
from netconv.verification.thresholds import Budget

if TYPE_CHECKING:
    import chess

    from netconv.verification.evaluation import Evaluation
    from netconv.verification.report import Report


def load(path: PathLike, policy_head: str | None = None, value_head: str | None = None) -> Net:
    """Reads and checks any Lc0 net. The default heads are `vanilla` and `winner`."""
    return read_net(Path(path), policy_head, value_head)


def to_coreml(
    net: Source,
    output: PathLike | None = None,
    *,
    precision: str = "fp16",
    batch: int | Sequence[int] = 1,
    compress: str | None = None,
    target: str | None = None,
    via: str = "direct",
    input_format: int | None = None,
    verify: bool = True,
    rescale: bool = True,
) -> Conversion:
    """Writes a Core ML package from a net, a Keras model, or the path of either or of a SavedModel."""
    options = Options(
        "coreml",
        precision,
        _batch_sizes(batch),
        compress=compress,
        target=target,
        via=via,
        input_format=input_format,
        verify=verify,
        rescale=rescale,
    )
    return convert(net, output, options)


def to_onnx(
    net: Source,
    output: PathLike | None = None,
    *,
    precision: str = "fp32",
    batch: int | None = None,
    opset: int = DEFAULT_OPSET,
    interface: str = "netconv",
    via: str = "direct",
    input_format: int | None = None,
    verify: bool = True,
    rescale: bool = True,
) -> Conversion:
    """Writes an ONNX model from the same sources as `to_coreml`. Without `batch`, any batch will do."""
    options = Options(
        "onnx",
        precision,
        () if batch is None else _batch_sizes(batch),
        opset=opset,
        interface=interface,
        via=via,
        input_format=input_format,
        verify=verify,
        rescale=rescale,
    )
    return convert(net, output, options)


def wrap(
    net: Source,
    output: PathLike | None = None,
    *,
    precision: str = "fp32",
    input_format: int | None = None,
    verify: bool = True,
    rescale: bool = True,
) -> Conversion:
    """Writes a `.pb.gz` with an ONNX model inside, for the engine's ONNX back ends."""
    options = Options("wrapped", precision, input_format=input_format, verify=verify, rescale=rescale)
    return convert(net, output, options)


def to_savedmodel(
    net: Net | PathLike,
    output: PathLike | None = None,
    *,
    precision: str = "fp32",
    verify: bool = True,
    rescale: bool = True,
) -> Conversion:
    """Writes a TensorFlow SavedModel with a `serving_default` signature."""
    return convert(net, output, Options("savedmodel", precision, verify=verify, rescale=rescale))


def to_keras(net: Net | PathLike, *, precision: str = "fp32", rescale: bool = True) -> Any:
    """Returns the net as a functional `keras.Model` whose weights all train."""
    options = Options("keras", precision, rescale=rescale)
    net = net if isinstance(net, Net) else load(net)
    with about(net.file.path):
        if options.needs_rescaling:
            from netconv.verification.reference import Original, Reference

            original = Original(runnable_net(net), net.input_format, net, net.file.parameters)
            scaled = rescale_net(net, Reference.measure(original, with_probes=False).peaks)
            warn_of_unscalable(scaled.at_risk, net.file.path)
            net = scaled.net
        return build_keras(net, precision)


@overload
def evaluate(
    model: Source, positions: "chess.Board | str", *, input_format: int | None = ...
) -> "Evaluation": ...
@overload
def evaluate(
    model: Source,
    positions: "Iterable[chess.Board | str] | os.PathLike[str]",
    *,
    input_format: int | None = ...,
) -> "Iterator[Evaluation]": ...
def evaluate(model: Source, positions: Any, *, input_format: int | None = None) -> Any:
    """Evaluates a board or a FEN with a net or any model. Several, or a file's `Path`, give an iterator."""
    from netconv import playing

    results = (result for _, result in playing.evaluate(model, playing.as_boards(positions), input_format))
    return next(results) if playing.is_one_position(positions) else results


def verify(
    net: Source,
    model: Source,
    positions: "Iterable[chess.Board | str] | PathLike | None" = None,
    *,
    max_kl: float | None = None,
    max_value_error: float | None = None,
) -> "Report":
    """Compares a model with its net, on the built-in positions, on a file's, or on the given ones.

    With `max_kl` or `max_value_error`, that budget alone decides.
    """
    from netconv import playing

    boards = (
        None
        if positions is None
        else playing.as_boards(Path(positions) if isinstance(positions, str) else positions)
    )
    return playing.verify(net, model, boards, Budget.of(max_kl, max_value_error))


def _batch_sizes(batch: int | Sequence[int]) -> tuple[int, ...]:
    if not (sizes := tuple(np.ravel(batch).tolist())):
        raise OptionError("batch names no size")
    return sizes
