"""Tells which operations the simulator may run on many batches at once, which is several times faster."""

from collections.abc import Mapping

import numpy as np

from netconv.model.tensor import Array

_ELEMENTWISE = {"add", "cast", "elu", "exp", "identity", "mul", "real_div", "relu", "rsqrt", "sigmoid"}
_ELEMENTWISE |= {"erf", "gelu", "silu", "softplus", "sqrt", "square", "sub", "tanh"}
_AXES_PARAMETER = {"layer_norm": "axes", "reduce_mean": "axes", "reduce_sum": "axes", "softmax": "axis"}


def treats_rows_alike(kind: str, computed: Mapping[str, Array], constants: Mapping[str, Array]) -> bool:
    """Whether each row of the first axis gets its own result. The arguments are those of one batch."""
    rank, *other_ranks = {x.ndim for x in computed.values()}
    if rank < 2 or other_ranks or len({len(x) for x in computed.values()}) > 1:
        return False
    if kind in _ELEMENTWISE or (kind == "matmul" and rank > 2):
        return all(np.ndim(x) < rank or (np.ndim(x) == rank and len(x) == 1) for x in constants.values())
    if kind in ("quantize", "dequantize"):
        return "axis" not in constants
    if set(computed) != {"x"}:
        return False
    if kind in _AXES_PARAMETER:
        return bool(np.all(constants.get(_AXES_PARAMETER[kind], 0) % rank != 0))
    return kind in ("conv", "linear") or (kind == "transpose" and constants["perm"][0] == 0)
