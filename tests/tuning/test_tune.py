"""`netconv tune`"""

import io
import json
import os
import shutil
import sys

import numpy as np
import pytest
from tuning_helpers import edge_games

import netconv
from helpers import DATA, ROOT, assert_refused, call, call_json, edited, net_path
from netconv.cli import process
from netconv.encoding.batch import Batch, in_chunks
from netconv.encoding.encoding import CLASSICAL, ENCODINGS
from netconv.games.files import read_games
from netconv.games.positions import builtin_positions
from netconv.games.ratings import HIGHEST_RATING
from netconv.games.selection import Selection
from netconv.inference.prediction import BatchResult
from netconv.model.contract import RATING_PLANES, Outputs
from netconv.tuning.examples import ExampleFile, Examples, _packed
from netconv.tuning.held_out import _MOVE, Measurement
from netconv.tuning.training import Recipe, held_out_count, train

NET, MAIA3 = ROOT / "examples/untrained.pb.gz", DATA / "maia3/briefly-trained.pt"
QUICKLY = {"player": "Edge", "epochs": 3, "rate": 0.003}
FLAGS = [f"--{name}={value}" for name, value in QUICKLY.items()]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    return edge_games(tmp_path_factory.mktemp("games") / "games.pgn")


def held_out_of(games, folder):
    (folder / "held-out.pgn").write_text("\n\n[Event".join(["", *games.read_text().split("[Event")[5::5]]))
    return folder / "held-out.pgn"


def test_the_report_holds_for_the_written_net_and_a_bad_game_costs_only_itself(games, tmp_path):
    net = edited(NET, tmp_path / "net.pb.gz", lambda message: setattr(message, "license", b"CC0"))
    (tmp_path / "bad.pgn").write_text('[White "Edge"]\n\n1. e4 e5 2. Ke3 *\n')
    shutil.copy(games, tmp_path / "copy.pgn")
    files = ["--positions", tmp_path / "bad.pgn", games, "--positions", tmp_path / "copy.pgn"]
    result = call("tune", net, *files, *FLAGS, "--json")
    assert result.exit_code == 1 and "Ke3" in result.stderr and "left out 30 copies" in result.stderr
    report, tuned = json.loads(result.stdout), tmp_path / "net.tuned.pb.gz"
    assert (report["verdict"], report["training_games"], report["held_out_games"]) == ("better", 24, 6)
    assert report["path"] == str(tuned) and netconv.load(tuned).file.license == "CC0"
    assert "from net.pb.gz, on 24 games" in call("info", tuned).stdout
    assert f"was tuned on {games}" in call("score", tuned, "--positions", games, "--from-ply=29").stderr
    assert report["held_out"]["opening"]["moves"] == 30 and report["mean_value_change"] < 0.05
    for part, ply in (("all", 0), ("later", 10)):
        scores = netconv.score([net, tuned], held_out_of(games, tmp_path), player="Edge", from_ply=ply)
        for score, when in zip(scores, ("before", "after"), strict=True):
            for key in ("top_1", "mean_log_probability"):
                assert report["held_out"][part][key][when] == pytest.approx(getattr(score, key), abs=1e-4)


@pytest.mark.repeat
def test_training_that_does_harm_leaves_the_original_weights(games, tmp_path):
    result = call("tune", NET, "--positions", games, "--player=Dice", "--rate=10", "-o", tmp_path)
    assert result.exit_code == 0 and "has the original weights" in result.stderr
    assert "from ply 10" in result.stdout and "+0.0 (" in result.stdout
    assert netconv.verify(NET, tmp_path / "untrained.tuned.pb.gz").logit_error.worst == 0


@pytest.mark.repeat
def test_the_seed_decides_the_bytes(games, tmp_path):
    runs = (netconv.tune(NET, games, tmp_path, seed=seed, force=True, **QUICKLY) for seed in (0, 1, 0))
    first, other, again = (run.path.read_bytes() for run in runs)
    assert first == again != other


@pytest.mark.repeat
@pytest.mark.parametrize(
    "net", [MAIA3, *map(net_path, ["classical-text-v2", "se-conv-policy"])], ids=lambda path: path.name
)
def test_other_kinds_of_net_learn_and_convert(net, games, tmp_path):
    tuned = netconv.tune(net, [games], tmp_path, **QUICKLY)
    assert tuned.verdict == "better"
    assert tuned.path.name.endswith(".tuned.keras" if net == MAIA3 else ".tuned.pb.gz")
    [score] = netconv.score(netconv.to_onnx(tuned), held_out_of(games, tmp_path), player="Edge")
    reported = tuned.held_out["all"].mean_log_probability.after
    assert score.mean_log_probability == pytest.approx(reported, abs=1e-3)


@pytest.mark.repeat
def test_too_few_games_and_an_unknown_player(games, tmp_path):
    few = edge_games(tmp_path / "few.pgn", 4)
    assert_refused(call("tune", NET, "--positions", few, "-o", tmp_path), few, "needs 5 games")
    assert_refused(call("tune", NET, "--positions", games, "--player=Egde", "-o", tmp_path), "'Edge'")
    assert list(tmp_path.iterdir()) == [few]


