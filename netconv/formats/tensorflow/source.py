"""A Keras model or a SavedModel as the source of a conversion, and any source as a TensorFlow model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from netconv.errors import NetconvError, warn
from netconv.formats.options import Options
from netconv.formats.plan import Job
from netconv.formats.source import Source
from netconv.formats.tensorflow.format import KERAS
from netconv.formats.tensorflow.model import GraphChanged, TensorFlowModel, build_keras, from_keras
from netconv.model.contract import CONTRACT, Metadata, storable, value_meaning
from netconv.model.describe import encoders_of
from netconv.model.layers import Norm
from netconv.model.net import Net
from netconv.model.walk import layers_of
from netconv.runtime.runnable import Runnable
from netconv.support.digest import file_sha256
from netconv.version import VERSION

_BYTES_PER_PARAMETER = 90  # that TensorFlow's converters need
_MUCH_MEMORY = 3e9


@dataclass(frozen=True)
class TensorFlowSource(Source):
    model: TensorFlowModel

    @cached_property
    def _read_back(self) -> Net | str:
        """Gives a Keras model's net while its graph is still netconv's, and otherwise the reason why not."""
        if self.kind != KERAS.name:
            return "a SavedModel keeps no layers; use the Keras model, or its .keras file"
        from netconv.formats.tensorflow.read_back import read_back  # it imports Keras

        try:
            return read_back(self.model, self.path)
        except GraphChanged as change:
            return str(change)

    @property
    def net(self) -> Net | None:
        return self._read_back if isinstance(self._read_back, Net) else None

    def why_no_net(self) -> str:
        return str(self._read_back)

    def require_net(self) -> Net:
        if not self.net:
            raise NetconvError(f"cannot be read back into an Lc0 net: {self.why_no_net()}")
        return self.net

    @property
    def as_reference(self) -> Runnable:
        """Keras itself runs, so that verification also covers the reading back."""
        return self.model.eager_runnable() if self.net else self.runnable

    @property
    def parameters(self) -> int:
        return self.model.parameters

    def metadata_for(self, options: Options) -> Metadata:
        model, path = self.model, self.path
        if options.policy_head or options.value_head:
            raise NetconvError(
                "a TensorFlow model has one head of each kind; choose heads when converting the net"
            )
        is_softmaxed = not self.net and model.is_softmaxed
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
        if self.net and not metadata.rescaled:
            metadata = metadata.with_rescaled(_rescaled_layers(self.net))
        return replace(
            metadata,
            value=value_meaning(model.has_wdl, options.softmaxed or is_softmaxed),
            precision=options.precision,
            version=VERSION,
        )


def open_keras_model(model: object) -> Source:
    """Opens a model that is in memory."""
    own = from_keras(model)
    return TensorFlowSource(KERAS.name, KERAS.title, None, own.runnable, own)


def as_tensorflow(job: Job[Any]) -> TensorFlowModel:
    """TensorFlow's converters get the source itself, or its net built in Keras."""
    source = job.source
    own = source.model if isinstance(source, TensorFlowSource) else None
    if (needed := source.parameters * _BYTES_PER_PARAMETER) > _MUCH_MEMORY:
        advice = "" if own else "; without --via keras it takes seconds"
        warn(
            f"{source.name}: the way through TensorFlow will need about {needed / 1e9:.0f} GB "
            f"and minutes{advice}"
        )
    model = own or from_keras(build_keras(job.require_net(), "fp32"))
    if others := [output for output in model.function.structured_outputs if output not in model.outputs]:
        warn(f"{source.name}: leaving out {', '.join(others)}, for which the contract has no place")
    return model


def _rescaled_layers(net: Net) -> list[str]:
    """Finds the rescaled layers by their factors, for a Keras model that has lost its metadata."""
    body = net.transformer
    sublayers = [body.embedding_feed_forward] if body and body.embedding_feed_forward else []
    sublayers += [part for encoder in encoders_of(net) for part in (encoder.attention, encoder.feed_forward)]
    norms = [layer.name for layer in layers_of(net) if isinstance(layer, Norm) and layer.input_scale != 1]
    return norms + [sublayer.name for sublayer in sublayers if sublayer.skip_scale != 1]
