"""`netconv eval`."""

import json

import chess
import numpy as np
import pytest

import netconv
from helpers import (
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
from netconv.encoding.planes import policy_indices
from netconv.games.positions import builtin_positions
from netconv.model.moves import all_moves

START = chess.STARTING_FEN
ENDING = "8/8/8/4k3/8/8/4P3/4K3 w - - 7 50"


@pytest.mark.parametrize("command", [None, "coreml", "onnx", "wrap", "savedmodel", "keras"])
@pytest.mark.parametrize(
    "name", ["se-canonical-input", *(pytest.param(x, marks=needs_reference) for x in TRAINED)]
)
@pytest.mark.sample("se-canonical-input-*", "maia-1100-None")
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
    mated = call_json("eval", SE, "--moves", "f3 e5 g4 Qh4#")
    assert (mated["moves"], mated["wdl"], mated["moves_left"]) == ([], [0, 0, 1], 0)
    assert "%" not in call("eval", SE, "--moves", "f3 e5 g4 Qh4#").stdout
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


def test_even_the_first_builtin_positions_cover_the_special_rules():
    boards = builtin_positions(6)
    assert {board.turn for board in boards} == {chess.WHITE, chess.BLACK}
    assert any(board.has_legal_en_passant() for board in boards)
    assert any(board.is_repetition(2) for board in boards)
    assert any(board.halfmove_clock > 90 for board in boards)
    assert any(board.is_castling(move) for board in boards for move in board.legal_moves)
    promotions = {index for index, move in enumerate(all_moves()) if move.promotion}
    assert promotions <= {index for board in boards for index in policy_indices(board).values()}


def test_a_pgn_gets_its_games(tmp_path):
    ranked = [move["uci"] for move in call_json("eval", SE)["moves"]]
    path = tmp_path / "games.pgn"
    path.write_text(f'1. {ranked[0]} * [Variant "Horde"] * 1. {ranked[2]} * 1. {ranked[3]} *')
    lines = list(map(json.loads, call("eval", SE, "--positions", path, "--json").stdout.splitlines()))
    assert [(x["game"], x["ply"], x["played"]) for x in lines] == [
        (1, 0, ranked[0]), (1, 1, None), (3, 0, ranked[2]), (3, 1, None), (4, 0, ranked[3]), (4, 1, None)
    ]  # fmt: skip
    path.write_text(START)
    assert "game" not in call_json("eval", SE, "--positions", path)


@pytest.mark.parametrize("name", ["se-canonical-input", "classical-text-v2", "transformer-rpe-smolgen"])
def test_a_long_run_gives_the_numbers_of_a_short_one(name, tmp_path):
    boards = builtin_positions()
    for model in (net_path(name), netconv.to_onnx(net_path(name), tmp_path, interface="lc0", verify=False)):
        results = list(netconv.evaluate(model, boards * 3))
        for first, last in zip(results[: len(boards)], results[-len(boards) :], strict=True):
            assert {x.uci: x.probability for x in last.moves} == pytest.approx(
                {x.uci: x.probability for x in first.moves}, abs=1e-4
            )
            assert (last.wdl or last.value) == pytest.approx(first.wdl or first.value, abs=1e-4)
