"""Makes netconv's built-in games: trained nets play each other, and each draws its moves from its policy.

Usage: python benchmarks/make_games.py NET... > builtin_games.txt
"""

import itertools
import random
import sys

import chess

import netconv

GAMES, LONGEST_GAME = 240, 160
HEADER = """\
# Games in UCI notation, one a line, from benchmarks/make_games.py. The players are {players}.
# Changing this file changes compressed models and their figures."""


def main(*paths: str) -> None:
    nets = [netconv.load(path) for path in paths]
    pairings = itertools.cycle(itertools.product(nets, repeat=2))
    games = [(chess.Board(), next(pairings)) for _ in range(GAMES)]
    chance = random.Random(0)
    for ply in range(LONGEST_GAME):
        for net in nets:
            boards = [x for x, players in games if players[ply % 2] is net and not x.is_game_over()]
            for board, evaluation in zip(boards, list(netconv.evaluate(net, boards)), strict=True):
                [move] = chance.choices(evaluation.moves, [move.probability for move in evaluation.moves])
                board.push_uci(move.uci)
    print(HEADER.format(players=", ".join(net.file.path.name.split(".")[0] for net in nets)))
    for board, _ in games:
        print(*board.move_stack)


if __name__ == "__main__":
    main(*sys.argv[1:])
