"""Makes netconv's built-in games: each net plays itself, and draws its moves from its policy.

Rounding costs most where a game is still open. Once it is decided, the value is near its limit and hardly
moves. Nets that draw their moves blunder early and never resign, so left alone they would make every model
look better than it is on people's games. Here most blunders are therefore taken back, and most losers resign.

Usage: python benchmarks/make_games.py NET... > builtin_games.txt
"""

import random
import sys
from dataclasses import dataclass, field

import chess

import netconv

GAMES = 320
USUAL_PLIES, SPREAD_OF_PLIES, MOST_PLIES = 72, 0.45, 180  # the lengths are log-normal
PAWNS = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
WINNING_LEAD = 3  # in pawns
PLIES_OF_AN_EXCHANGE = 4  # a lead that lasts so long is real
PLIES_TAKEN_BACK = 8
MOST_TAKEBACKS = 30
PLAYED_OUT = 13  # one game in so many keeps its blunders, so that calibration sees lopsided positions too
HEADER = """\
# Games in UCI notation, one a line, from benchmarks/make_games.py. The players are {players}.
# Changing this file changes compressed models and their figures."""


@dataclass
class Game:
    plies: int  # it stops here at the latest
    is_played_out: bool
    board: chess.Board = field(default_factory=chess.Board)
    takebacks: int = 0
    plies_with_a_lead: int = 0

    @property
    def is_over(self) -> bool:
        return self.is_resigned or self.board.ply() >= self.plies or self.board.is_game_over()

    @property
    def is_resigned(self) -> bool:
        return not self.is_played_out and self.plies_with_a_lead >= PLIES_OF_AN_EXCHANGE

    def play(self, move: str) -> None:
        self.board.push_uci(move)
        self.plies_with_a_lead = self.plies_with_a_lead + 1 if lead(self.board) >= WINNING_LEAD else 0
        is_lost = self.is_resigned or (self.board.is_checkmate() and not self.is_played_out)
        if is_lost and self.takebacks < MOST_TAKEBACKS:
            for _ in range(min(PLIES_TAKEN_BACK, self.board.ply())):
                self.board.pop()
            self.takebacks += 1
            self.plies_with_a_lead = 0


def lead(board: chess.Board) -> int:
    """By how many pawns' worth of material either side is ahead."""
    white, black = (
        sum(worth * len(board.pieces(piece, color)) for piece, worth in PAWNS.items())
        for color in chess.COLORS
    )
    return abs(white - black)


def main(*paths: str) -> None:
    nets = [netconv.load(path) for path in paths]
    chance = random.Random(0)
    lengths = (round(USUAL_PLIES * chance.lognormvariate(0, SPREAD_OF_PLIES)) for _ in range(GAMES))
    games = [Game(min(plies, MOST_PLIES), number % PLAYED_OUT == 0) for number, plies in enumerate(lengths)]
    for number, net in enumerate(nets):
        while playing := [game for game in games[number :: len(nets)] if not game.is_over]:
            evaluations = list(netconv.evaluate(net, [game.board for game in playing]))
            for game, evaluation in zip(playing, evaluations, strict=True):
                [move] = chance.choices(evaluation.moves, [move.probability for move in evaluation.moves])
                game.play(move.uci)
    chance.shuffle(games)  # every part of the file gets games of every kind
    print(HEADER.format(players=", ".join(net.file.path.name.split(".")[0] for net in nets)))
    for game in games:
        print(*game.board.move_stack)


if __name__ == "__main__":
    main(*sys.argv[1:])
