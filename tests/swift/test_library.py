"""Builds a generated package with Swift, and holds it to the engine, to published counts and to Python."""

import base64
import io
import json
import os
import random
import subprocess
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

import netconv
from helpers import DATA, SE, net_path, reference_positions
from netconv.encoding.planes import policy_indices
from netconv.model.contract import LC0_INPUT_FORMATS, MAIA3
from swift_app import build_app

pytestmark = pytest.mark.skipif(not os.environ.get("NETCONV_SWIFT"), reason="run `make test-swift`")

ENCODINGS = [*((number, "fen_only") for number in LC0_INPUT_FORMATS), (1, "no"), (1, "always")]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    nets = [SE, net_path("se-canonical-input"), net_path("classical-text-v2"), DATA / "maia3/per-square.pt"]
    return netconv.to_swift(nets, tmp_path_factory.mktemp("swift") / "Nets", batch=[1, 4]).path


@pytest.fixture(scope="module")
def ask(package):
    app = build_app(Path(__file__).with_name("driver.swift"), package)

    def ask(questions, **shared):
        defaults = {"fen": chess.STARTING_FEN, "moves": [], "chess960": False}
        defaults |= {"format": 1, "fill": "fen_only", "depth": 1} | shared
        lines = "".join(json.dumps(defaults | question) + "\n" for question in questions)
        answers = list(map(json.loads, subprocess.check_output(app, input=lines, text=True).splitlines()))
        for answer in answers:
            answer["planes"] = np.frombuffer(base64.b64decode(answer["planes"]), np.float32).reshape(
                112, 8, 8
            )
        return answers

    return ask


def swift_test(package):
    return subprocess.run(
        ["swift", "test"], cwd=package, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_it_builds_without_warnings_and_passes_its_tests(package):
    result = swift_test(package)
    print(result.stdout)  # on a Mac it holds the errors and speeds of Core ML
    assert result.returncode == 0 and "warning:" not in result.stdout and "planes(net:)" in result.stdout


def flip_a_square(vector):
    vector["planes"][40] = f"{int(vector['planes'][40], 16) ^ 1 << 17:016x}"


def flip_an_index(vector):
    vector["legal_moves"][-1]["index"] ^= 1


def flip_a_logit(vector):
    move = vector["legal_moves"][-1]
    move["logit"] = float((np.float32(move["logit"]).view(np.uint32) ^ np.uint32(4)).view(np.float32))


@pytest.mark.parametrize("flip", [flip_a_square, flip_an_index, flip_a_logit])
def test_one_changed_bit_fails_its_tests(flip, package):
    path = package / "Sources/Lc0Proof/Vectors/se-canonical-input.json"
    original = path.read_text()
    vectors = json.loads(original)
    flip(vectors["positions"][5])
    try:
        path.write_text(json.dumps(vectors))
        result = swift_test(package)
    finally:
        path.write_text(original)
    assert result.returncode and "Expectation failed" in result.stdout


@pytest.mark.parametrize(("input_format", "fill"), ENCODINGS)
def test_planes_and_indices_are_the_engines(input_format, fill, ask):
    key = f"format_{input_format}" + ("" if fill == "fen_only" else f"_fill_{fill}")
    answers = ask(reference_positions(), format=input_format, fill=fill)
    for position, planes, answer in zip(
        reference_positions(), np.load(DATA / "planes.npz")[key], answers, strict=True
    ):
        assert np.array_equal(answer["planes"], planes), position["name"]
        assert answer["indices"] == position["index" if input_format < 3 else "canonical_index"]


# From the Chess Programming Wiki's "Perft Results" and "Chess960 Perft Results".
@pytest.mark.parametrize(
    ("fen", "depth", "leaves"),
    [
        (chess.STARTING_FEN, 5, 4865609),
        ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 4, 4085603),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 6, 11030083),
        ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 5, 15833292),
        ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2103487),
        ("bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", 5, 8146062),
        ("2nnrbkr/p1qppppp/8/1ppb4/6PP/3PP3/PPP2P2/BQNNRBKR w HEhe - 1 9", 4, 667366),
        ("b1q1rrkb/pppppppp/3nn3/8/P7/1PPP4/4PPPP/BQNNRKRB w GE - 1 9", 5, 6417013),
    ],
)
def test_perft(fen, depth, leaves, ask):
    assert ask([{"fen": fen, "depth": depth}])[0]["leaves"] == leaves


def game_of(board):
    moves = list(map(str, board.move_stack))
    return {"fen": board.root().fen(en_passant="fen"), "moves": moves, "chess960": board.chess960}


