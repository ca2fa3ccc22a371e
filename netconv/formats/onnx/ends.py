"""Tells a loaded ONNX model's interface by its inputs, and connects netconv's arrays to both of its ends."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netconv.encoding.batch import Batch
from netconv.errors import NetconvError, explained
from netconv.formats.damage import require_planes
from netconv.formats.onnx import maia3
from netconv.formats.onnx.fen import feed
from netconv.formats.onnx.names import find_interface
from netconv.model.contract import CONTRACT, FEN, LC0, MAIA3_SIMPLIFIED, Interface, Outputs
from netconv.model.tensor import Array
from netconv.runtime.runnable import Compute

_DTYPES = {"tensor(float16)": np.float16, "tensor(uint8)": np.uint8, "tensor(int64)": np.int64}


class Ends(NamedTuple):
    interface: Interface
    compute: Compute
    batches: tuple[int, ...]
    softmaxed: bool | None  # This is None unless the names of the tensors tell.
    is_half: bool = False
    play: Callable[[Batch], Outputs[Array]] | None = None


def find_ends(session: Any, wrapped: Interface | None) -> Ends:
    """A net that wraps a model names its tensors."""
    inputs = {x.name: x for x in session.get_inputs()}
    widths = {x.name: _width(x) for x in session.get_outputs()}
    dtypes = {name: _DTYPES.get(x.type, np.float32) for name, x in inputs.items()}

    def run(given: Mapping[str, Array]) -> dict[str, Array]:
        typed = {name: np.asarray(given[name], dtype) for name, dtype in dtypes.items()}
        with explained("ONNX Runtime cannot run the model"):
            return dict(zip(widths, session.run(list(widths), typed), strict=True))

    if not wrapped and feed.has_fen_inputs(inputs):
        FEN.require([FEN.planes], widths)
        return Ends(FEN, _refuse_planes, (1,), FEN.softmaxed, play=partial(feed.play, run))

    if not wrapped and maia3.has_maia3_inputs(inputs):
        interface, has_known_names, require_shape = MAIA3_SIMPLIFIED, True, maia3.require_tokens
        interface.require([interface.planes], widths)

        def run_planes(planes: Array) -> Mapping[str, Array]:
            results = run(maia3.inputs_from(planes))
            return results | maia3.in_usual_order(planes, results)
    else:
        interface, require_shape = wrapped or find_interface(list(inputs), widths), require_planes
        has_known_names = bool(wrapped) or interface.wdl in (CONTRACT.wdl, LC0.wdl)
        interface.require(inputs, widths)

        def run_planes(planes: Array) -> Mapping[str, Array]:
            return run({interface.planes: planes})

    if shape := _shape(inputs[interface.planes]):
        require_shape(interface.planes, shape)
    return Ends(
        interface,
        lambda batches: list(map(run_planes, batches)),
        tuple(size for size in shape[:1] if size),
        interface.softmaxed if has_known_names else None,
        is_half=dtypes[interface.planes] is np.float16,
    )


def _refuse_planes(batches: list[Array]) -> list[Mapping[str, Array]]:
    raise NetconvError("takes FENs and moves, and cannot be run on planes")


def _shape(tensor: Any) -> list[int | None]:
    """Empty if the model declares none. A free size is None."""
    return [size if isinstance(size, int) else None for size in tensor.shape]


def _width(output: Any) -> int | None:
    shape = _shape(output)
    return (math.prod(size or 0 for size in shape[1:]) or None) if shape else None
