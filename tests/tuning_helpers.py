import random

import chess
import chess.pgn


def edge_games(path, count=30):
    """Edge always plays the legal move that comes first in the alphabet, and Dice plays at random."""
    chance, texts = random.Random(0), []
    for number in range(count):
        board, players = chess.Board(), ["Dice", "Edge"] if number % 2 else ["Edge", "Dice"]
        while board.ply() < 40 and (moves := sorted(board.legal_moves, key=chess.Move.uci)):
            board.push(moves[0] if players[board.ply() % 2] == "Edge" else chance.choice(moves))
        game = chess.pgn.Game.from_board(board)
        game.headers["White"], game.headers["Black"] = players
        texts.append(str(game))
    path.write_text("\n\n".join(texts))
    return path
