"""Gives a source as a TensorFlow model, for `--via keras` and for sources that are not nets."""

from netconv.errors import warn
from netconv.formats.source import Source
from netconv.formats.tensorflow.model import TensorFlowModel, build_keras, from_keras

_BYTES_PER_PARAMETER = 90
_MUCH_MEMORY = 3e9


def as_tensorflow(source: Source) -> TensorFlowModel:
    if (needed := source.parameters * _BYTES_PER_PARAMETER) > _MUCH_MEMORY:
        advice = "; without --via keras it takes seconds" if source.is_net else ""
        warn(
            f"{source.name}: the way through TensorFlow will need about {needed / 1e9:.0f} GB "
            f"and minutes{advice}"
        )
    model = source.tensorflow or from_keras(build_keras(source.require_net(), "fp32"))
    if others := [output for output in model.function.structured_outputs if output not in model.outputs]:
        warn(f"{source.name}: leaving out {', '.join(others)}, for which the contract has no place")
    return model
