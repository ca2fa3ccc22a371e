"""XBoard runs whole games between two launchers, through its adapter PolyGlot. Run `make test-uci`."""

import os
import shlex
import subprocess

import chess.pgn
import pytest

import netconv
from helpers import DATA, SE, call

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
pytestmark = pytest.mark.skipif(not os.environ.get("NETCONV_XBOARD"), reason="run `make test-uci`")


def test_a_match(tmp_path):
    assert call("uci", MAIA3, "--temperature=0", "--launcher", tmp_path / "maia3").exit_code == 0
    assert call("uci", SE, "--launcher", tmp_path / "lc0").exit_code == 0
    command = """timeout 300 xvfb-run --auto-servernum xboard -matchGames 2 -timeControl 5
        -fcp ./maia3 -fUCI -firstOptions Elo=900 -scp ./lc0 -sUCI -secondOptions Seed=1
        -ponderNextMove true -animateMoving false
        -popupExitMessage false -saveSettingsOnExit false -soundMove "" -saveGameFile games.pgn"""
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{os.environ['PATH']}:/usr/games"}
    subprocess.run(shlex.split(command), cwd=tmp_path, env=environment, check=True)

    model = netconv.Model(MAIA3)
    with (tmp_path / "games.pgn").open() as file:
        for color in (chess.WHITE, chess.BLACK):
            game = chess.pgn.read_game(file)
            # The rules ended the game, and not a forfeit.
            assert not game.errors and game.end().board().is_game_over(claim_draw=True)
            own = [node for node in game.mainline() if node.parent.turn() == color]
            expected = model.predict([node.parent.board() for node in own], rating=900).best_moves
            assert [node.move.uci() for node in own] == expected
