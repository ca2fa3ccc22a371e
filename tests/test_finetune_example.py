"""From a net and a PGN to a tuned net, as `examples/finetune.py` does it."""

import itertools
import re
import subprocess
import sys

import chess
import pytest
from tuning_helpers import edge_games

import netconv
from helpers import ROOT


@pytest.fixture
def games(tmp_path):
    return edge_games(tmp_path / "games.pgn")


def test_read_positions_gives_each_board_with_its_move(games):
    pairs = list(netconv.read_positions(games))
    assert [move for _, move in pairs].count(None) == 30
    for (board, move), (following, _) in itertools.pairwise(pairs):
        assert following.move_stack == ([*board.move_stack, move] if move else [])
    own = [(board, move) for board, move in netconv.read_positions(str(games), player="edge") if move]
    assert len(own) > 500 and all(move == min(board.legal_moves, key=chess.Move.uci) for board, move in own)
    with pytest.raises(netconv.NetconvError, match="no game of 'Egde'"):
        list(netconv.read_positions(games, player="Egde"))


@pytest.mark.repeat
def test_the_net_learns_one_players_moves(games, tmp_path):
    net = ROOT / "examples/untrained.pb.gz"
    flags = ["--player=Edge", "--epochs=15", "--rate=0.01", "-o", tmp_path]
    result = subprocess.run(
        [sys.executable, ROOT / "examples/finetune.py", net, games, *flags], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    before, after = map(float, re.findall(r"([\d.]+)%", result.stdout))
    assert after > before + 30
    for export in ("finetuned.mlpackage", "finetuned.onnx"):
        assert netconv.verify(tmp_path / "finetuned.pb.gz", tmp_path / export, max_kl=1e-3).passed
    assert netconv.evaluate(tmp_path / "finetuned.keras", "startpos").moves[0].uci == "a2a3"
