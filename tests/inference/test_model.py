"""`netconv.Model` gives Lc0's own numbers as arrays."""

import chess
import numpy as np
import pytest

import netconv
from helpers import DATA, SE, Case, board_of, net_path, reference_positions

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
MATED, STALEMATED = "7k/6Q1/6K1/8/8/8/8/8 b - - 0 1", "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"


@pytest.mark.parametrize("as_onnx", [False, True])
@pytest.mark.parametrize("name", ["se-conv-policy", "se-canonical-input", "classical-text-v2"])
def test_the_arrays_hold_the_engines_results(name, as_onnx, tmp_path):
    path, expected, positions = net_path(name), Case(name).expected, reference_positions()[:8]
    model = netconv.Model(netconv.to_onnx(path, tmp_path, batch=3, verify=False) if as_onnx else path)
    found = model.predict(map(board_of, positions * 9))  # This is more than one batch.
    assert found.policy.shape == (72, 1858) and model.input_format == netconv.load(path).input_format

    for row, position in enumerate(positions * 9):
        board, logits = board_of(position), expected["policy"][row % 8]
        indices = [netconv.move_to_index(board, move, model.input_format) for move in board.legal_moves]
        policy = np.zeros(1858)
        policy[indices] = np.exp(logits[indices]) / np.exp(logits[indices]).sum()
        assert np.abs(found.policy[row] - policy).max() < 1e-4
        assert np.count_nonzero(found.policy[row]) == len(indices)
        assert (
            found.best_moves[row] == netconv.index_to_move(board, policy.argmax(), model.input_format).uci()
        )
    value = expected["value"].reshape(8, -1)
    assert found.value[:8] == pytest.approx(
        value @ [1, 0, -1] if value.shape[1] == 3 else value[:, 0], abs=1e-4
    )
    assert (found.wdl is not None) == (value.shape[1] == 3)
    assert (found.moves_left is not None) == ("moves_left" in expected)


def test_the_rules_decide_where_the_game_is_over():
    found = netconv.Model(SE).predict([MATED, STALEMATED])
    assert found.wdl.tolist() == [[0, 0, 1], [0, 1, 0]] and found.value.tolist() == [-1, 0]
    assert found.best_moves == [None, None] and not found.policy.any() and not found.moves_left.any()


def test_each_position_may_have_its_own_rating():
    model, ratings = netconv.Model(MAIA3), np.arange(600, 2700, 30)
    together = model.predict([chess.Board()] * len(ratings), rating=ratings, opponent_rating=1500).policy
    for row in (0, 69):
        alone = netconv.evaluate(MAIA3, chess.Board(), rating=int(ratings[row]), opponent_rating=1500).moves[
            0
        ]
        assert together[row, alone.index] == pytest.approx(alone.probability, abs=1e-4)
    assert np.abs(together[0] - together[69]).max() > 0.01


def test_a_board_that_is_played_on_is_taken_as_it_was():
    def playing():
        board = chess.Board()
        for move in ("e4", "e5", "Nf3"):
            board.push_san(move)
            yield board

    model = netconv.Model(MAIA3)
    copies = model.predict([board.copy() for board in playing()], rating=1500)
    assert np.array_equal(model.predict(playing(), rating=1500).policy, copies.policy)


@pytest.mark.parametrize(
    ("net", "positions", "rating", "cause"),
    [
        (SE, ["startpos"], 1500, "needs a Maia-3"),
        (MAIA3, ["startpos"] * 3, [1500, 1600], "3 positions, but 2 ratings"),
        (MAIA3, ["startpos"], "high", "must be a number"),
        (MAIA3, ["startpos"], [float("nan")], "must be a number"),
        (SE, [], None, "empty"),
    ],
)
def test_wrong_calls(net, positions, rating, cause):
    with pytest.raises(netconv.NetconvError, match=cause):
        netconv.Model(net).predict(positions, rating=rating)


def test_a_maia3_cannot_have_the_engines_interface(tmp_path):
    with pytest.raises(netconv.NetconvError, match="Lc0 cannot play a Maia-3"):
        netconv.to_onnx(MAIA3, tmp_path, interface="lc0")
