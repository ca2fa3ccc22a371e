"""What one plan for each conversion rules out."""

import os
import subprocess
import sys
from dataclasses import replace

import chess
import numpy as np
import onnx
import pytest

import netconv
from helpers import SE, assert_refused, call, call_json, load_runnable
from netconv.convert.plan import make_plan
from netconv.encoding.encoding import CLASSICAL
from netconv.formats.onnx import backend
from netconv.formats.onnx.format import ONNX
from netconv.formats.onnx.options import OnnxOptions
from netconv.formats.opening import open_source
from netconv.games.builtin import measuring_positions
from netconv.games.samples import Samples
from netconv.model.scheme import Scheme
from netconv.verification.reference import Original
from netconv.verification.verdict import full_check


@pytest.fixture(scope="module")
def integer_model(tmp_path_factory):
    return netconv.to_onnx(SE, tmp_path_factory.mktemp("int8"), precision="int8").path


def test_int8_has_one_budget_in_the_plan_the_help_and_the_verdict():
    source = open_source(SE)
    assert make_plan(ONNX, source, OnnxOptions(precision="int8")).budget.max_kl == 0.005
    assert make_plan(ONNX, source, OnnxOptions(precision="int8", max_value_error=1)).budget.max_kl == 0.005
    assert "with precision int8, 0.005" in " ".join(call("onnx", "--help").stdout.split())

    def with_noise(batches):
        noise = np.random.default_rng(0).normal(0, 0.085, 1858).astype(np.float32)
        return [x | {"output_policy": x["output_policy"] + noise} for x in source.runnable.compute(batches)]

    noisy = replace(source.runnable, compute=with_noise)
    original, boards = Original(source.runnable, CLASSICAL), measuring_positions(64)
    as_integers = full_check(original, replace(noisy, scheme=Scheme.of("int8")), "", boards)
    assert 0.002 < as_integers.kl.mean < 0.005 and as_integers.verdict == "pass"
    assert (
        full_check(original, replace(noisy, scheme=Scheme.of("fp32", "int8")), "", boards).verdict == "lossy"
    )


@pytest.mark.parametrize("as_plain_boards", [False, True])
def test_one_players_positions_are_shared_out_by_whole_games(as_plain_boards, tmp_path):
    longest = sorted(measuring_positions(400), key=lambda board: -len(board.move_stack))
    games = list({tuple(board.move_stack[:20]): board.move_stack for board in longest}.values())[:24]
    text = "".join(f'[White "Me"]\n\n{chess.Board().variation_san(moves)} *\n\n' for moves in games)
    (tmp_path / "games.pgn").write_text(text)
    boards = [board for board, _ in netconv.read_positions(tmp_path / "games.pgn", player="me")]
    if as_plain_boards:
        plain = [chess.Board() for _ in boards]
        for copy, board in zip(plain, boards, strict=True):
            for move in board.move_stack:
                copy.push(move)
        boards = plain[::-1]
    samples = Samples.of(boards)
    parts = [
        {tuple(x.move_stack[:20]) for x in part(10_000) if len(x.move_stack) >= 20}
        for part in (samples.calibrating, samples.choosing, samples.measuring)
    ]
    assert not samples.notes and all(parts)
    assert sum(map(len, parts)) == len(set.union(*parts)) == 24


def test_a_position_knows_its_game_and_clock(tmp_path):
    text = (
        '[White "A"]\n\n1. e4 {[%clk 0:01:00]} e5 {[%clk\n0:00:59.5]} (1... c5 {[%clk 0:00:01]}) 2. Nf3 Nc6 *'
    )
    (tmp_path / "game.pgn").write_text(text)
    positions = [board.copy() for board, _ in netconv.read_positions(tmp_path / "game.pgn")]
    assert [x.clock for x in positions] == [None, None, 60, 59.5, None]
    assert [(x.game.number, x.plies, x.player) for x in positions[:2]] == [(1, 0, "A"), (1, 1, "")]


def test_a_fault_of_the_written_model_is_not_blamed_on_the_net(tmp_path, monkeypatch):
    def fail(batches):
        raise netconv.NetconvError("it cannot run")

    load = backend.load_onnx
    monkeypatch.setattr(backend, "load_onnx", lambda path: replace(load(path), compute=fail))
    assert_refused(call("onnx", SE, "-o", tmp_path), "the converted model cannot be verified: it cannot run")
    (tmp_path / "bad.fen").write_text("no position")
    monkeypatch.undo()
    result = call("onnx", SE, "-o", tmp_path, "--positions", tmp_path / "bad.fen")
    assert_refused(result, "bad.fen: line 1")
    assert "converted model" not in result.stderr


def test_a_worker_keeps_to_its_share_of_the_cores():
    script = """if True:
        import numpy, os, threadpoolctl
        from netconv.support import cores
        cores.share_among(cores.cores() + 1)
        threads = lambda _=None: max(x["num_threads"] for x in threadpoolctl.threadpool_info())
        print(cores.cores(), threads(), *cores.in_parallel(threads, [0]), threads())
        print(os.environ["OMP_NUM_THREADS"])
    """
    eager = os.environ | {"OMP_NUM_THREADS": "8", "OPENBLAS_NUM_THREADS": "8"}
    assert subprocess.check_output([sys.executable, "-c", script], env=eager).split() == [b"1"] * 5


def test_a_model_that_is_worse_than_it_records_is_damaged(integer_model, tmp_path):
    assert call_json("verify", SE, integer_model)["verdict"] == "pass"
    assert load_runnable(integer_model).metadata.measured_on == "built-in games"
    model = onnx.load(integer_model)
    codes = min(
        (x for x in model.graph.initializer if x.name.endswith("_weight_codes")),
        key=lambda x: len(x.raw_data),
    )
    codes.raw_data = bytes(part := len(codes.raw_data) // 8) + codes.raw_data[part:]
    onnx.save(model, tmp_path / "damaged.onnx")
    for positions in (None, "startpos"):
        report = netconv.verify(SE, tmp_path / "damaged.onnx", positions)
        assert report.verdict == "broken" and "when it was written" in report.reasons[0]
