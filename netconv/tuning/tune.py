"""One tuning, from top to bottom: check the destination, read the games, train, measure, convert."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from netconv.errors import NetconvError, about
from netconv.formats.lc0.format import NATIVE
from netconv.formats.lc0.from_keras import rounded
from netconv.formats.opening import PathLike, SourceLike, open_source
from netconv.games.files import OnFault, read_games
from netconv.games.selection import Selection
from netconv.inference.model import Model
from netconv.support import frameworks, progress
from netconv.tuning.examples import ExampleFile
from netconv.tuning.held_out import Measurement, figures
from netconv.tuning.learner import Learner
from netconv.tuning.result import Tuning
from netconv.tuning.saving import checked_destination, format_for, save, with_record
from netconv.tuning.training import Recipe, held_out_count, train

_FEWEST_GAMES = 5


def tune(
    given: SourceLike,
    paths: Sequence[Path],
    output: PathLike | None,
    selection: Selection,
    recipe: Recipe,
    force: bool,
    on_fault: OnFault,
) -> Tuning:
    start = time.perf_counter()
    frameworks.require("tensorflow")
    source = open_source(given)
    with about(source.name):
        first = source.require_net()
    format = format_for(first, output)
    destination = checked_destination(source.path, paths, output, format, force)
    base, learner, fingerprints = Model(first), Learner(first), dict[str, str]()

    with about(tempfile.gettempdir()), tempfile.TemporaryFile() as spool:
        progress.report("positions")
        file = ExampleFile(spool)
        games = read_games(list(dict.fromkeys(paths)), on_fault, fingerprints=fingerprints)
        with about(", ".join(map(str, paths))):
            positions = selection.positions(games, base.takes_ratings)
            file.fill(base.results(positions))
            if (found := len(file.lines)) < _FEWEST_GAMES:
                raise NetconvError(
                    f"tuning needs {_FEWEST_GAMES} games with different moves, and found {found}"
                )
        training, held_out, held_out_games = file.split(held_out_count(found))
        before = after = Measurement.of(learner, file, held_out)
        net = first
        if train(learner, file, training, held_out, before, recipe):
            tuned = learner.as_net()
            progress.report("measuring")
            measured = Measurement.of(
                Learner(rounded(tuned)) if format is NATIVE else learner, file, held_out
            )
            if measured.improves_on(before):
                net, after = tuned, measured

    parts, training_games = figures(before, after), file.games - held_out_games
    if net is not first:
        net = with_record(net, first.file, fingerprints.values(), training_games, parts["all"].top_1)
    written = save(net, format, destination, force)
    is_clear = parts["all"].top_1.is_clear_gain or parts["all"].mean_log_probability.is_clear_gain
    return Tuning(
        path=written.path,
        seconds=time.perf_counter() - start,
        verdict="unchanged" if net is first else "better" if is_clear else "within noise",
        epochs=recipe.epochs_for(len(training)),
        training_games=training_games,
        training_moves=len(training),
        held_out_games=held_out_games,
        held_out=parts,
        mean_value_change=float(abs(after.moves["value"] - before.moves["value"]).mean()),
        notes=written.notes,
    )
