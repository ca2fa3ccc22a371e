"""Runs the source net or model once, and keeps what fp16 rescaling and verification need."""

from dataclasses import dataclass, field, replace

import numpy as np

from netconv.encoding.batch import Batch
from netconv.games.positions import builtin_positions
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.tensor import Array
from netconv.model.walk import Layer, tensors_of
from netconv.passes.rescale import MARGIN, NORM_LIMIT
from netconv.runtime.numpy_math import peak
from netconv.runtime.numpy_ops import NumpyOps
from netconv.runtime.runnable import NUMPY, Runnable, rows_of, runnable_net
from netconv.support import progress
from netconv.verification.probes import STRENGTH, make_probes

# Work is counted as parameters times inputs, since measuring time would not be reproducible.
_WORK_OF_A_SECOND = 400_000_000
_FEWEST_INPUTS, _MOST_INPUTS = 8, 32
_FEWEST_PROBES, _MOST_PROBES = 2, 4
_SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class Original:
    """What a model is compared with: a net, or another model."""

    runnable: Runnable
    input_format: int
    net: Net | None = None  # gives the peaks and weights; the outputs always come from `runnable`
    parameters: int = 0  # 0 if not known

    def with_net(self, net: Net) -> "Original":
        return replace(self, runnable=runnable_net(net), net=net)

    @property
    def game_positions(self) -> int:
        """On how many positions of games a model's cost is measured."""
        return self.affordable(10, 128, 4096)

    def affordable(self, seconds: float, fewest: int, most: int) -> int:
        """How many inputs it runs in about this time."""
        return min(max(int(seconds * _WORK_OF_A_SECOND) // max(self.parameters, 1), fewest), most)


@dataclass(frozen=True)
class Reference:
    levels: tuple[str | None, ...]  # the original's own precision and compression
    batch: Batch
    probes: Array
    outputs: Outputs[Array]  # of the positions, and then of the probes
    peaks: dict[str, float]  # each layer's largest magnitude, on the positions alone
    samples: dict[tuple[str, str], Array]  # each tensor's first numbers, so that the net itself can be freed

    @staticmethod
    def measure(original: Original, positions: int | None = None, with_probes: bool = True) -> "Reference":
        """By default it takes as many of the built-in positions as a conversion can afford."""
        progress.report("running the source")
        probe_count = original.affordable(0.1, _FEWEST_PROBES, _MOST_PROBES)
        count = positions or original.affordable(1, _FEWEST_INPUTS, _MOST_INPUTS) - probe_count
        batch = Batch.of(builtin_positions(count), original.input_format)
        strength, probes = STRENGTH, batch.planes[:0]
        while True:
            if with_probes:
                probes = make_probes(
                    batch.planes[0], original.input_format, probe_count, original.net, strength
                )
            recorder = _Recorder(len(batch.boards), original.net.first_layer.name if original.net else "")
            planes = np.concatenate([batch.planes, probes])
            outputs = recorder.run(original, planes)
            # A probe must not overflow fp16 where real positions leave room.
            if recorder.probes_are_in_range() or strength < STRENGTH / 100:
                # Without probes, only the peaks are wanted.
                if original.net and original.runnable.runtime != NUMPY and with_probes:
                    outputs = original.runnable.run(planes)
                levels = (original.runnable.precision, original.runnable.compression)
                return Reference(levels, batch, probes, outputs, recorder.peaks, recorder.samples)
            strength /= 2

    def with_positions(self, count: int) -> "Reference":
        """With the first few positions only, and still with every probe."""
        batch = Batch(self.batch.boards[:count], self.batch.planes[:count], self.batch.legal_moves[:count])
        rows = np.r_[: len(batch.boards), len(self.batch.boards) : len(self.outputs.policy)]
        return replace(self, batch=batch, outputs=rows_of(self.outputs, rows))


@dataclass
class _Recorder(NumpyOps):
    """Notes peaks and samples while the net is computed, which spares decoding its weights again."""

    positions: int  # the rows after these are probes
    first_layer: str
    peaks: dict[str, float] = field(default_factory=dict)
    probe_peaks: dict[str, float] = field(default_factory=dict)
    samples: dict[tuple[str, str], Array] = field(default_factory=dict)

    def run(self, original: Original, planes: Array) -> Outputs[Array]:
        if (net := original.net) is None:
            return original.runnable.run(planes)
        return runnable_net(net, self).run(planes)

    def weights(self, layer: Layer, role: str) -> Array:
        values = tensors_of(layer)[role].array()
        size = None if layer.name == self.first_layer else _SAMPLE_SIZE  # every plane's weights count
        self.samples[layer.name, role] = values.reshape(-1)[:size].copy()
        return values

    def result(self, x: Array, name: str) -> Array:
        for peaks, rows in ((self.peaks, x[: self.positions]), (self.probe_peaks, x[self.positions :])):
            peaks[name] = max(peaks.get(name, 0.0), peak(rows))
        return x

    def probes_are_in_range(self) -> bool:
        return all(
            self.probe_peaks[name] <= max(MARGIN * real, NORM_LIMIT) for name, real in self.peaks.items()
        )
