"""A CSV file with a row for each move."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from netconv.errors import OptionError
from netconv.games.game import Position
from netconv.model.contract import storable
from netconv.output.files import writing_file
from netconv.output.staging import naming_output
from netconv.scoring.guesses import Guess

AddRow = Callable[[Position, Sequence[Guess]], None]

_OF_THE_MOVE = ("game", "ply", "white", "black", "mover", "rating", "clock", "fen", "played")
_OF_EACH_MODEL = ("first_choice", "rank", "log_probability")
_ENCODING = "utf-8-sig"  # Without a byte order mark, Excel assumes the system's old code page.


@contextmanager
def writing_rows(
    path: Path, models: Sequence[str], inputs: Sequence[Path | None], force: bool
) -> Iterator[AddRow]:
    """The file appears whole once the work has ended."""
    if str(path) == "-":
        raise OptionError("the rows cannot go to standard output; --csv must name a file")
    with writing_file(path, inputs, force) as new, new.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        prefixes = [f"{storable(name)}: " for name in models] if len(models) > 1 else [""]
        writer.writerow([*_OF_THE_MOVE, *(_as_text(x + key) for x in prefixes for key in _OF_EACH_MODEL)])

        def add_row(position: Position, guesses: Sequence[Guess]) -> None:
            with naming_output(path):  # The caller would blame the file of games.
                writer.writerow(_row(position, guesses))

        yield add_row


def _row(position: Position, guesses: Sequence[Guess]) -> list[object]:
    game, played = position.game, position.played
    names = [
        _as_text(name) for name in (game.tags.get("white", ""), game.tags.get("black", ""), position.player)
    ]
    row: list[object] = [game.number, position.plies, *names, game.rating(position.turn), position.clock]
    row += [position.fen(), played.uci() if played else None]
    for own in guesses:
        row += [
            own.first_choice.uci(),
            *([own.rank, round(own.log_probability, 6)] if played else [None] * 2),
        ]
    return row


def _as_text(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, even a quoted one, unless an apostrophe leads."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text
