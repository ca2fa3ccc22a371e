"""Keeps verification short in a slow runtime."""

import sys
from dataclasses import replace

from netconv.errors import warn
from netconv.runtime.runnable import Runnable
from netconv.verification.reference import Reference

_SECONDS_FOR_FAULTS, _SECONDS_FOR_GAMES = 10, 60
_FEWEST_GAME_POSITIONS = 8
_LONG_SECONDS = 30


def cut_to_afford(reference: Reference, model: Runnable) -> tuple[Reference, Runnable]:
    """Cuts the reference and the model's batch sizes down to what a slow runtime can run in time.

    Little is lost, since any position gives every logit, and the probes set every plane.
    """
    if not model.quirks.seconds_per_input:
        return reference, model
    inputs = _inputs_in(_SECONDS_FOR_FAULTS, model)
    if inputs < len(reference.planes):
        reference = reference.with_positions(inputs - len(reference.probes))
    # A larger batch would be filled up with copies, which take as long as real inputs.
    sizes = tuple(size for size in model.batches if size <= max(inputs, min(model.batches)))
    if left_out := ", ".join(str(size) for size in model.batches if size not in sizes):
        warn(f"{model.metadata.source}: the batch of {left_out} is too slow here to be verified")
    announce(model, max([len(reference.planes), *sizes]))
    return reference, replace(model, batches=sizes)


def affordable_games(model: Runnable, wanted: int) -> int:
    return min(wanted, max(_inputs_in(_SECONDS_FOR_GAMES, model), _FEWEST_GAME_POSITIONS))


def announce(model: Runnable, inputs: int) -> None:
    if (seconds := inputs * model.quirks.seconds_per_input) > _LONG_SECONDS:
        warn(f"{model.metadata.source}: verifying will take about {seconds / 60:.1f} minutes here")


def _inputs_in(seconds: float, model: Runnable) -> int:
    each = model.quirks.seconds_per_input
    return int(seconds / each) if each else sys.maxsize
