"""Writes an `.aimodel`, with one function for each batch size."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any

import coreai.authoring as ai
import numpy as np
from coreai.runtime import AIModelAssetMetadata

from netconv.formats.coreai.format import METADATA_FILE
from netconv.formats.coreai.norms import NormFunctions
from netconv.formats.coreai.ops import CoreAIOps
from netconv.formats.coreai.weights import Weights
from netconv.formats.options import function_names
from netconv.model.contract import CONTRACT, PLANES_SHAPE, POLICY_SIZE, Metadata, Outputs
from netconv.model.forward import forward
from netconv.model.net import Net
from netconv.support import progress

Value = Any

_ROOM_FOR_A_FUNCTION = _PIECE = 2**21  # bytes


def write_model(net: Net, path: Path, batches: tuple[int, ...], metadata: Metadata) -> None:
    dtype = np.float16 if metadata.precision == "fp16" else np.float32
    weights = Weights(dtype)
    # Otherwise the library would store the name and the line of the user's own script.
    with ai.Context()._mlir_context, ai.DebugInfo.file("netconv", 0).activate():
        module = ai.Module.create()
    with module, progress.counting("converting", net.file.parameters):
        norms = NormFunctions(dtype)
        for batch, name in function_names(batches).items():
            _add_function(CoreAIOps(batch, weights, norms), net, name)

    progress.report("writing")
    stored = AIModelAssetMetadata()
    stored.model_description = metadata.description
    stored.license = net.file.license or metadata.origin_license
    for key, value in metadata.entries().items():
        stored.set_custom(key, value)
    _require_room(path.parent, weights.bytes + len(batches) * _ROOM_FOR_A_FUNCTION)
    ai.AIProgram(module).save_asset(path, stored)
    entries = json.loads((path / METADATA_FILE).read_bytes())
    del entries["creationDate"]  # Without it, the same net gives the same bytes.
    (path / METADATA_FILE).write_text(json.dumps(entries, indent=2, sort_keys=True) + "\n")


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


def _require_room(folder: Path, size: int) -> None:
    """If one of its writes fails, the library ends the whole process without a word. So try them first."""
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.writelines([bytes(_PIECE)] * -(-size // _PIECE))
        trial.flush()
