"""The metadata that a conversion stores in its model."""

from dataclasses import replace

from netconv.errors import NetconvError
from netconv.formats.options import Options
from netconv.formats.source import Source, settle_input_format
from netconv.lc0.reader import file_sha256
from netconv.model.contract import CONTRACT, Metadata, storable, value_meaning
from netconv.version import VERSION


def metadata_for(source: Source, options: Options) -> Metadata:
    model, path = source.tensorflow, source.path
    if model is None:
        metadata = Metadata.of(source.require_net(), options.precision, options.softmaxed)
        settle_input_format(metadata, options.input_format, source.name)
        return metadata

    if options.policy_head or options.value_head:
        raise NetconvError(
            "a TensorFlow model has one head of each kind; choose heads when converting the net"
        )
    if model.is_softmaxed and options.softmaxed:
        raise NetconvError(
            f"{CONTRACT.value} is already softmaxed, and the lc0 interface would apply softmax twice; "
            "remove its softmax"
        )
    # A model that netconv wrote names its net as the source. Saving it again in Keras drops that name.
    metadata = model.metadata
    if not metadata.source:
        name = storable(path.resolve().name) if path else model.owner.name
        digest = file_sha256(path) if path and path.is_file() else ""
        metadata = replace(metadata, source=name, source_sha256=digest)
    return replace(
        metadata,
        input_format=str(settle_input_format(metadata, options.input_format, path or metadata.source)),
        value=value_meaning(model.has_wdl, options.softmaxed or model.is_softmaxed),
        precision=options.precision,
        version=VERSION,
    )
