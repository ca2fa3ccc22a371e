"""`netconv eval`, and position files as people save them."""

import json

import chess
import numpy as np
import pytest

import netconv
from helpers import (
    PLAIN,
    SE,
    TRAINED,
    Case,
    assert_refused,
    board_of,
    call,
    call_json,
    needs_reference,
    net_path,
    reference_positions,
)
from netconv.chess.encoding import policy_indices
from netconv.chess.positions import builtin_positions, read_boards
from netconv.model.moves import all_moves

START = chess.STARTING_FEN
ENDING = "8/8/8/4k3/8/8/4P3/4K3 w - - 7 50"


@pytest.mark.parametrize("command", [None, "coreml", "onnx", "wrap", "savedmodel", "keras"])
@pytest.mark.parametrize(
    "name", ["se-canonical-input", *(pytest.param(x, marks=needs_reference) for x in TRAINED)]
)
def test_gives_lc0s_probabilities(name, command, tmp_path):
    model, expected = net_path(name), Case(name).expected
    if command:
        call(command, model, "-o", tmp_path, "--precision", "fp32", "--no-verify")
        model = next(tmp_path.iterdir())
    positions = reference_positions()[: len(expected["policy"])]
    (tmp_path / "fens").write_text("".join(f"{x['fen']} moves {' '.join(x['moves'])}\n" for x in positions))

    lines = call("eval", model, "--positions", tmp_path / "fens", "--json").stdout.splitlines()
    for line, position, logits, value in zip(
        lines, positions, expected["policy"], expected["value"], strict=True
    ):
        result, indices = json.loads(line), position["canonical_index" if "canonical" in name else "index"]
        assert result["fen"] == board_of(position).fen()
        assert {move["uci"]: move["index"] for move in result["moves"]} == indices
        probabilities = [move["probability"] for move in result["moves"]]
        powers = np.exp(logits[[move["index"] for move in result["moves"]]])
        assert (
            probabilities
            == sorted(probabilities, reverse=True)
            == pytest.approx(powers / powers.sum(), abs=1e-3)
        )
        assert np.ravel(result["wdl" if value.size == 3 else "value"]) == pytest.approx(
            np.ravel(value), abs=1e-3
        )
        assert ("moves_left" in result) == ("moves_left" in expected)


def test_moves_in_any_notation():
    results = [
        call_json("eval", SE, "--moves", x) for x in ("e2e4 e7e5 g1f3", "1. e4 e5 2.Nf3!? *", "e4, e7e5, Nf3")
    ]
    assert results[0] == results[1] == results[2]
    assert netconv.evaluate(SE, "startpos moves e4 e5 Nf3").to_json() == results[0] | {
        "wdl": tuple(results[0]["wdl"])
    }
    # The same position without its history is another input.
    assert call_json("eval", SE, "--fen", results[0]["fen"])["wdl"] != results[0]["wdl"]


def test_the_picture():
    text = call("eval", SE, "--moves", "e4").stdout
    assert "4  . . . . P . . ." in text and "Black to move" in text and "moves left" in text


def test_a_finished_game_has_no_moves(tmp_path):
    assert call_json("eval", SE, "--moves", "f3 e5 g4 Qh4#")["moves"] == []
    assert "Stalemate" in call("eval", SE, "--fen", "7k/5Q2/6K1/8/8/8/8/8 b - -").stdout
    assert netconv.verify(SE, netconv.to_onnx(SE, tmp_path), ["startpos moves f3 e5 g4 Qh4#"]).passed


def test_a_board_that_the_caller_plays_on():
    def game():
        board = chess.Board()
        for move in ("e4", "e5"):
            board.push_san(move)
            yield board

    assert [result.fen.split()[1] for result in netconv.evaluate(SE, game())] == ["b", "w"]


