"""No wrong model passes, and no lossy one is said to play like its net."""

import random
from dataclasses import replace

import chess
import numpy as np
import onnx
import pytest

import netconv
from helpers import (
    OVERFLOWING,
    SE,
    amplify,
    assert_refused,
    call,
    call_json,
    edited,
    load_runnable,
    needs_reference,
    net_path,
)
from mutations import MODELS, faults, ignore, is_flagged, planted, reference_of, swap
from netconv.encoding.encoding import CLASSICAL, ENCODINGS
from netconv.games.builtin import calibration_positions, choosing_positions, measuring_positions
from netconv.model.thresholds import thresholds_for
from netconv.runtime.runnable import runnable_net
from netconv.verification.faults import find_faults
from netconv.verification.move_table import misplaced_moves
from netconv.verification.reference import Original, Reference
from netconv.verification.verdict import full_check, quick_check

MAIA = pytest.param("maia-1100", marks=needs_reference)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("name", ["se-conv-policy", "transformer-multihead"])
@pytest.mark.sample("transformer-multihead-Core ML fp16")
def test_seeded_mutations(name, kind, tmp_path):
    net = netconv.load(net_path(name))
    reference, path = reference_of(net), MODELS[kind](net, tmp_path)
    assert not is_flagged(reference, path)
    for each in faults(net, reference, pairs=3).values():
        for fault in random.Random(kind).sample(each, 4):
            with planted(path, *fault):
                assert is_flagged(reference, path) and not netconv.verify(net, path).passed, fault


@pytest.mark.parametrize("name", ["se-canonical-input", "transformer-smolgen", MAIA])
@pytest.mark.sample("se-canonical-input")
def test_the_fewest_inputs_show_every_plane_and_the_closest_moves(name, tmp_path):
    """As on the biggest net, in fp16, and without a look at the weights."""
    net = netconv.load(net_path(name))
    reference = Reference.measure(replace(Original.of(net), parameters=10**9))
    assert (len(reference.rare.boards), len(reference.games.boards), len(reference.probes)) == (6, 3, 2)
    path = MODELS["ONNX fp16"](net, tmp_path)
    model = replace(load_runnable(path), find_weights=None)
    assert quick_check(reference, model).passed
    for plane in ENCODINGS[net.input_format].used_planes:
        blind = replace(model, compute=lambda batches, x=plane: model.compute([ignore(x)(*batches)]))
        findings = find_faults(reference, blind, thresholds_for(model.scheme))
        assert findings.breaks or findings.drifts, plane
    for fault in faults(net, reference, pairs=5)["swapped moves"]:
        with planted(path, *fault):
            assert is_flagged(reference, path)


def test_probes_neither_change_the_peaks_nor_overflow(tmp_path):
    def amplify_an_old_repetition(net):
        layer = net.weights.input.weights
        codes = np.frombuffer(layer.params, "<u2").reshape(-1, 112, 9)
        weights = layer.min_val + codes / 65535 * (layer.max_val - layer.min_val)
        weights[:, 103] *= 1e5
        layer.encoding, layer.params = 4, weights.astype("<f4").tobytes()

    net = netconv.load(edited(SE, tmp_path / "net", amplify_an_old_repetition))
    original = replace(Original.of(net), parameters=10**9)
    probed, plain = Reference.measure(original), Reference.measure(Original.of(netconv.load(SE)), 6)
    assert not probed.rare.planes[:, 103].any()
    assert probed.peaks == pytest.approx(plain.peaks, rel=1e-4)
    assert 0 < np.abs(probed.probes[:, 103]).max() < 0.1
    assert netconv.to_coreml(net).verification.passed


def test_a_rescaled_layer_is_still_compared(tmp_path):
    path = netconv.to_coreml(OVERFLOWING, tmp_path).path
    for layer, factor in (("encoder0_ffn_hidden", 1.1), ("policy_key", 2)):
        with planted(path, layer, "weight", lambda x, factor=factor: x * factor):
            assert not netconv.verify(OVERFLOWING, path).passed


