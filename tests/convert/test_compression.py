"""`--compress`, `--precision int8` and the budget, from the command line to the saved model."""

import lzma

import chess.pgn
import numpy as np
import onnx
import pytest

import netconv
from helpers import (
    REFERENCE,
    SE,
    assert_refused,
    call,
    call_json,
    contents,
    load_runnable,
    needs_reference,
    net_path,
)
from mutations import planted
from netconv.encoding.batch import Batch
from netconv.encoding.encoding import CLASSICAL
from netconv.games.builtin import measuring_positions
from onnx_helpers import assert_well_formed, predict

CONVERTERS = {"coreml": netconv.to_coreml, "onnx": netconv.to_onnx}
BOARDS = measuring_positions(4096)[-520:]  # enough to be shared out
NETS = ["se-conv-policy", "transformer-multihead", "transformer-rpe-smolgen", "transformer-large-activations"]


def kinds_of(done):
    return {part.kind for part in done.quantization.storage}


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("format", CONVERTERS)
@pytest.mark.sample("coreml-se-conv-policy")
def test_auto_keeps_a_budget_and_verify_accepts_it(format, name, tmp_path):
    net, convert = net_path(name), CONVERTERS[format]
    plain = convert(net, tmp_path / f"plain.{format}", verify=False)
    done = convert(net, tmp_path, compress="auto", positions=BOARDS, max_kl=1e-3)
    cost = done.quantization
    assert done.size < plain.size and done.verification.verdict == "pass"
    assert 0 < cost.mean_kl <= 1e-3 and cost.mean_value_error <= 0.01 and cost.positions < len(BOARDS)

    report = netconv.verify(net, done.path, BOARDS[1::2])
    assert (report.verdict, report.compression) == ("pass", "auto") and report.weights_compared > 20
    assert report.kl.mean == pytest.approx(cost.mean_kl, rel=0.2, abs=2e-5)
    made = call_json("info", done.path)["metadata"]
    # The metadata is written before the saved model has run, and so lacks that model's own rounding.
    unrun = convert(net, tmp_path, compress="auto", positions=BOARDS, max_kl=1e-3, verify=False).quantization
    assert (made["compression"], float(made["mean_kl"])) == ("auto", pytest.approx(unrun.mean_kl, rel=0.01))


def test_a_wider_budget_gives_a_smaller_model_and_the_same_one_the_same_bytes(tmp_path):
    tight, wide, again = (
        netconv.to_onnx(SE, tmp_path / name, compress="auto", positions=BOARDS, max_kl=kl, max_value_error=1)
        for name, kl in (("tight", 2e-6), ("wide", 1), ("again", 1))
    )
    assert wide.size < tight.size and tight.verification.kl.mean <= 2e-6
    assert "palette2" in kinds_of(wide) and netconv.verify(SE, wide, BOARDS[:32]).passed
    assert contents(wide.path) == contents(again.path)


def test_a_budget_that_only_the_plain_model_keeps_is_kept(tmp_path):
    own = netconv.to_coreml(SE, tmp_path / "plain.mlpackage", positions=BOARDS).verification
    done = netconv.to_coreml(
        SE,
        tmp_path,
        compress="auto",
        positions=BOARDS,
        max_value_error=2 * own.value_error.mean,
        max_kl=1.01 * own.kl.mean,
    )
    assert done.verification.verdict == "pass" and done.verification.kl.mean <= 1.01 * own.kl.mean


@pytest.mark.parametrize("verify", [True, False])
def test_a_model_beyond_its_budget_is_not_written(verify, tmp_path):
    with pytest.raises(netconv.NetconvError, match="beyond the budget and was discarded"):
        netconv.to_coreml(SE, tmp_path, compress="auto", positions=BOARDS[:40], max_kl=0, verify=verify)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("opset", [13, 18, 21])
