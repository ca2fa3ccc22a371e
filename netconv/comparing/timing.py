"""Times models side by side, so that a busy or a warm machine slows all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import TypeVar

from netconv.formats.source import Source
from netconv.games.builtin import measuring_positions
from netconv.inference.model import Model
from netconv.model.contract import Metadata
from netconv.runtime.runnable import NUMPY
from netconv.support import progress

Key = TypeVar("Key")
Call = Callable[[], object]

_ROUNDS = 5
# A turn has many calls, since the threads of the model before it go on spinning for some milliseconds.
_SECONDS_OF_A_TURN = 0.1
_DIFFERENT_POSITIONS = 64


def call_to_time(source: Source, of_net: Metadata, batch: int) -> Call | None:
    """A call that runs one batch as an app would. None if the model's real runtime is not here."""
    runnable = source.runnable
    if runnable.simulated or runnable.runtime == NUMPY or runnable.quirks.seconds_per_input:
        return None
    loaded = runnable.as_in_an_app() if runnable.as_in_an_app else runnable
    input_format = int(of_net.input_format) if of_net.input_format else None
    model = Model(replace(source, load=lambda: loaded), input_format=input_format)
    boards = list(islice(cycle(measuring_positions(_DIFFERENT_POSITIONS)), batch))
    call = partial(model.run, model.encode(boards))
    call()  # A model that cannot run this batch fails now, and not among the others.
    return call


def median_milliseconds(calls: Mapping[Key, Call]) -> dict[Key, float]:
    """The calls take turns. The first round only warms them up."""
    turns: dict[Key, list[list[float]]] = {key: [] for key in calls}
    for number in range(1 + _ROUNDS):
        progress.report("timing", number / (1 + _ROUNDS))
        for key, call in calls.items():
            turns[key].append(_take_turn(call))
    return {key: 1000 * statistics.median(x for turn in own[1:] for x in turn) for key, own in turns.items()}


def _take_turn(call: Call) -> list[float]:
    seconds: list[float] = []
    end = time.perf_counter() + _SECONDS_OF_A_TURN
    while (start := time.perf_counter()) < end or not seconds:
        call()
        seconds.append(time.perf_counter() - start)
    return seconds
