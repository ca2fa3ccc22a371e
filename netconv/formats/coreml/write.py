"""Writes a Core ML package, directly from a net or through coremltools' TensorFlow front end."""

import json
import uuid
from pathlib import Path
from typing import Any

from netconv.errors import NetconvError, explained, warn
from netconv.formats.coreml.compress import compress
from netconv.formats.coreml.functions import fix_batches
from netconv.formats.coreml.package import Package, spec_path
from netconv.formats.coreml.rules import BIASED_ATTENTION, BIASED_ATTENTION_ADVICE, biased_attention
from netconv.formats.coreml.systems import CoreMLSettings, choose_target, targets
from netconv.formats.plan import Job, Written
from netconv.formats.tensorflow.model import TensorFlowModel
from netconv.formats.tensorflow.source import as_tensorflow
from netconv.model.contract import CONTRACT, PLANES_SHAPE, Metadata
from netconv.model.net import Net
from netconv.model.scheme import Scheme
from netconv.support import frameworks, progress
from netconv.support.patches import cast_patch, temporary_files_in, without_overhead

_DATE_KEY = "com.github.apple.coremltools.conversion_date"
_DESCRIPTIONS = {
    CONTRACT.planes: "The engine's 112 planes: plane, rank, file",
    CONTRACT.policy: "1858 move logits, unmasked",
    CONTRACT.value: "Win, draw and loss logits, or one value from -1 to 1",
    CONTRACT.moves_left: "Plies until the game ends",
}


def write_package(job: Job[CoreMLSettings]) -> Written:
    ct, path, plan = frameworks.load("coremltools"), job.path, job.plan
    through = as_tensorflow(job) if plan.route == "tensorflow" else None
    left_to_compress = plan.scheme.storage if through else None
    # The metadata tells what came of the planned quantization, which may be nothing.
    scheme = Scheme.of(job.metadata.precision, left_to_compress or job.metadata.compression)
    target, notes = choose_target(plan.settings, scheme)
    batches = plan.batches or (1,)
    shapes = [(batch, *PLANES_SHAPE) for batch in batches]
    shape = ct.EnumeratedShapes(shapes, default=shapes[0]) if len(shapes) > 1 else ct.Shape(shapes[0])
    settings = {
        "inputs": [ct.TensorType(name=CONTRACT.planes, shape=shape, dtype=ct.converters.mil.mil.types.fp32)],
        "convert_to": "mlprogram",
        "minimum_deployment_target": targets()[target],
        "skip_model_load": True,
        "package_dir": str(path),
    }
    with frameworks.quiet(), cast_patch(), temporary_files_in(path.parent), explained("coremltools failed"):
        if through:
            model = _convert_tensorflow(through, plan.floats, batches, settings)
        else:
            model = _convert_net(job.require_net(), plan.floats, shape.symbolic_shape[0], settings)
        # What coremltools knows of the model is complete only in memory.
        spec = model.get_spec()
        del model
        _require_whole(path)
        if left_to_compress:
            progress.report("compressing")
            spec = compress(path, left_to_compress)
            _require_whole(path)
    package = Package(path)
    if plan.settings.is_multifunction:
        fix_batches(spec, package)
    if any(biased_attention(package)):
        warn(f"{BIASED_ATTENTION}; {BIASED_ATTENTION_ADVICE}")
    _finish(path, spec, job.metadata, job.source.license)
    return Written(notes)


def _convert_net(net: Net, precision: str, batch: Any, settings: dict[str, Any]) -> Any:
    from netconv.formats.coreml.ops import build_program

    ct = frameworks.load("coremltools")
    advance = progress.counter("converting", net.file.parameters)
    program = build_program(net, precision, batch, settings["minimum_deployment_target"], advance)
    progress.report("writing")
    # The program is already as it should be: FLOAT32 here only means "add no casts".
    return ct.convert(
        without_overhead(program),
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        **settings,
    )


def _convert_tensorflow(
    model: TensorFlowModel, precision: str, batches: tuple[int, ...], settings: dict[str, Any]
) -> Any:
    from netconv.formats.tensorflow.graph import export_graph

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


def _require_whole(path: Path) -> None:
    """coremltools does not notice when the last of its writes fail."""
    try:
        Package(path).require_whole_weights()
    except NetconvError as error:
        raise OSError("the package came out incomplete; is the disk full?") from error


def _finish(path: Path, spec: Any, metadata: Metadata, license: str) -> None:
    """Adds the metadata, and takes out the date and the random names, so that the bytes are reproducible."""
    stored = spec.description.metadata
    stored.shortDescription, stored.license = metadata.description, license or metadata.origin_license
    stored.userDefined.update(metadata.entries())
    stored.userDefined.pop(_DATE_KEY, None)
    for described in (spec.description, *getattr(spec.description, "functions", ())):
        for feature in (*described.input, *described.output):
            feature.shortDescription = _DESCRIPTIONS[feature.name]
    spec_path(path).write_bytes(spec.SerializeToString(deterministic=True))

    manifest_path = path / "Manifest.json"
    manifest = json.loads(manifest_path.read_bytes())
    items = manifest["itemInfoEntries"]
    names = {old: str(uuid.uuid5(uuid.NAMESPACE_URL, item["path"])) for old, item in items.items()}
    manifest["itemInfoEntries"] = {names[old]: item for old, item in items.items()}
    manifest["rootModelIdentifier"] = names[manifest["rootModelIdentifier"]]
    manifest_path.write_text(json.dumps(manifest, indent=4, sort_keys=True) + "\n")