@pytest.mark.parametrize(
    "options",
    [
        {"compress": "int8"},
        {"compress": "auto", "precision": "fp16", "max_kl": 1e-4},
        {"precision": "int8"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
@pytest.mark.sample("int8_1-13")
def test_onnx_is_standard_and_runs_with_all_optimizations(options, opset, tmp_path):
    net, planes = net_path("hybrid-conv-transformer"), Batch.of(BOARDS[:16], CLASSICAL).planes
    done = netconv.to_onnx(net, tmp_path, opset=opset, positions=BOARDS, **options)
    assert_well_formed(done.path, opset)
    expected = load_runnable(net).run(planes).policy
    error = np.abs(predict(done.path, planes)["output_policy"] - expected).mean()
    assert 1e-4 < error < 0.05 * expected.std()
    operators = {node.op_type for node in onnx.load(done.path).graph.node}
    assert ({"QLinearConv", "MatMulInteger"} <= operators) == (options.get("precision") == "int8")
    assert netconv.verify(net, done, BOARDS[:32]).passed


def test_an_integer_convolution_has_a_zero_point_for_each_weight_scale(tmp_path):
    graph = onnx.load(netconv.to_onnx(SE, tmp_path, precision="int8", positions=BOARDS).path).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    inputs = [node.input for node in graph.node if node.op_type == "QLinearConv"]
    assert inputs and all(shapes[x[4]] == shapes[x[5]] == shapes[x[3]][:1] for x in inputs)


def test_a_wrong_scale_in_a_quantized_model_is_found(tmp_path):
    path = netconv.to_onnx(SE, tmp_path, compress="int8", positions=BOARDS[:32]).path
    with planted(path, "block0_conv1", "weight_scales", lambda x: x * 1.1):
        assert "block0_conv1.weight" in netconv.verify(SE, path, BOARDS[:8]).reasons[0]


def test_the_command_gives_the_sizes_and_the_cost_beside_the_budget(tmp_path):
    games = tmp_path / "games.pgn"
    games.write_text("\n\n".join(str(chess.pgn.Game.from_board(board)) for board in BOARDS[:30]))
    result = call("wrap", SE, "-o", tmp_path, "--precision=int8", "--positions", games)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "before int8" in result.stdout and "(budget 0.005)" in result.stdout
    assert len(result.stdout.splitlines()) <= 6 and "block0" not in result.stdout
    assert call_json("info", tmp_path / f"{SE.name}.onnx.pb.gz")["precision"] == "int8"


def test_a_budget_stops_a_model_that_netconv_did_not_choose(tmp_path):
    (fens := tmp_path / "fens").write_text("\n".join(board.fen() for board in BOARDS[:20]))
    arguments = ("onnx", SE, "-o", tmp_path / "net.onnx", "--positions", fens)
    assert_refused(call(*arguments, "--compress=int8", "--max-kl=1e-9"), "beyond the budget")
    assert not (tmp_path / "net.onnx").exists()
    assert call_json(*arguments, "--max-kl=1e-9")["verification"]["positions"] == 20


@pytest.mark.parametrize(
    ("arguments", "word", "code"),
    [
        ("--compress=int8 --precision=int8", "leave out", 2),
        ("--compress=auto --via=keras", "direct way", 2),
        ("--max-kl=0.1 --no-verify", "verification", 2),
        ("--compress=auto --max-kl=-1", "max_kl", 2),
        ("--compress=auto --positions=missing.pgn", "missing.pgn: no such file", 1),
        ("--positions=missing.pgn", "missing.pgn: no such file", 1),
    ],
)
def test_wrong_calls(arguments, word, code, tmp_path):
    assert_refused(call("onnx", SE, "-o", tmp_path, *arguments.split()), word, code=code)


@needs_reference
@pytest.mark.repeat
def test_a_trained_net_meets_its_size_and_its_cost(tmp_path):
    net = net_path("meangirl-8")
    plain, auto = (netconv.to_coreml(net, tmp_path, compress=kind) for kind in (None, "auto"))
    assert auto.size <= 0.52 * plain.size and auto.verification.verdict == "pass"
    assert netconv.to_coreml(net, tmp_path, compress="int8").verification.kl.mean < 1e-3
    assert netconv.verify(net, netconv.to_onnx(net, tmp_path, precision="int8"), BOARDS[:64]).passed


def peoples_positions(name, games=120):
    """Every seventh position of a file's first games."""
    with lzma.open(REFERENCE / "human" / f"{name}.pgn.xz", "rt") as file:
        nodes = [node for _ in range(games) for node in chess.pgn.read_game(file).mainline()]
    return [node.parent.board() for node in nodes[::7]]


@needs_reference
@pytest.mark.parametrize(
    ("options", "max_kl"),
    [({"compress": "auto"}, 0.002), ({"precision": "int8"}, 0.005)],
    ids=["auto", "int8"],
)
@pytest.mark.repeat
def test_the_budget_holds_on_peoples_games(options, max_kl, tmp_path):
    net = net_path("meangirl-8")
    done = netconv.to_onnx(net, tmp_path, verify=False, **options)
    for name in ("bullet-player", "strong"):  # the KL is largest in openings, the value error in level games
        report = netconv.verify(net, done, peoples_positions(name))
        assert report.kl.mean <= min(max_kl, 1.2 * done.quantization.mean_kl)
        assert report.value_error.mean <= min(0.01, 1.1 * done.quantization.mean_value_error)


def test_the_bytes_do_not_depend_on_the_cores(tmp_path, monkeypatch):
    models = []
    for count in (1, 5):
        monkeypatch.setattr("netconv.support.cores.cores", lambda count=count: count)
        done = netconv.to_onnx(SE, tmp_path / str(count), compress="auto", positions=BOARDS, verify=False)
        models.append(contents(done.path))
    assert models[0] == models[1]
