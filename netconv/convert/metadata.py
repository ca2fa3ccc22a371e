"""The metadata that a conversion stores in its model."""

from dataclasses import replace

from netconv.convert.result import Quantization
from netconv.errors import NetconvError
from netconv.formats.options import Options
from netconv.formats.source import Source, settle_input_format
from netconv.lc0.reader import file_sha256
from netconv.model.contract import CONTRACT, Metadata, storable, value_meaning
from netconv.model.describe import encoders_of
from netconv.model.layers import Norm
from netconv.model.net import Net
from netconv.model.walk import layers_of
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
    is_softmaxed = not source.net and model.is_softmaxed
    if is_softmaxed and options.softmaxed:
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
    if source.net and not metadata.rescaled:
        metadata = replace(metadata, rescaled=",".join(_rescaled_layers(source.net)))
    return replace(
        metadata,
        input_format=str(settle_input_format(metadata, options.input_format, path or metadata.source)),
        value=value_meaning(model.has_wdl, options.softmaxed or is_softmaxed),
        precision=options.precision,
        version=VERSION,
    )


def with_rescaled(metadata: Metadata, layers: tuple[str, ...]) -> Metadata:
    """Adds to the layers that were rescaled before, when the net became a Keras model."""
    names = dict.fromkeys([*metadata.rescaled.split(","), *layers])
    return replace(metadata, rescaled=",".join(filter(None, names)))


def with_cost(metadata: Metadata, cost: Quantization, compression: str | None) -> Metadata:
    return replace(
        metadata,
        compression=compression or "",
        mean_kl=f"{cost.mean_kl:.3g}",
        mean_value_error=f"{cost.mean_value_error:.3g}",
        top_move_agreement=f"{cost.top_move_agreement:.4g}",
    )


def _rescaled_layers(net: Net) -> list[str]:
    """Those that show it by their factors, for a Keras model that has lost its metadata."""
    body = net.transformer
    sublayers = [body.embedding_feed_forward] if body and body.embedding_feed_forward else []
    sublayers += [part for encoder in encoders_of(net) for part in (encoder.attention, encoder.feed_forward)]
    norms = [layer.name for layer in layers_of(net) if isinstance(layer, Norm) and layer.input_scale != 1]
    return norms + [sublayer.name for sublayer in sublayers if sublayer.skip_scale != 1]
