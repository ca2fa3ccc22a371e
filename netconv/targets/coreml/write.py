"""Writes a Core ML package, directly from a net or through coremltools' TensorFlow front end."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netconv import compat, frameworks, progress
from netconv.errors import NetconvError, OptionError, explained
from netconv.model.contract import CONTRACT, PLANES_SHAPE, Metadata
from netconv.model.net import Net
from netconv.targets.coreml.compress import compress
from netconv.targets.coreml.package import Package, spec_path
from netconv.targets.options import Options
from netconv.targets.tensorflow.model import TensorFlowModel

if TYPE_CHECKING:  # the type checker knows the folder, not the name that it is installed under
    from patches import cast_patch
else:
    from netconv.patches import cast_patch

DEFAULT_TARGET, COMPRESSION_TARGET = "ios15", "ios16"
_DATE_KEY = "com.github.apple.coremltools.conversion_date"
_DESCRIPTIONS = {
    CONTRACT.planes: "The engine's 112 planes: plane, rank, file",
    CONTRACT.policy: "1858 move logits, unmasked",
    CONTRACT.value: "Win, draw and loss logits, or one value from -1 to 1",
    CONTRACT.moves_left: "Plies until the game ends",
}


def choose_target(options: Options) -> str:
    """The oldest system that the package will run on."""
    targets = compat.coreml_targets()
    needed = COMPRESSION_TARGET if options.compress else DEFAULT_TARGET
    if options.target is None:
        return needed
    if options.target not in targets:
        version = frameworks.load("coremltools").__version__
        raise OptionError(
            f"target {options.target} is not one that coremltools {version} can write: "
            f"choose from {', '.join(targets)}"
        )
    if targets[options.target] < targets[needed]:
        raise OptionError(f"compression needs ios16 or macos13 at least, but the target is {options.target}")
    return options.target


def write_package(
    source: Net | TensorFlowModel, path: Path, options: Options, metadata: Metadata, license: str
) -> None:
    ct = frameworks.load("coremltools")
    batches = options.batches or (1,)
    shapes = [(batch, *PLANES_SHAPE) for batch in batches]
    shape = ct.EnumeratedShapes(shapes, default=shapes[0]) if len(shapes) > 1 else ct.Shape(shapes[0])
    settings = {
        "inputs": [ct.TensorType(name=CONTRACT.planes, shape=shape, dtype=ct.converters.mil.mil.types.fp32)],
        "convert_to": "mlprogram",
        "minimum_deployment_target": compat.coreml_targets()[choose_target(options)],
        "skip_model_load": True,
        "package_dir": str(path),
    }
    with frameworks.quiet(), cast_patch(), _scratch_beside(path), explained("coremltools failed"):
        if isinstance(source, Net):
            model = _convert_net(source, options.precision, shape.symbolic_shape[0], settings)
        else:
            model = _convert_tensorflow(source, options.precision, batches, settings)
        # What coremltools knows of the model is complete only in memory.
        spec = model.get_spec()
        del model
        _require_whole(path)
        if options.compress:
            progress.report("compressing")
            spec = compress(path, options.compress)
            _require_whole(path)
    _finish(path, spec, metadata, license)


def _convert_net(net: Net, precision: str, batch: Any, settings: dict[str, Any]) -> Any:
    from netconv.backends.mil_ops import build_program

    ct = frameworks.load("coremltools")
    advance = progress.counter("converting", net.file.parameters)
    program = build_program(net, precision, batch, settings["minimum_deployment_target"], advance)
    # coremltools formats the whole program six times, for a debug log that is switched off.
    program.__class__ = type("Program", (type(program),), {"__str__": lambda _: ""})
    progress.report("writing")
    # The program is already as it should be: FLOAT32 here only means "add no casts".
    return ct.convert(
        program, compute_precision=ct.precision.FLOAT32, pass_pipeline=ct.PassPipeline.EMPTY, **settings
    )


def _convert_tensorflow(
    model: TensorFlowModel, precision: str, batches: tuple[int, ...], settings: dict[str, Any]
) -> Any:
    from netconv.targets.tensorflow.graph import export_graph

    ct = frameworks.load("coremltools")
    graph, names = export_graph(model, batches[0] if len(batches) == 1 else None, softmax=False)
    progress.report("converting")
    return ct.convert(
        graph,
        source="tensorflow",
        outputs=[ct.TensorType(name=name, dtype=ct.converters.mil.mil.types.fp32) for name in names],
        compute_precision=ct.precision.FLOAT16 if precision == "fp16" else ct.precision.FLOAT32,
        **settings,
    )


@contextmanager
def _scratch_beside(path: Path) -> Iterator[None]:
    """coremltools writes the weights to a temporary folder first. Put here, it goes with the staging."""
    previous, tempfile.tempdir = tempfile.tempdir, tempfile.mkdtemp(dir=path.parent)
    try:
        yield
    finally:
        tempfile.tempdir = previous


def _require_whole(path: Path) -> None:
    """coremltools does not notice when the last of its writes fail."""
    try:
        Package(path).require_whole_weights()
    except NetconvError as error:
        raise OSError("the package came out incomplete; is the disk full?") from error


def _finish(path: Path, spec: Any, metadata: Metadata, license: str) -> None:
    """Adds the metadata, and takes out the date and the random names, so that the bytes are reproducible."""
    stored = spec.description.metadata
    stored.shortDescription, stored.license = metadata.description, license
    stored.userDefined.update(metadata.entries())
    stored.userDefined.pop(_DATE_KEY, None)
    for feature in (*spec.description.input, *spec.description.output):
        feature.shortDescription = _DESCRIPTIONS[feature.name]
    spec_path(path).write_bytes(spec.SerializeToString(deterministic=True))

    manifest_path = path / "Manifest.json"
    manifest = json.loads(manifest_path.read_bytes())
    items = manifest["itemInfoEntries"]
    names = {old: str(uuid.uuid5(uuid.NAMESPACE_URL, item["path"])) for old, item in items.items()}
    manifest["itemInfoEntries"] = {names[old]: item for old, item in items.items()}
    manifest["rootModelIdentifier"] = names[manifest["rootModelIdentifier"]]
    manifest_path.write_text(json.dumps(manifest, indent=4, sort_keys=True) + "\n")