def test_bad_arguments():
    assert_refused(call("eval", SE, "--moves", "e4 e4"), "--moves", "illegal move 'e4'")
    assert_refused(call("eval", SE, "--fen", "8/8/8/8/8/8/8/8 w - - 0 1"), "--fen", "illegal position")
    assert_refused(call("eval", SE, "--fen", "nonsense"), "not a FEN")
    assert_refused(call("eval", SE, "--fen", START, "--positions", "x"), "--positions", code=2)
    assert_refused(call("eval", SE, "--input-format", 3), "input format 1, not 3")


LINES = f"""# Müller's positions

{START}
  {ENDING}  # a comment
8/8/8/4k3/8/8/4P3/4K3 w - -
8/8/8/4k3/8/8/4P3/4K3 w - - bm Kd2; id "hmvc 3"; hmvc 7; fmvn 50;
position startpos moves e2e4
"""
GAMES = """% exported
[White "Müller"]

[Result "1-0"]

1. e4 {a comment

over lines} e5 $1 (1... c5 2. Nf3 (2. c3)) ; and another

2. Nf3 1-0
[SetUp "1"]
[FEN "8/8/8/4k3/8/8/4P3/4K3 w - - 7 50"]
50. Kd2 *
1. d4
1. c4
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_files_as_people_save_them(encoding, newline, tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text, encoding, newline=newline)
        return list(read_boards(tmp_path / "file"))

    boards = read(LINES)
    assert [x.fen() for x in boards[:4]] == [START, ENDING, ENDING.replace("7 50", "0 1"), ENDING]
    assert [len(x.move_stack) for x in boards] == [0, 0, 0, 0, 1]
    histories = [" ".join(move.uci() for move in x.move_stack) for x in read(GAMES)]
    assert histories == ["", "e2e4", "e2e4 e7e5", "e2e4 e7e5 g1f3", "", "e1d2", "", "d2d4", "", "c2c4"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{START}\n\nhello\n", ["line 3", "not a FEN"]),
        (f"{START} moves e4 Ke2\n", ["line 1", "illegal move 'Ke2'"]),
        ("4k3/8/8/8/8/8/8/K3R3 w - - 0 1\n", ["line 1", "illegal position"]),
        ("8/8/8/4k3/8/8/4P3/4K3 w - - x 1\n", ["line 1", "unexpected text"]),
        ('[Event "x"]\n\n1. e4 e5\n2. Ke3 Nf6\n3. d4 *\n', ["line 4", "Ke3"]),
        ('[Event "x"]\n\n1. e4 e5\n2. Sf3 *\n', ["line 4", "'Sf3' is not a move"]),
        ('[Variant "Atomic"]\n\n1. e4 *\n', ["does not play atomic"]),
        ('[Event "x"]\n\n1. e4 {oops *\n\n[Event "y"]\n1. d4 {ok} d5 *\n', ["line 3", "never closed"]),
        ("4k3/8/8/8/8/8/8/4K3 w KQkq - 0 1\n", ["line 1", "w KQkq"]),
        ("\x1f\x8b\0", ["not a text file"]),
        ("# nothing\n", ["no positions"]),
    ],
)
def test_a_bad_line_is_reported_with_its_number(text, words, tmp_path):
    (tmp_path / "file").write_text(text)
    result = call("eval", PLAIN, "--positions", tmp_path / "file", "--json")
    assert result.exit_code == 1
    assert all(word in result.stderr for word in [str(tmp_path / "file"), *words]), result.stderr
    assert len(result.stdout.splitlines()) == text.startswith(f"{START}\n")


def test_even_the_first_builtin_positions_cover_the_special_rules():
    boards = builtin_positions(6)
    assert {board.turn for board in boards} == {chess.WHITE, chess.BLACK}
    assert any(board.has_legal_en_passant() for board in boards)
    assert any(board.is_repetition(2) for board in boards)
    assert any(board.halfmove_clock > 90 for board in boards)
    assert any(board.is_castling(move) for board in boards for move in board.legal_moves)
    promotions = {index for index, move in enumerate(all_moves()) if move.promotion}
    assert promotions <= {index for board in boards for index in policy_indices(board).values()}
    assert len(builtin_positions()) == 64
