"""Runs the source net or model once, and keeps what fp16 rescaling and verification need."""

from dataclasses import dataclass, field, replace

import numpy as np

from netconv.encoding.batch import Batch
from netconv.encoding.encoding import Encoding, encoding_of
from netconv.games.builtin import measuring_positions
from netconv.games.positions import builtin_positions
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array
from netconv.model.walk import Layer, tensors_of
from netconv.passes.rescale import MARGIN, NORM_LIMIT
from netconv.runtime.numpy_batches import BatchOps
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
    encoding: Encoding
    net: Net | None = None  # This gives the peaks and the weights. The outputs come from `runnable`.
    parameters: int = 0  # 0 if not known

    @staticmethod
    def of(net: Net) -> "Original":
        return Original(runnable_net(net), encoding_of(net.input_format), net, net.file.parameters)

    def with_net(self, net: Net) -> "Original":
        return replace(self, runnable=runnable_net(net), net=net)

    def affordable(self, seconds: float, fewest: int, most: int) -> int:
        """How many inputs it runs in about this time."""
        return min(max(int(seconds * _WORK_OF_A_SECOND) // max(self.parameters, 1), fewest), most)

    @property
    def for_many_positions(self) -> Runnable:
        """It may be faster and a little less exact, which does not show beside a lossy model's errors."""
        return (
            runnable_net(self.net, BatchOps())
            if self.net and self.runnable.runtime == NUMPY
            else self.runnable
        )

    @property
    def probe_count(self) -> int:
        return self.affordable(0.1, _FEWEST_PROBES, _MOST_PROBES)

    @property
    def positions_for_faults(self) -> int:
        """On how many positions a conversion can afford to look for faults."""
        return self.affordable(1, _FEWEST_INPUTS, _MOST_INPUTS) - self.probe_count

    @property
    def positions_for_a_cost(self) -> int:
        """On how many positions of games the cost of a lossy model is measured."""
        return self.affordable(10, 128, 4096)


@dataclass(frozen=True)
class Reference:
    """The original's results on a few inputs: rare positions, then positions from games, then probes."""

    scheme: Scheme
    rare: Batch
    games: Batch
    probes: Array
    outputs: Outputs[Array]
    peaks: dict[str, float]  # Each layer's largest magnitude is taken on the rare positions.
    samples: dict[tuple[str, str], Array]  # Each tensor's first numbers are kept, so the net can be freed.
    is_played: bool = False  # The original is run by `Runnable.play`.

    @staticmethod
    def measure(original: Original, rare_positions: int | None = None) -> "Reference":
        """By default it takes as many inputs as a conversion can afford."""
        progress.report("running the source")
        count, probe_count = original.positions_for_faults, original.probe_count
        rare = Batch.of(builtin_positions(rare_positions or count), original.encoding)
        games = Batch.of(measuring_positions(count // 2), original.encoding)
        source = original.runnable
        if not source.takes_planes:
            outputs = source.run(rare + games)
            return Reference(source.scheme, rare, games, rare.planes[:0], outputs, {}, {}, bool(source.play))
        strength = STRENGTH
        while True:
            probes = make_probes(rare.planes[0], original.encoding, probe_count, original.net, strength)
            planes = np.concatenate([rare.planes, games.planes, probes])
            recorder = _Recorder(len(rare.boards), len(planes) - probe_count, original)
            outputs = recorder.run(planes)
            # A probe must not overflow fp16 where real positions leave room.
            if recorder.probes_are_in_range() or strength < STRENGTH / 100:
                break
            strength /= 2
        if original.net and source.runtime != NUMPY:
            outputs = source.run(planes)
        return Reference(source.scheme, rare, games, probes, outputs, recorder.peaks, recorder.samples)

    @property
    def planes(self) -> Array:
        return np.concatenate([self.rare.planes, self.games.planes, self.probes])

    @property
    def rows(self) -> list[Array]:
        """The row numbers of the rare positions, of those from games, and of the probes."""
        ends = np.cumsum([len(self.rare.boards), len(self.games.boards)])
        return np.split(np.arange(len(self.outputs.policy)), ends)

    def without_probes(self) -> "Reference":
        positions = slice(len(self.outputs.policy) - len(self.probes))
        return replace(self, probes=self.probes[:0], outputs=rows_of(self.outputs, positions))

    def with_positions(self, count: int) -> "Reference":
        """Keeps every probe, and about this many positions: at least one of each kind."""
        (rare, games, probes), half = self.rows, max(count // 2, 1)
        outputs = rows_of(self.outputs, np.concatenate([rare[:half], games[:half], probes]))
        return replace(self, rare=self.rare.first(half), games=self.games.first(half), outputs=outputs)


@dataclass
class _Recorder(NumpyOps):
    """Notes peaks and samples while the net is computed, which spares decoding its weights again."""

    rare_positions: int
    first_probe: int
    original: Original
    peaks: dict[str, float] = field(default_factory=dict)
    probe_peaks: dict[str, float] = field(default_factory=dict)
    samples: dict[tuple[str, str], Array] = field(default_factory=dict)

    def run(self, planes: Array) -> Outputs[Array]:
        net = self.original.net
        return (runnable_net(net, self) if net else self.original.runnable).run(planes)

    def weights(self, layer: Layer, role: str) -> Array:
        values = tensors_of(layer)[role].array()
        # The first layer is kept whole, since every plane has its own weights there.
        is_first = self.original.net and layer.name == self.original.net.first_layer.name
        self.samples[layer.name, role] = values.reshape(-1)[: None if is_first else _SAMPLE_SIZE].copy()
        return values

    def result(self, x: Array, name: str) -> Array:
        for peaks, rows in (
            (self.peaks, x[: self.rare_positions]),
            (self.probe_peaks, x[self.first_probe :]),
        ):
            peaks[name] = max(peaks.get(name, 0.0), peak(rows))
        return x

    def probes_are_in_range(self) -> bool:
        return all(
            self.probe_peaks[name] <= max(MARGIN * real, NORM_LIMIT) for name, real in self.peaks.items()
        )
