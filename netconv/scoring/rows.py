"""A CSV file with a row for each move."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import chess

from netconv.errors import OptionError
from netconv.games.game import Position
from netconv.model.contract import storable
from netconv.output.files import writing_file
from netconv.output.staging import naming_output
from netconv.scoring.guesses import Entrant, Guess, Results

_OF_THE_MOVE = ("game", "ply", "white", "black", "mover", "rating", "clock", "fen", "played")
_OF_EACH_MODEL = ("first_choice", "rank", "log_probability")
# These came later. They stand last, so that the columns of earlier releases keep their numbers.
_LAST_OF_THE_MOVE, _LAST_OF_EACH_MODEL = ("opponent_rating", "time_control", "result"), "value"
_ENCODING = "utf-8-sig"  # Without a byte order mark, Excel assumes the system's old code page.


@contextmanager
def writing_rows(
    path: Path, entrants: Sequence[Entrant], inputs: Sequence[Path | None], force: bool
) -> Iterator[Callable[[Results], Results]]:
    """Gives a function that writes results as it passes them on. The file appears whole at the end."""
    if str(path) == "-":
        raise OptionError("the rows cannot go to standard output; --csv must name a file")
    with writing_file(path, inputs, force) as new, new.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_as_text, _header(entrants)))

        def written(results: Results) -> Results:
            for position, guesses in results:
                with naming_output(path):  # The caller would blame the file of games.
                    writer.writerow(_row(position, guesses))
                yield position, guesses

        yield written


def _header(entrants: Sequence[Entrant]) -> list[str]:
    names = [Entrant.name_of(storable(str(model.name)), rating) for model, rating in entrants]
    prefixes = [f"{name}: " for name in names] if len(names) > 1 else [""]
    header = [*_OF_THE_MOVE, *(prefix + key for prefix in prefixes for key in _OF_EACH_MODEL)]
    return [*header, *_LAST_OF_THE_MOVE, *(prefix + _LAST_OF_EACH_MODEL for prefix in prefixes)]


def _row(position: Position, guesses: Sequence[Guess]) -> list[object]:
    game, played = position.game, position.played
    names = map(_as_text, (game.player(chess.WHITE), game.player(chess.BLACK), position.player))
    row: list[object] = [game.number, position.plies, *names, game.rating(position.turn), position.clock]
    row += [position.fen(), played.uci() if played else None]
    for own in guesses:
        row.append(own.first_choice.uci())
        row += [own.rank, round(own.log_probability, 6)] if played else [None, None]
    row += [
        game.rating(not position.turn),
        _as_text(game.time_control),
        _as_text(game.tags.get("result", "")),
    ]
    return row + [round(own.value, 6) for own in guesses]


def _as_text(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, even a quoted one, unless an apostrophe leads."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text
