"""Loads Core ML packages, and writes them from a net or through coremltools' TensorFlow front end."""

import json
import uuid
from pathlib import Path
from typing import Any

from netconv.errors import NetconvError, explained
from netconv.formats.coreml.compress import compress, require_compressible
from netconv.formats.coreml.format import COREML
from netconv.formats.coreml.functions import fix_batches
from netconv.formats.coreml.load import load_package
from netconv.formats.coreml.options import CoreMLOptions, TrainerOptions
from netconv.formats.coreml.package import Package, spec_path
from netconv.formats.coreml.rules import FIRST_FAULTY_GPU_BATCH
from netconv.formats.coreml.systems import CoreMLSettings, choose_target, require_writer, targets
from netconv.formats.plan import Job, Plan, Written
from netconv.formats.source import Source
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


def load(path: Path) -> Source:
    return Source(COREML.name, COREML.title, path, lambda: load_package(path))


def settings(plan: Plan[None], source: Source, options: CoreMLOptions) -> CoreMLSettings:
    require_writer()
    # A single batch size has a fixed shape anyway.
    own = CoreMLSettings(options.target, options.fixed_batches and len(plan.batches) > 1)
    if own.target or own.is_multifunction:
        choose_target(own, plan.scheme)
    if plan.route == "tensorflow" and plan.scheme.in_integers:
        raise NetconvError(f"can compute in int8 only if it is read back into a net: {source.why_no_net()}")
    if plan.route == "tensorflow":
        require_compressible(plan.scheme)
    if isinstance(options, TrainerOptions) and options.trainer_model and source.net:
        from netconv.formats.coreml.trainer import warn_of_disagreements  # few calls need its YAML

        warn_of_disagreements(options.trainer_model, source.net)
    return own


def write(job: Job[CoreMLSettings]) -> Written:
    ct, path, plan = frameworks.load("coremltools"), job.path, job.plan
    through = as_tensorflow(job) if plan.route == "tensorflow" else None
    left_to_compress = plan.scheme.storage if through else None
    # The metadata names the quantization that was really applied, which may be none.
    scheme = Scheme.of(job.metadata.precision, left_to_compress or job.metadata.compression)
    target, notes = choose_target(plan.settings, scheme)
    batches = plan.batches or (1,)
    shapes = [(batch, *PLANES_SHAPE) for batch in batches]
    shape = ct.EnumeratedShapes(shapes, default=shapes[0]) if len(shapes) > 1 else ct.Shape(shapes[0])
    arguments = {
        "inputs": [ct.TensorType(name=CONTRACT.planes, shape=shape, dtype=ct.converters.mil.mil.types.fp32)],
        "convert_to": "mlprogram",
        "minimum_deployment_target": targets()[target],
        "skip_model_load": True,
        "package_dir": str(path),
    }
    with frameworks.quiet(), cast_patch(), temporary_files_in(path.parent), explained("coremltools failed"):
        if through:
            model = _convert_tensorflow(through, plan.floats, batches, arguments)
        else:
            model = _convert_net(job.require_net(), plan.floats, batches, arguments)
        # What coremltools knows of the model is complete only in memory.
        spec = model.get_spec()
        del model
        _require_whole(path)
        if left_to_compress:
            progress.report("compressing")
            spec = compress(path, left_to_compress)
            _require_whole(path)
    if plan.settings.is_multifunction:
        fix_batches(spec, Package(path))
    _finish(path, spec, job.metadata, job.source.license)
    return Written(notes)


def _convert_net(net: Net, precision: str, batches: tuple[int, ...], arguments: dict[str, Any]) -> Any:
    from netconv.formats.coreml.ops import build_program

    ct = frameworks.load("coremltools")
    batch, opset = arguments["inputs"][0].shape.symbolic_shape[0], arguments["minimum_deployment_target"]
    with progress.counting("converting", net.file.parameters):
        program = build_program(net, precision, batch, opset, max(batches) >= FIRST_FAULTY_GPU_BATCH)
    progress.report("writing")
    # The program is already as it should be: FLOAT32 here only means "add no casts".
    return ct.convert(
        without_overhead(program),
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        **arguments,
    )


def _convert_tensorflow(
    model: TensorFlowModel, precision: str, batches: tuple[int, ...], arguments: dict[str, Any]
) -> Any:
    from netconv.formats.tensorflow.graph import export_graph

    ct = frameworks.load("coremltools")
    batch = batches[0] if len(batches) == 1 else None
    graph, names = export_graph(model, batch, False, splits_logits=max(batches) >= FIRST_FAULTY_GPU_BATCH)
    progress.report("converting")
    return ct.convert(
        graph,
        source="tensorflow",
        outputs=[ct.TensorType(name=name, dtype=ct.converters.mil.mil.types.fp32) for name in names],
        compute_precision=ct.precision.FLOAT16 if precision == "fp16" else ct.precision.FLOAT32,
        **arguments,
    )


def _require_whole(path: Path) -> None:
    """coremltools does not notice when the last of its writes fail."""
    try:
        Package(path)  # Opening it checks that every weight is whole.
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
