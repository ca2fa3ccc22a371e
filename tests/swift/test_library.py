"""Builds a generated package with Swift, and holds it to the engine, to published counts and to Python."""

import base64
import json
import os
import random
import subprocess
from pathlib import Path

import chess
import numpy as np
import pytest

import netconv
from helpers import DATA, SE, net_path, reference_positions
from netconv.chess.encoding import policy_indices
from netconv.model.contract import LC0_INPUT_FORMATS
from swift_app import build_app

pytestmark = pytest.mark.skipif(not os.environ.get("NETCONV_SWIFT"), reason="run `make test-swift`")

ENCODINGS = [*((number, "fen_only") for number in LC0_INPUT_FORMATS), (1, "no"), (1, "always")]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    nets = [SE, net_path("se-canonical-input"), net_path("classical-text-v2")]
    return netconv.to_swift(nets, tmp_path_factory.mktemp("swift") / "Nets", batch=[1, 4]).path


@pytest.fixture(scope="module")
def ask(package):
    app = build_app(Path(__file__).with_name("driver.swift"), package)

    def ask(questions, **shared):
        defaults = {"moves": [], "chess960": False, "format": 1, "fill": "fen_only", "depth": 1} | shared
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


@pytest.mark.parametrize(("input_format", "fill"), ENCODINGS)
def test_swift_and_python_agree_on_random_games(input_format, fill, ask):
    boards = list(random_positions(f"{input_format} {fill}"))
    questions = [
        {"fen": x.root().fen(en_passant="fen"), "moves": list(map(str, x.move_stack)), "chess960": x.chess960}
        for x in boards
    ]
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
