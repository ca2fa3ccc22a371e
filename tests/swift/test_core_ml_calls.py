"""Runs the kit's calls of Core ML, and its README's game, against the stand-in in `CoreML.swift`."""

import json
import os
import subprocess

import chess
import pytest
from stand_in_build import ON_LINUX_WITH_SWIFT, command, shared_build, write_package

import netconv

pytestmark = ON_LINUX_WITH_SWIFT


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return command(shared_build(tmp_path_factory), "proof")


def prove(app, folder, logit="1", functions=None, favourites=(), typed="", **metadata):
    """What the program prints for a model that gives `logit`, where the vectors expect 1."""
    metadata = {f"netconv.{key}": text for key, text in (metadata | {"input_format": "1"}).items()}
    move = {"uci": "e2e4", "index": 322, "logit": 1, "probability": 1}
    position = {"fen": chess.STARTING_FEN, "moves": [], "chess960": False, "planes": [], "value": 0.5}
    files = {
        "Models/net.mlpackage": {
            "functions": functions or {"main": [1, 4]},
            "metadata": metadata,
            "logit": logit,
            "favourites": favourites,
        },
        "Vectors/net.json": {
            "input_format": 1,
            "tolerances": {
                name: {"logit": limit, "value": 0, "moves_left": 0}
                for name, limit in [("fp16", 0.1), ("int8", 1)]
            },
            "positions": [position | {"fifty_move_value": 0, "legal_moves": [move]}],
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    home = {"CFFIXED_USER_HOME": str(folder), "HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
    return subprocess.check_output(app, cwd=folder, env=os.environ | home, input=typed, text=True)


def test_the_readmes_game_is_played_to_its_end(tmp_path_factory, tmp_path):
    # For Black, the net's favourites are f6 and then g5.
    favourites = [netconv.move_to_index(chess.STARTING_FEN, move) for move in ("f3", "g4")]
    game = command(shared_build(tmp_path_factory), "game")
    output = prove(game, tmp_path, favourites=favourites, typed="e5\ne4\nd2d4\nQh5\n")
    assert "e5 is not legal" in output and "I play f6" in output and "The game is over: checkmate" in output
    assert "1. e4 f6 2. d4 g5 3. Qh5# 1-0" in output and "no move -1.0 []" in output


def test_padded_rows_are_read_on_every_unit_after_one_compilation(app, tmp_path):
    output = prove(app, tmp_path)
    assert output.count("PASS") == 4 and output.count("compiled") == 1 and "at batch 4" in output
    assert "loaded main on cpuAndNeuralEngine" in output


def test_fixed_batches_use_their_functions(app, tmp_path):
    output = prove(app, tmp_path, functions={"main": [8], "batch_1": [1]}, fixed_batches="8,1")
    assert output.count("PASS") == 4 and "at batch 1," in output and "at batch 8" in output


@pytest.mark.parametrize(
    ("logit", "words"), [("0", "only zeros"), ("nan", "not finite"), ("inf", "not finite")]
)
def test_a_dead_policy_is_an_error(logit, words, app, tmp_path):
    assert prove(app, tmp_path, logit).count(words) == 4


@pytest.mark.parametrize(("precision", "verdict"), [("fp16", "FAIL"), ("int8", "PASS")])
def test_each_precision_has_its_tolerance(precision, verdict, app, tmp_path):
    output = prove(app, tmp_path, "1.5", precision=precision)
    assert output.count(verdict) == 4 and f"positions per second in {precision}" in output


def test_a_damaged_cache_is_compiled_again(app, tmp_path):
    prove(app, tmp_path)
    next(tmp_path.rglob("0.mlmodelc")).write_text("damaged")
    output = prove(app, tmp_path)
    assert output.count("PASS") == 4 and output.count("compiled") == 1


def test_a_model_that_never_loads_is_compiled_once_for_each_try(app, tmp_path):
    output = prove(app, tmp_path, functions={"other": [1]})
    assert output.count("FAIL") == output.count("compiled") == 4


def test_the_ios_simulator_uses_the_cpu(tmp_path):
    output = prove(command(write_package(tmp_path, in_simulator=True), "proof"), tmp_path)
    assert output.count("loaded") == output.count("on cpuOnly") == output.count("PASS") == 1
