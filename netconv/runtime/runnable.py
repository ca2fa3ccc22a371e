"""A net or a model of any kind, ready to run and giving its results in one form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from netconv.errors import NetconvError
from netconv.model.contract import CONTRACT, POLICY_SIZE, Interface, Metadata, Outputs
from netconv.model.net import Net, NetFile
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array, Stored
from netconv.runtime.numpy_math import softmax
from netconv.runtime.numpy_ops import NumpyOps, run_net
from netconv.runtime.wdl import WdlReader

if TYPE_CHECKING:  # It needs python-chess, which `info` should not wait for.
    from netconv.encoding.batch import Batch

NUMPY = "NumPy"  # the name of the reference's runtime

# Takes several batches at once, so that a runtime can prepare each weight once for all of them.
Compute = Callable[[list[Array]], list[Mapping[str, Array]]]
# Gives the numbers that a model stores for a layer and a tensor's role, such as "bias", if it can tell.
FindWeights = Callable[[str, str], Stored | None]


@dataclass(frozen=True)
class Quirks:
    """What verification must know of a runtime that differs from the devices that the model is made for."""

    widens_fp16: bool = False  # The runtime computes an fp16 model in float32, and so hides its overflows.
    seconds_per_input: float = 0.0  # This is set if the runtime is so slow that verification must spare it.
    with_softplus_fault: "Runnable | None" = None  # The same model, with the Neural Engine's fault modelled.


@dataclass(frozen=True)
class Needs:
    """What an app needs to run a model, beside the model's own path."""

    system: str | None = None  # This is the oldest system or runtime, if it is known.
    files: frozenset[Path] = frozenset()


@dataclass(frozen=True)
class Runnable:
    runtime: str
    scheme: Scheme
    metadata: Metadata
    interface: Interface
    outputs: tuple[str, ...]
    compute: Compute
    batches: tuple[int, ...] = ()  # These are the sizes that it takes. It is empty if any size will do.
    simulated: bool = False
    inputs: tuple[str, ...] = ()  # It may be empty if the planes are the only input.
    find_weights: FindWeights | None = None
    wdl_reader: WdlReader | None = None  # None means that win/draw/loss is certain to be logits.
    quirks: Quirks = Quirks()
    # A model that knows the rules is run by this. It gives logits only for the legal moves, and only up to a
    # constant. At the end of a game it gives the result, and not the net's value.
    play: Callable[["Batch"], Outputs[Array]] | None = None
    # This gives the same model in a runtime that is slower to start and faster to run.
    for_long_run: "Callable[[], Runnable] | None" = None
    # This gives the model with its runtime's default settings, if netconv runs it with others.
    as_in_an_app: "Callable[[], Runnable] | None" = None
    find_needs: Callable[[], Needs] = Needs

    @property
    def takes_planes(self) -> bool:
        """Whether it can be given any planes, and not only those of positions."""
        return not self.metadata.interface

    def run(self, given: "Batch | Array") -> Outputs[Array]:
        """Policy logits, win/draw/loss *probabilities* or the value, and moves left, for any batch."""
        if self.play and not isinstance(given, np.ndarray):
            return self.play(given)
        planes = _planes_of(given)
        count = len(planes)
        size = self._batch_size(count)
        padded = np.resize(planes, (count + -count % size, *planes.shape[1:])) if count % size else planes
        results = self.compute([padded[start : start + size] for start in range(0, len(padded), size)])

        def all_rows(name: str) -> Array:
            rows = np.concatenate([result[name] for result in results], dtype=np.float32)
            if rows.size % len(padded):
                raise NetconvError(f"{name} does not have one row for each position")
            return rows.reshape(len(padded), -1)[:count]

        policy, value, moves_left = self.interface.find_outputs(
            {name: all_rows(name) for name in self.outputs}
        )
        if policy.shape[1] != POLICY_SIZE or value.shape[1] not in (1, 3):
            raise NetconvError(
                f"gives {policy.shape[1]} policy numbers and {value.shape[1]} for the value; "
                f"an Lc0 model gives {POLICY_SIZE}, and 3 or 1"
            )
        if value.shape[1] == 3 and self.wdl_reader:
            value = self.wdl_reader.probabilities(value, self.interface.wdl or self.interface.value)
        elif value.shape[1] == 3:
            with np.errstate(invalid="ignore"):
                value = softmax(value)
        return Outputs(policy, value, moves_left)

    def run_at_every_size(self, given: "Batch | Array") -> Outputs[Array]:
        """Spreads the positions over all batch sizes, since Core ML compiles each size by itself."""
        if len(self.batches) < 2:
            return self.run(given)
        shares = zip(self.batches, np.array_split(_planes_of(given), len(self.batches)), strict=True)
        return joined([replace(self, batches=(size,)).run(share) for size, share in shares if len(share)])

    def _batch_size(self, count: int) -> int:
        """The size that computes the fewest rows of padding, and of those the largest."""
        return min(self.batches or [count], key=lambda size: (-count % size, -size))


def _planes_of(given: "Batch | Array") -> Array:
    return given if isinstance(given, np.ndarray) else given.planes


def joined(parts: Sequence[Outputs[Array]]) -> Outputs[Array]:
    policy, value, moves_left = (
        None if rows[0] is None else np.concatenate(rows) for rows in zip(*parts, strict=True)
    )
    return Outputs(np.asarray(policy), np.asarray(value), moves_left)


def rows_of(outputs: Outputs[Array], rows: slice | Array) -> Outputs[Array]:
    policy, value, moves_left = outputs
    return Outputs(policy[rows], value[rows], None if moves_left is None else moves_left[rows])


def runnable_net(net: Net, ops: NumpyOps | None = None) -> Runnable:
    def compute(batches: list[Array]) -> list[Mapping[str, Array]]:
        return [CONTRACT.name_outputs(run_net(net, planes, ops), net.has_wdl) for planes in batches]

    names = (CONTRACT.policy, CONTRACT.value, *([CONTRACT.moves_left] if net.moves_left else []))
    needs = partial(needs_of_engine, net.file)
    return Runnable(NUMPY, Scheme(), Metadata.of(net, "fp32"), CONTRACT, names, compute, find_needs=needs)


def needs_of_engine(file: NetFile) -> Needs:
    return Needs(f"Lc0 {file.min_version}" if file.min_version else None)
