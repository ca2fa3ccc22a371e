"""Maia-3 in every format, against the results of its authors' code."""

import json
from dataclasses import replace
from functools import cache
from itertools import islice

import chess
import numpy as np
import pytest

import netconv
from helpers import (
    DATA,
    HAS_CORE_AI,
    REFERENCE,
    SE,
    TOLERANCES,
    assert_refused,
    call,
    call_json,
    load_runnable,
    needs_reference,
    tuned,
)
from netconv.encoding.batch import ratings_of
from netconv.formats.onnx.ops import OnnxOps
from netconv.formats.opening import open_source
from netconv.games.builtin import calibration_positions
from netconv.games.positions import builtin_positions
from netconv.model import moves
from netconv.model.contract import MAIA3

NAMES = ["pooled", "per-square", "briefly-trained"]
POOLED, PER_SQUARE, TRAINED = (DATA / "maia3" / f"{name}.pt" for name in NAMES)


@cache
def authors_results(name):
    """The planes, and for each position the logits by index and win/draw/loss."""
    planes, results = [], []
    for case in json.loads((DATA / "maia3" / f"{name}.json").read_text()):
        board = chess.Board(case["fen"])
        for move in case["moves"]:
            board.push_uci(move)
        planes.append(
            netconv.encode(board, MAIA3, rating=case["rating"], opponent_rating=case["opponent_rating"])
        )
        logits = {netconv.move_to_index(board, move, MAIA3): logit for move, logit in case["logits"].items()}
        assert len(logits) == board.legal_moves.count()
        results.append((logits, case["wdl"]))
    return np.stack(planes), results


def assert_matches(model, name, precision="fp32", count=None):
    planes, results = authors_results(name)
    policy, value, _ = TOLERANCES[name == "briefly-trained", precision]
    outputs = model.run(planes[:count])
    for row, (logits, wdl) in enumerate(results[:count]):
        assert np.abs(outputs.policy[row, list(logits)] - list(logits.values())).max(initial=0) <= policy
        assert np.abs(outputs.value[row] - wdl).max() <= value


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_matches(name):
    assert_matches(load_runnable(DATA / "maia3" / f"{name}.pt"), name)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "command",
    [
        *("onnx", "onnx --precision=fp16", "onnx --opset=13", "onnx --via=keras"),
        *("coreml", "coreml --precision=fp32", "coreml --batch=1,8 --fixed-batches", "coreml --via=keras"),
        *("keras", "savedmodel"),
        *(["coreai", "coreai --precision=fp32"] if HAS_CORE_AI else []),
    ],
)
@pytest.mark.sample("onnx-*", "coreml-*")
def test_every_format_matches(command, name, tmp_path):
    done = call_json(*command.split(), DATA / "maia3" / f"{name}.pt", "-o", tmp_path)
    assert (done["verification"]["verdict"], done["warnings"]) == ("pass", [])
    model = load_runnable(done["output"])
    assert model.metadata.input_format == str(MAIA3)
    assert_matches(model, name, model.scheme.precision)
    if command in ("coreml", "coreml --batch=1,8 --fixed-batches"):
        assert call_json("check", done["output"])["findings"] == []


@pytest.mark.parametrize("fault", ["castling", "knights"])
def test_a_conversion_finds_a_wrong_move_that_depends_on_the_board(fault, tmp_path, monkeypatch):
    def without_some_pieces(self, vector, runs, name):
        places = moves.places(runs)
        if name == "policy_pieces":  # plane 12 is empty
            places[slice(-2, None) if fault == "castling" else slice(-2)] = 12 * 64
        return self.pick(vector, places, name)

    monkeypatch.setattr(OnnxOps, "take_runs", without_some_pieces)
    result = call("onnx", TRAINED, "-o", tmp_path)
    assert "broken" in result.stderr or "drifts" in result.stderr


@pytest.mark.parametrize(
    "boards", [builtin_positions(6), calibration_positions(128)], ids=["proof", "calibration"]
)
def test_the_fewest_positions_cover_ratings_castling_and_knights(boards):
    ratings = [ratings_of(board).mover for board in boards]
    assert min(ratings) < 1100 and max(ratings) > 2200
    assert any(board.is_castling(move) for board in boards for move in board.legal_moves)
    assert any(move.promotion == chess.KNIGHT for board in boards for move in board.legal_moves)


