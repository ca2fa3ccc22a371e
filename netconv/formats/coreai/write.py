"""Writes an `.aimodel`, with one function for each batch size."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import coreai.authoring as ai
import numpy as np
from coreai._compiler.ir import InsertionPoint
from coreai.runtime import AIModelAssetMetadata

from netconv.formats.coreai.format import METADATA_FILE, function_name
from netconv.formats.coreai.norms import declare_norm
from netconv.formats.coreai.ops import CoreAIOps
from netconv.formats.coreai.weights import Weights
from netconv.model.contract import CONTRACT, PLANES_SHAPE, POLICY_SIZE, Metadata, Outputs
from netconv.model.forward import forward
from netconv.model.layers import Norm
from netconv.model.net import Net
from netconv.support import progress

Value = Any

_ROOM_FOR_A_FUNCTION = _PIECE = 2**21  # bytes


def write_model(net: Net, path: Path, batches: tuple[int, ...], metadata: Metadata) -> None:
    dtype = np.float16 if metadata.precision == "fp16" else np.float32
    weights = Weights(dtype, progress.counter("converting", net.file.parameters))
    # Otherwise the library would store the name and the line of the user's own script.
    with ai.Context()._mlir_context, ai.DebugInfo.file("netconv", 0).activate():
        module = ai.Module.create()
    with module:
        norms = _NormFunctions(InsertionPoint.current, dtype)
        for batch in batches:
            _add_function(CoreAIOps(batch, weights, norms), net, function_name(batch, batches))

    progress.report("writing")
    stored = AIModelAssetMetadata()
    stored.model_description = metadata.description
    stored.license = net.file.license or metadata.origin_license
    for key, value in metadata.entries().items():
        stored.set_custom(key, value)
    _require_room(path.parent, weights.bytes + len(batches) * _ROOM_FOR_A_FUNCTION)
    ai.AIProgram(module).save_asset(path, stored)
    _remove_date(path / METADATA_FILE)


def _add_function(ops: CoreAIOps, net: Net, name: str) -> None:
    def tensor(name: str, *shape: int) -> Any:
        return Annotated[ai.Value, ai.TensorSpec((ops.batch, *shape), np.float32, name=name)]

    # The parameter's name becomes the input's.
    def body(input_planes: Value) -> tuple[Value, ...]:
        outputs = forward(ops, net, ai.cast(input_planes, ops.weights.dtype))
        return tuple(ai.cast(ops.reshape(x, -1), np.float32) for x in outputs if x is not None)

    widths = Outputs(POLICY_SIZE, net.value.output.outputs, 1 if net.moves_left else None)
    results = tuple(tensor(*output) for output in CONTRACT.name_outputs(widths, net.has_wdl).items())
    body.__annotations__ = {
        CONTRACT.planes: tensor(CONTRACT.planes, *PLANES_SHAPE),
        "return": tuple.__class_getitem__(results),
    }
    ai.graph(body, provided_name=name)


class _NormFunctions:
    """Declares one function of the module for each kind, shape and epsilon."""

    def __init__(self, module_level: Any, dtype: Any) -> None:
        self.module_level, self.dtype = module_level, dtype
        self.known: dict[object, Callable[..., list[Value]]] = {}

    def __call__(self, layer: Norm, shape: tuple[int, ...]) -> Callable[..., list[Value]]:
        if (key := (layer.beta is None, shape, layer.epsilon)) not in self.known:
            with self.module_level:
                self.known[key] = declare_norm(layer, shape, self.dtype, f"norm_{len(self.known)}")
        return self.known[key]


def _require_room(folder: Path, size: int) -> None:
    """If one of its writes fails, the library ends the whole process without a word. So try them first."""
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.writelines([bytes(_PIECE)] * -(-size // _PIECE))
        trial.flush()


def _remove_date(path: Path) -> None:
    """So that the same net gives the same bytes."""
    entries = json.loads(path.read_bytes())
    del entries["creationDate"]
    path.write_text(json.dumps(entries, indent=2, sort_keys=True) + "\n")
