"""Games for models with the `fen` interface, and a way to run those without netconv."""

import random
from functools import cache

import chess
import numpy as np

LINES = [
    # A double step that allows en passant makes a position differ from its later twins, even with a pin.
    (chess.STARTING_FEN, "e4 Nf6 e5 d5 Nf3 Nc6 Ng1 Nb8 Nf3 Nc6 Ng1 Nb8 Nf3"),
    ("4k3/3p4/8/K3P2r/8/8/8/6N1 b - - 7 40", "d5 Nf3 Ke7 Ng1 Ke8 Nf3 Ke7 Ng1 Ke8"),
    ("k7/8/8/8/1p6/8/P7/4K3 w - - 0 1", "a4 Kb8 Kd1 Ka8 Ke1 Kb8 Kd1 Ka8 Ke1"),
    (chess.STARTING_FEN, "e4 e5 Nf3 Nc6 Ng1 Nb8 Nf3 Nc6 Ng1 Nb8"),
    (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Rg1 Ng8 Rh1 Nf6 Ng1 Ng8 Nf3 Nf6"),
    # The first FEN's en passant square counts, whether or not a pawn can take there.
    ("rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq e3 0 1", "Nf6 Nf3 Ng8 Ng1 Nf6 Nf3 Ng8 Ng1"),
    ("rnbqkbnr/ppp1p1pp/8/3pPp2/8/8/PPPP1PPP/RNBQKBNR w KQkq f6 0 3", "exf6 e5 fxg7 Ke7 gxh8=N"),
    ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 93 80", "O-O O-O-O Rf7 Kb8"),
    ("r3k2r/8/8/8/8/8/8/R3K2R b Qk - 0 1", "O-O O-O-O"),
    ("1r1n1b1q/P1P1P1P1/8/1k6/8/8/8/2K5 w - - 2 61", "axb8=R+"),
    ("8/8/6k1/8/4K3/8/1p1p1p1p/N1B1N1B1 b - - 5 58", "fxe1=B"),
    ("1rk1r2r/pppppppp/8/8/8/8/PPPPPPPP/RR1K2R1 w GBeb - 0 1", "O-O O-O-O"),
    ("5kr1/pppppppp/8/8/8/8/PPPPPPPP/3RK3 w Dg - 0 1", "O-O-O O-O"),
    # Mates by a queen, a knight, a pawn, a rook and a bishop, and stalemates behind a blocker and a pawn.
    (chess.STARTING_FEN, "f3 e5 g4 Qh4#"),
    ("6rk/6pp/8/6N1/8/8/8/K7 w - - 0 1", "Nf7#"),
    ("6bk/7p/5KP1/8/8/8/8/8 w - - 0 1", "g7#"),
    ("r6k/8/8/8/8/8/5PPP/7K b - - 0 1", "Ra1#"),
    ("7k/5K1p/7B/8/8/8/8/8 w - - 0 1", "Bg7#"),
    ("kb6/8/1K6/8/8/8/8/7R w - - 0 1", "Rh8"),
    ("k7/P7/8/1K6/8/8/8/8 w - - 0 1", "Kb6"),
]


def board_of_line(fen, moves):
    board = chess.Board(fen)
    board.chess960 = board.has_chess960_castling_rights()
    for move in moves.split():
        board.push_san(move)
    return board


def random_game(seed, plies=90):
    """Every other game is Chess960. The players like to castle, and to take their last move back."""
    draw = random.Random(seed)
    board = chess.Board.from_chess960_pos(draw.randrange(960)) if seed % 2 else chess.Board()
    while len(board.move_stack) < plies and (moves := list(board.legal_moves)):
        back = [chess.Move(x.to_square, x.from_square) for x in board.move_stack[-2:-1]]
        liked = [x for x in moves if x in back or board.is_castling(x) or board.is_en_passant(x)]
        board.push(draw.choice(liked if liked and draw.random() < 0.4 else moves))
    return board


def positions_of(game):
    board = game.root()
    boards = [board.copy()]
    for move in game.move_stack:
        board.push(move)
        boards.append(board.copy())
    return boards


@cache
def all_games(random_games=2):
    games = [board_of_line(*line) for line in LINES] + list(map(random_game, range(random_games)))
    return list(map(positions_of, games))


def fens_of(positions, **settings):
    """The first FEN keeps its en passant square, since that is a part of what is evaluated."""
    first = positions[0].fen(**settings | {"en_passant": "fen"})
    return [first, *(board.fen(**settings) for board in positions[1:])]


def rows(texts, width, padding=b" "):
    data = b"".join(text.encode("latin-1").ljust(width, padding)[:width] for text in texts)
    return np.frombuffer(data, np.uint8).reshape(-1, width)


def feed(fens, moves, padding=b" ", **ratings):
    numbers = {name: np.array([rating], np.float32) for name, rating in ratings.items()}
    return {"fens": rows(fens, 96, padding), "moves": rows(moves, 5, padding)} | numbers


def ask(session, *arguments, **keywords):
    results = session.run(None, feed(*arguments, **keywords))
    return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}


def assert_equals(results, evaluation, tolerance=1e-5):
    """The moves were given in the order of `evaluation.moves`."""
    expected = {"probabilities": [move.probability for move in evaluation.moves]}
    expected |= {"wdl": evaluation.wdl} if evaluation.wdl else {"value": [evaluation.value]}
    expected |= {} if evaluation.moves_left is None else {"moves_left": [evaluation.moves_left]}
    assert list(results) == list(expected)
    for name, numbers in expected.items():
        assert (results[name].dtype, results[name].shape) == (np.float32, (len(numbers),))
        limit = 100 * tolerance if name == "moves_left" else tolerance
        assert np.abs(results[name] - numbers).max(initial=0) <= limit, (name, evaluation.fen)