def random_positions(seed):
    """Of games that castle, take en passant and repeat themselves far more often than chance would."""
    choose = random.Random(seed)
    for game in range(12):
        board = chess.Board.from_chess960_pos(choose.randrange(960)) if game % 2 else chess.Board()
        if game % 3 == 0:  # with only kings and rooks, castling and positions without pawns come soon
            for square in chess.SquareSet(board.occupied & ~board.kings & ~board.rooks):
                board.remove_piece_at(square)
        while board.is_valid() and (moves := list(board.legal_moves)) and board.ply() < 250:
            special = [x for x in moves if board.is_castling(x) or board.is_en_passant(x)]
            back = [
                x
                for x in moves
                for old in board.move_stack[-2:-1]
                if x == chess.Move(old.to_square, old.from_square)
            ]
            if special or choose.random() < 0.1:
                yield board.copy()
                yield board.copy(stack=choose.randrange(4))
            board.push(choose.choice(choose.choice([moves, special or back or moves])))


@pytest.mark.parametrize(("input_format", "fill"), [*ENCODINGS, (MAIA3, "fen_only")])
def test_swift_and_python_agree_on_random_games(input_format, fill, ask):
    boards = list(random_positions(f"{input_format} {fill}"))
    questions = list(map(game_of, boards))
    assert len(boards) > 300
    for board, question, answer in zip(
        boards, questions, ask(questions, format=input_format, fill=fill), strict=True
    ):
        assert answer["fen"] == board.fen(en_passant="xfen" if board.move_stack else "fen"), question
        assert answer["indices"] == {x.uci(): i for x, i in policy_indices(board, input_format).items()}, (
            question
        )
        assert np.array_equal(answer["planes"], netconv.encode(board, input_format, history_fill=fill)), (
            question
        )


def outcome_of(board):
    """python-chess's own `claim_draw` would also count a draw that the next move could bring about."""
    if board.is_checkmate():
        return ["checkmate", chess.COLOR_NAMES[not board.turn]]
    draws = {
        "insufficientMaterial": board.is_insufficient_material(),
        "stalemate": board.is_stalemate(),
        "fiftyMoves": board.is_fifty_moves(),
        "threefoldRepetition": board.is_repetition(3),
    }
    return next(([reason, "draw"] for reason, holds in draws.items() if holds), None)


def assert_rules_match_python_chess(board, rules):
    game, outcome = game_of(board), outcome_of(board)
    assert rules["san"] == {move.uci(): board.san(move) for move in board.legal_moves}, game
    assert rules["read"] == {san: uci for uci, san in rules["san"].items()}, game
    by_square = [(square, uci) for square, moves in rules["movesBySquare"].items() for uci in moves]
    assert sorted(by_square) == sorted((uci[:2], uci) for uci in rules["san"]), game
    assert rules.get("outcome") == outcome, game
    times = rules["repetitions"] + 1
    assert board.is_repetition(times) and not board.is_repetition(times + 1), game
    assert rules["saved"] == game | {"version": 1}

    read = chess.pgn.read_game(io.StringIO(rules["pgn"]))
    assert not read.errors and game_of(read.end().board()) == game
    result = {"white": "1-0", "black": "0-1", "draw": "1/2-1/2"}[outcome[1]] if outcome else "*"
    movetext = rules["pgn"].split("\n\n")[1]
    assert read.headers["Result"] == result and max(map(len, movetext.splitlines())) < 80
    assert movetext.split() == read.accept(chess.pgn.StringExporter(headers=False)).split()


def finished_games(seed):
    """Random games at their end, and one ply before it."""
    choose = random.Random(seed)
    for game in range(40):
        board = chess.Board.from_chess960_pos(choose.randrange(960)) if game % 2 else chess.Board()
        while not outcome_of(board):
            board.push(choose.choice(list(board.legal_moves)))
        yield board.copy()
        board.pop()
        yield board


def test_the_rules_match_python_chess_on_random_games(ask):
    boards = [*random_positions("rules"), *finished_games("rules")]
    answers = ask(map(game_of, boards), tags={})
    for board, answer in zip(boards, answers, strict=True):
        assert_rules_match_python_chess(board, answer["rules"])
    assert len({x["rules"]["outcome"][0] for x in answers if "outcome" in x["rules"]}) == 5