@pytest.mark.repeat
def test_several_accounts_and_a_rating(tmp_path, monkeypatch):
    games, ratings = edge_games(tmp_path / "games.pgn", 6), set()
    games.write_text(games.read_text().replace("Edge", "edge_online", 3))
    monkeypatch.setattr("netconv.tuning.tune.train", note_ratings(ratings))
    flags = ["--positions", games, "--player=Edge", "--player=edge_online", "--rating=2100", "-o", tmp_path]
    report = call_json("tune", MAIA3, *flags)
    assert report["training_games"] + report["held_out_games"] == 6
    assert [*ratings] == [pytest.approx(2100 / HIGHEST_RATING)]
    assert_refused(call("tune", NET, *flags), "Maia-3", code=2)


def note_ratings(ratings):
    def train(learner, file, training, *_):
        for examples in file.batches(training):
            ratings.update(examples.planes[:, RATING_PLANES].ravel().tolist())

    return train


def test_a_wrong_call_shows_before_any_game_is_read(tmp_path, monkeypatch):
    net, notes = shutil.copy(NET, tmp_path), tmp_path / "notes.txt"
    notes.write_text("mine")

    def tune(*flags, net=net):
        return call("tune", net, "--positions", tmp_path / "missing.pgn", *flags)

    assert_refused(tune("-o", net, "--force"), "is the input")
    assert_refused(tune("--positions", notes, "-o", notes, "--force"), "is the input")
    assert_refused(tune("-o", notes), "--force")
    assert_refused(tune("-o", notes / "net.pb.gz"), "not a folder")
    assert_refused(tune("-o", tmp_path / "x.pb.gz", net=MAIA3), ".keras", code=2)
    for flag in ("--epochs=0", "--rate=nan", "--seed=-1"):
        assert_refused(tune(flag), "must be", code=2)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert_refused(tune(), "needs TensorFlow", "pip install")
    assert notes.read_text() == "mine"


def counting(positions, encoding=CLASSICAL):
    """The results of a net whose logits are their own indices, in thousandths."""
    for chunk in in_chunks(positions, 100):
        logits = np.tile(np.arange(1858, dtype=np.float32) / 1000, (len(chunk), 1))
        yield BatchResult(Batch.of(chunk, encoding), Outputs(logits, np.zeros((len(chunk), 3)), None))


@pytest.mark.parametrize("input_format", ENCODINGS)
def test_packing_loses_nothing(input_format):
    [result] = counting(builtin_positions(), ENCODINGS[input_format])
    batch, examples = result.batch, Examples(_packed(result))
    np.testing.assert_array_equal(examples.planes, batch.planes, strict=True)
    for policy, moves in zip(examples.base_policy, batch.legal_moves, strict=True):
        indices = np.array(sorted(moves.values()))
        assert list(np.flatnonzero(policy)) == list(indices)
        assert policy[indices] == pytest.approx(
            np.exp(indices / 1000) / np.exp(indices / 1000).sum(), rel=1e-3
        )


@pytest.fixture
def file(games):
    file = ExampleFile(io.BytesIO())
    file.fill(counting(Selection(("Edge",)).positions(read_games([games]))))
    return file


def test_whole_games_are_held_out(file):
    training, held_out = (
        {int(game) for x in file.batches(part) for game in x.records["game"]} for part in file.split(3)[:2]
    )
    assert held_out == {10, 20, 30} and training == set(range(1, 31)) - held_out
    assert [held_out_count(games) for games in (5, 200, 2000, 20_000)] == [1, 20, 120, 300]


def test_the_same_moves_never_fall_on_both_sides(games, tmp_path):
    (tmp_path / "renamed.pgn").write_text(games.read_text().replace("Dice", "Someone"))
    file = ExampleFile(io.BytesIO())
    positions = Selection(("Edge",)).positions(read_games([games, tmp_path / "renamed.pgn"]))
    file.fill(counting(positions))
    _, held_out, count = file.split(4)
    numbers = {int(game) for x in file.batches(held_out) for game in x.records["game"]}
    assert (count, numbers) == (8, {7, 15, 22, 30, 37, 45, 52, 60})


@pytest.mark.parametrize(("plies", "fit"), [((0, 9, 10, 11), -3.5), ((0, 1, 2, 3), -2.5)])
def test_the_later_fit_leaves_out_the_opening_if_there_are_other_moves(plies, fit):
    moves = np.zeros(4, _MOVE)
    moves["ply"], moves["log_probability"] = plies, (-1, -2, -3, -4)
    assert Measurement(moves).later_fit() == fit


class Overfitting:
    """Stands for a net of one weight that training takes from 0 to 1. Later moves fit best at 0.75."""

    def __init__(self):
        self.weights = [0.0]

    def trainer(self, rate, steps):
        return lambda examples, policy: setattr(self, "weights", [1.0])

    def measured(self, *_):
        moves, [weight] = np.zeros(2, _MOVE), self.weights
        moves["ply"], moves["log_probability"] = (0, 10), (weight - 2, -1 - (weight - 0.75) ** 2)
        return Measurement(moves)


def test_a_memorised_opening_does_not_decide_which_weights_are_kept(file, monkeypatch):
    learner = Overfitting()
    monkeypatch.setattr(Measurement, "of", Overfitting.measured)
    assert train(learner, file, *file.split(3)[:2], learner.measured(), Recipe())
    assert learner.weights == [0.75]


def test_training_sees_the_gpus_that_the_user_chose(monkeypatch):
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": "-1"})
    monkeypatch.setattr(process, "_VISIBLE_GPUS", None)
    process.allow_gpus()
    assert "CUDA_VISIBLE_DEVICES" not in os.environ
