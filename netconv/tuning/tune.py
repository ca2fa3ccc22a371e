"""One tuning, from top to bottom: check the destination, read the games, train, measure, convert."""

import os
import re
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from netconv.convert.destinations import output_path
from netconv.convert.pipeline import convert
from netconv.convert.replacing import why_keep_model
from netconv.errors import NetconvError, OptionError, about, warn
from netconv.formats.format import Format
from netconv.formats.lc0.format import NATIVE
from netconv.formats.opening import PathLike, SourceLike, open_source
from netconv.formats.tensorflow.format import KERAS
from netconv.games.game import Game
from netconv.games.positions import OnFault, read_games_in
from netconv.games.selection import Selection, player_names
from netconv.model.contract import MAIA3
from netconv.model.net import Net
from netconv.output.replacing import require_replaceable
from netconv.output.staging import staged
from netconv.support import frameworks, progress
from netconv.tuning.examples import ExampleFile
from netconv.tuning.held_out import Marks, figures, value_change
from netconv.tuning.learner import Learner
from netconv.tuning.result import Tuning
from netconv.tuning.training import Recipe, held_out_count, train

_FEWEST_GAMES = 5
_NET_SUFFIX = re.compile(r"(?<=.)\.((pb|txt)(\.gz)?|pt|keras)$")
_SUFFIXES = {NATIVE.name: ".tuned.pb.gz", KERAS.name: ".tuned.keras"}


def tune(
    given: SourceLike,
    paths: Sequence[Path],
    output: PathLike | None,
    player: str | None,
    recipe: Recipe,
    force: bool,
    on_fault: OnFault,
) -> Tuning:
    start = time.perf_counter()
    if not paths:
        raise OptionError("positions names no file")
    frameworks.require("tensorflow")
    source = open_source(given)
    with about(source.name):
        first = source.require_net()
    format = _format_for(first, output)
    named = source.path and source.path.with_name(_NET_SUFFIX.sub("", source.path.name))
    destination = output_path(named, output, replace(format, suffix=_SUFFIXES[format.name]))
    require_replaceable(destination, partial(why_keep_model, format=format), [source.path, *paths], force)
    with staged(destination, format.suffix):  # shows now, not after the training, if nothing can be written
        learner = Learner(first)

    with about(tempfile.gettempdir()), tempfile.TemporaryFile() as spool:
        progress.report("positions")
        file = ExampleFile(spool)
        games = _without_copies(read_games_in(list(dict.fromkeys(paths)), on_fault))
        with about(", ".join(map(str, paths))):
            file.fill(Selection(player_names(player)).positions(games), first.input_format, learner)
            if file.games < _FEWEST_GAMES:
                raise NetconvError(f"tuning needs {_FEWEST_GAMES} games with moves, and found {file.games}")
        held_out_games = held_out_count(file.games)
        training, held_out = file.split(held_out_games)
        before = after = Marks.of(learner, file, held_out)
        net = first
        if train(learner, file, training, held_out, before, recipe):
            tuned = learner.as_net()
            progress.report("measuring")
            marks = Marks.of(Learner(_rounded(tuned)) if format is NATIVE else learner, file, held_out)
            if marks.improves_on(before):
                net, after = tuned, marks

    written = convert(format, net, destination, format.options(force=force))
    parts = figures(before, after)
    is_clear = parts["all"].top_1.is_clear_gain or parts["all"].mean_log_probability.is_clear_gain
    return Tuning(
        path=written.path,
        seconds=time.perf_counter() - start,
        verdict="unchanged" if net is first else "better" if is_clear else "within noise",
        epochs=recipe.epochs_for(len(training)),
        training_games=file.games - held_out_games,
        training_moves=len(training),
        held_out_games=held_out_games,
        held_out=parts,
        mean_value_change=value_change(before, after),
        notes=written.notes,
    )


def _format_for(net: Net, output: PathLike | None) -> Format:
    name = "" if output is None else os.fspath(output)
    if name == "-":
        raise OptionError("a net cannot go to standard output; -o must name a path")
    if net.input_format == MAIA3 and name.endswith((".pb", ".gz")):
        raise OptionError("Lc0 cannot play a Maia-3, so it is tuned into a Keras model; name a .keras file")
    return KERAS if net.input_format == MAIA3 or name.endswith(KERAS.suffix) else NATIVE


def _without_copies(games: Iterable[Game]) -> Iterator[Game]:
    """Downloads overlap, and a held-out game with a copy among the others would flatter the net."""
    seen, copies = set(), 0
    for game in games:
        key = hash((game.start.fen(), *map(str, game.moves), frozenset(game.tags.items())))
        if key in seen and game.moves:
            copies += 1
        else:
            seen.add(key)
            yield game
    if copies:
        warn(f"left out copies of earlier games: {copies:,}")


def _rounded(net: Net) -> Net:
    """As a native net's file will hold it, in 16 bits."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return open_source(convert(NATIVE, net, folder, NATIVE.options(verify=False)).path).require_net()