PINNED_PAWN = "4k3/2p5/8/KP5r/8/8/8/7N b - - 0 1"
FREE_PAWN = "4k3/2p5/8/KP6/8/8/8/7N b - - 0 1"
TWICE_BACK = "c5" + " Nf2 Ke7 Nh1 Ke8" * 2
GAMES = {
    "Reti v Tartakower, 1910": (
        chess.STARTING_FEN,
        "e4 c6 d4 d5 Nc3 dxe4 Nxe4 Nf6 Qd3 e5 dxe5 Qa5+ Bd2 Qxe5 O-O-O Nxe4 Qd8+ Kxd8 Bg5+ Kc7 Bd8#",
        "checkmate",
    ),
    "Loyd's stalemate": (
        chess.STARTING_FEN,
        "e3 a5 Qh5 Ra6 Qxa5 h5 h4 Rah6 Qxc7 f6 Qxd7+ Kf7 Qxb7 Qd3 Qxb8 Qh7 Qxc8 Kg6 Qe6",
        "stalemate",
    ),
    "the Zaitsev repetition": (
        chess.STARTING_FEN,
        "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 Re1 b5 Bb3 d6 c3 O-O h3 Bb7 d4 Re8" + " Ng5 Rf8 Nf3 Re8" * 2,
        "threefoldRepetition",
    ),
    "en passant by a pinned pawn": (PINNED_PAWN, TWICE_BACK, "threefoldRepetition"),
    "en passant by a free pawn": (FREE_PAWN, TWICE_BACK, None),
    "a lost castling right": ("4k3/8/8/8/8/8/8/R3K3 w Q - 0 1", "Ra2 Ke7 Ra1 Ke8 " * 2, None),
    "99 quiet plies": ("7k/8/6K1/8/8/8/8/R7 w - - 98 90", "Rb1", None),
    "100 quiet plies": ("7k/8/6K1/8/8/8/8/R7 w - - 99 90", "Rb1", "fiftyMoves"),
    "mate on the 100th": ("7k/8/6K1/8/8/8/8/R7 w - - 99 90", "Ra8#", "checkmate"),
    "one knight": ("4k3/8/8/8/8/8/8/1N2K3 w - - 0 1", "", "insufficientMaterial"),
    "a knight each": ("1n2k3/8/8/8/8/8/8/1N2K3 w - - 0 1", "", None),
    "knight and bishop": ("2b1k3/8/8/8/8/8/8/1N2K3 w - - 0 1", "", None),
    "bishops on one colour": ("2b1k3/8/8/8/8/8/8/4KB2 w - - 0 1", "", "insufficientMaterial"),
    "bishops on both colours": ("2b1k3/8/8/8/8/8/8/2B1K3 w - - 0 1", "", None),
    "three queens, one square": ("8/8/1k6/8/4Q2Q/8/8/K6Q w - - 0 1", "", None),
    "a pinned rival": ("4k3/8/8/b7/8/2N5/8/4K1N1 w - - 0 1", "", None),
    "castling that mates": ("4rkr1/4p1p1/8/8/8/8/8/4K2R w K - 0 1", "O-O#", "checkmate"),
}


@pytest.mark.parametrize("chess960", [False, True])
def test_each_rule(chess960, ask):
    questions = [{"fen": fen, "moves": moves.split()} for fen, moves, _ in GAMES.values()]
    answers = ask(questions, chess960=chess960, tags={})
    for (name, (fen, moves, reason)), answer in zip(GAMES.items(), answers, strict=True):
        board = chess.Board(fen, chess960=chess960)
        for san in moves.split():
            board.push_san(san)
        assert answer["rules"].get("outcome", [None])[0] == reason, name
        assert_rules_match_python_chess(board, answer["rules"])


def test_the_planes_count_repetitions_as_the_engine_does(ask):
    (answer,) = ask([{"fen": PINNED_PAWN, "moves": TWICE_BACK.split()[:5]}], tags={})
    assert answer["rules"]["repetitions"] == 1 and not answer["planes"][12].any()


def test_tags_stay_tags(ask):
    tags = {
        "White": 'A "B" \\ é',
        "Black": 'x"\u0301]\r\n\n1. d4',
        "_my tag": "1",
        "FEN": "8",
        "Result": "0-1",
    }
    (answer,) = ask([{"moves": ["e4"]}], tags=tags)
    game = chess.pgn.read_game(io.StringIO(answer["rules"]["pgn"]))
    assert not game.errors and str(game.mainline()) == "1. e4" and answer["rules"]["pgn"].endswith("0-1\n\n")
    written = {"White": tags["White"], "Black": 'x"\u0301]   1. d4', "XmyXtag": "1", "Result": "0-1"}
    assert dict(game.headers) == dict(chess.pgn.Headers()) | written


def test_a_game_saved_in_version_1_opens_whole(ask):
    saved = json.loads(Path(__file__).with_name("saved_game_1.json").read_text())
    (answer,) = ask([{"saved": saved}], tags={})
    assert answer["fen"] == "1N3r2/6k1/8/8/8/8/7P/2KR3R b - - 8 26"
    assert answer["rules"]["outcome"] == ["threefoldRepetition", "draw"]
    assert "20... O-O 21. O-O-O Kg7 22. axb8=N" in answer["rules"]["pgn"]