def test_the_parts_of_the_games_are_disjoint():
    parts = calibration_positions(), choosing_positions(), measuring_positions()
    lines = [tuple(board.move_stack) for part in parts for board in part]
    assert len(set(lines)) == len(lines) and min(map(len, parts)) > 1000 and len(parts[2]) > 2000
    sample = measuring_positions(128)
    assert 48 < sum(board.turn == chess.WHITE for board in sample) < 80
    assert min(x.ply() for x in sample) < 10 < 80 < max(x.ply() for x in sample)


@needs_reference
@pytest.mark.repeat
def test_a_lossy_model_is_called_so_and_still_proved(tmp_path):
    right, other = net_path("maia-2200"), net_path("maia-1100")
    path, games = tmp_path / "net.mlpackage", measuring_positions(64)
    result = call("coreml", right, "-o", path, "--compress", "palette4", "--quiet")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "the model is lossy: the top move changes in" in result.stderr

    (tmp_path / "fens").write_text("\n".join(board.fen() for board in games))
    result = call("verify", right, path, "--positions", tmp_path / "fens")
    assert result.exit_code == 0 and "LOSSY" in result.stdout and "plays like" not in result.stdout
    assert "is lossy" in call("verify", right, path, "--positions", tmp_path / "fens", "--quiet").stderr
    report = netconv.verify(right, path, games)
    assert (report.verdict, report.passed, report.to_json()["verdict"]) == ("lossy", True, "lossy")
    with pytest.warns(netconv.NetconvWarning, match="another file"):
        assert netconv.verify(other, path, games).verdict == "broken"
    for net, verdict in ((right, "lossy"), (other, "broken")):  # as if another converter had made it
        original = Original(runnable_net(netconv.load(net)), CLASSICAL)
        assert full_check(original, load_runnable(path), path, games).verdict == verdict
    with planted(path, "policy_moves", "table", swap(322, 317)):
        assert netconv.verify(right, path, games).verdict == "broken"
    with planted(path, "input_conv", "weight", ignore(90)):
        assert netconv.verify(right, path, games).verdict == "broken"


def test_the_users_own_budget_decides(tmp_path):
    games = measuring_positions(32)
    other = edited(SE, tmp_path / "other", lambda net: amplify(net.weights.residual[0].conv1.weights, 1.2))
    cost = netconv.verify(SE, other, games, max_kl=9, max_value_error=9)
    assert cost.passed and not netconv.verify(SE, other, games).passed
    assert not netconv.verify(SE, other, games, max_kl=cost.kl.mean * 0.9, max_value_error=9).passed
    assert not netconv.verify(SE, other, games, max_kl=9, max_value_error=cost.value_error.mean * 0.9).passed

    report = call_json("verify", SE, other, "--max-kl=1", "--max-value-error=1")
    assert report["passed"] and report["positions"] > 2000
    assert call("verify", SE, other).stderr == ""  # two nets have no provenance to warn of
    assert_refused(call("verify", SE, other, "--max-kl=nan"), "max_kl", code=2)


def test_no_budget_excuses_results_that_are_not_finite(tmp_path):
    path = netconv.to_onnx(SE, tmp_path).path
    with planted(path, "value_hidden", "bias", lambda x: x * np.nan):
        assert netconv.verify(SE, path, ["startpos"], max_kl=9).verdict == "broken"


def test_weights_under_other_names_are_not_compared(tmp_path):
    path = netconv.to_onnx(SE, tmp_path).path
    assert netconv.verify(SE, path).weights_compared > 30
    onnx.save(onnx.compose.add_prefix(onnx.load(path), "x", rename_inputs=False, rename_outputs=False), path)
    report = netconv.verify(SE, path)
    assert (report.passed, report.weights_compared) == (True, 0)


def test_one_unsteady_input_is_not_taken_for_a_wrong_move_table():
    """As in a very deep net, where few inputs tell the moves apart, and one of them rounds badly."""
    random = np.random.default_rng(0)
    expected = np.zeros((8, 1858))
    expected[:3] = random.normal(size=(3, 1858))
    actual = expected + random.normal(scale=0.01, size=expected.shape)
    actual[0, ::10] += random.normal(size=186)
    assert misplaced_moves(expected, actual) == []
    actual[:, [1, 2]] = actual[:, [2, 1]]
    assert [index for index, _ in misplaced_moves(expected, actual)] == [1, 2]