def test_ratings_come_from_the_flags_the_tags_or_the_default(tmp_path):
    def wdl(position, **ratings):
        return pytest.approx(netconv.evaluate(TRAINED, position, **ratings).wdl, abs=1e-6)

    def of_game(tags, *flags):
        (tmp_path / "game.pgn").write_text(f"{tags}\n\n1. e4 *")
        lines = call("eval", TRAINED, "--positions", tmp_path / "game.pgn", "--json", *flags).stdout
        return [tuple(json.loads(line)["wdl"]) for line in lines.splitlines()]

    tags, start, second = '[WhiteElo "900"] [BlackElo "2400"]', "startpos", "startpos moves e4"
    assert of_game(tags) == [
        wdl(start, rating=900, opponent_rating=2400),
        wdl(second, rating=2400, opponent_rating=900),
    ]
    assert (
        of_game(tags)[0]
        != wdl(start)
        == netconv.evaluate(TRAINED, start, rating=1500, opponent_rating=1500).wdl
    )
    assert of_game(tags, "--rating=1100")[1] == wdl(second, rating=1100, opponent_rating=1100)
    assert of_game(tags, "--opponent-rating=1100")[1] == wdl(second, rating=2400, opponent_rating=1100)
    assert of_game('[WhiteElo "?"] [BlackElo "0"]') == [wdl(start), wdl(second)]
    assert (netconv.encode(start, MAIA3, rating=9000, opponent_rating=-5)[104:106, 0, 0] == [1, 0]).all()


def test_ratings_are_for_maia3_alone():
    assert_refused(call("eval", SE, "--rating=1500"), "needs a Maia-3", code=2)
    assert_refused(call("eval", POOLED, "--rating=nan"), "must be a number", code=2)
    with pytest.raises(netconv.NetconvError, match="needs a Maia-3"):
        netconv.encode("startpos", opponent_rating=1500)


@pytest.mark.parametrize("command", ["lc0", "wrap"])
def test_the_engine_cannot_play_it(command, tmp_path):
    assert_refused(call(command, POOLED, "-o", tmp_path), POOLED.name, "Lc0 cannot play")


def test_info_and_vectors():
    facts = call_json("info", PER_SQUARE)
    assert (facts["input_format"], facts["input_format_name"], facts["activation"]) == (
        MAIA3,
        "Maia-3",
        "gelu",
    )
    assert "Maia-3, a 32x" in call("info", PER_SQUARE).stdout
    vectors = json.loads(call("vectors", POOLED).stdout)["positions"]
    assert len({x["rating"] for x in vectors}) > 50
    some = vectors[3]
    position = f"{some['fen']} moves {' '.join(some['moves'])}"
    result = netconv.evaluate(
        POOLED, position, rating=some["rating"], opponent_rating=some["opponent_rating"]
    )
    assert result.wdl == pytest.approx(some["wdl"], abs=1e-6)


@pytest.mark.parametrize("checkpoint", [POOLED, PER_SQUARE], ids=["pooled", "per-square"])
@pytest.mark.sample("pooled")
def test_a_trained_keras_model_is_read_back(checkpoint, tmp_path):
    tuned(netconv.to_keras(checkpoint)).save(tmp_path / "tuned.keras")
    assert open_source(tmp_path / "tuned.keras").net.input_format == MAIA3
    done = netconv.to_coreml(tmp_path / "tuned.keras")
    assert (done.verification.verdict, done.notes) == ("pass", ())
    assert not netconv.verify(checkpoint, done).passed


def test_large_activations_are_rescaled_for_fp16(tmp_path):
    net = netconv.load(POOLED)
    body, last = net.transformer, net.transformer.encoders[-1]
    norm = replace(last.feed_forward.norm, gamma=last.feed_forward.norm.gamma.scaled(500))
    last = replace(last, feed_forward=replace(last.feed_forward, norm=norm))
    done = netconv.to_coreml(
        replace(net, transformer=replace(body, encoders=(*body.encoders[:-1], last))), tmp_path
    )
    assert "final_norm" in done.rescaled and done.verification.verdict == "pass"
    assert call_json("check", done.path)["passed"]


@needs_reference
@pytest.mark.repeat
@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (netconv.to_coreml, {}),
        (netconv.to_coreml, {"compress": "auto"}),
        (netconv.to_coreml, {"precision": "int8"}),
        (netconv.to_onnx, {"precision": "int8"}),
    ],
)
def test_the_budgets_hold_on_peoples_games(convert, options, tmp_path):
    done = convert(TRAINED, tmp_path, **options)
    print(convert.__name__, options, done.size, done.verification.kl, done.verification.value_error)
    for file in sorted((REFERENCE / "human").iterdir()):
        boards = [board for board, _ in islice(netconv.read_positions(file), 0, 5000, 7)]
        report = netconv.verify(TRAINED, done, boards, max_value_error=0.01)
        print(file.name, report.kl.mean, report.value_error.mean)
        assert report.passed
