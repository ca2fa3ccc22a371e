"""Models with the tensors of `maia3_simplified.onnx`, fed as Maia's website feeds that file."""

import json

import chess
import numpy as np
import onnx
import pytest

import netconv
from helpers import DATA, SE, TOLERANCES, assert_refused, board_of, call, call_json
from netconv.formats.onnx.maia3 import checkpoint_to_give
from netconv.games.builtin import measuring_positions
from onnx_helpers import start_session

POOLED, TRAINED = DATA / "maia3" / "pooled.pt", DATA / "maia3" / "briefly-trained.pt"


def tokens_of(board):
    tokens = np.zeros((64, 12), np.float32)
    for square, piece in (board if board.turn == chess.WHITE else board.mirror()).piece_map().items():
        tokens[square, piece.piece_type - 1 + 6 * (piece.color == chess.BLACK)] = 1
    return tokens


def index_of(board, uci):
    move, mirror = chess.Move.from_uci(uci), 0 if board.turn == chess.WHITE else 56
    if move.promotion:
        return 4096 + 32 * (move.from_square % 8) + 4 * (move.to_square % 8) + "qrbn".index(uci[4])
    return 64 * (move.from_square ^ mirror) + (move.to_square ^ mirror)


def run(path, boards, own, other):
    ratings = {"elo_self": np.float32(own), "elo_oppo": np.float32(other)}
    given = {"tokens": np.stack(list(map(tokens_of, boards)))} | ratings
    return start_session(path).run(["logits_move", "logits_value"], given)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return netconv.to_onnx(POOLED, tmp_path_factory.mktemp("maia3"), interface="maia3").path


def foreign(path, folder, edit=lambda model: None):
    """Another exporter's file has no metadata, and its own names for the layers."""
    model = onnx.load(path)
    del model.metadata_props[:]
    model.graph.CopyFrom(
        onnx.compose.add_prefix_graph(model.graph, "x", rename_inputs=False, rename_outputs=False)
    )
    edit(model)
    onnx.save(model, folder / "maia3_simplified.onnx")
    return folder / "maia3_simplified.onnx"


@pytest.mark.parametrize("name", ["pooled", "per-square", "briefly-trained"])
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.sample("fp32-*")
def test_it_gives_the_authors_logits(name, precision, tmp_path, capfd):
    done = netconv.to_onnx(DATA / "maia3" / f"{name}.pt", tmp_path, interface="maia3", precision=precision)
    assert done.verification.passed
    onnx.checker.check_model(done.path, full_check=True)
    cases = [x for x in json.loads((DATA / "maia3" / f"{name}.json").read_text()) if not x["moves"]]
    boards = [board_of(case | {"chess960": False}) for case in cases]
    logits, values = run(
        done.path, boards, *([x[key] for x in cases] for key in ("rating", "opponent_rating"))
    )
    assert (logits.shape, logits.dtype, values.dtype) == ((len(cases), 4352), np.float32, np.float32)
    assert "Removing initializer" not in capfd.readouterr().err

    moves = {move for case in cases for move in case["logits"]}
    assert {"e1g1", "e8c8"} <= moves and {move[4:] for move in moves} == {"", *"qrbn"}
    policy, value, _ = TOLERANCES[name == "briefly-trained", precision]
    for case, board, own, loss_first in zip(cases, boards, logits, np.exp(values), strict=True):
        indices = [index_of(board, move) for move in case["logits"]]
        np.testing.assert_allclose(own[indices], list(case["logits"].values()), atol=policy, rtol=0)
        np.testing.assert_allclose(loss_first[::-1] / loss_first.sum(), case["wdl"], atol=value, rtol=0)


def test_ratings_are_clamped_as_the_authors_do(ours):
    logits, _ = run(ours, [chess.Board()] * 5, [-50, 0, 5000, 9000, np.nan], [1500] * 5)
    np.testing.assert_allclose(logits[[0, 3]], logits[[1, 2]], atol=1e-5)
    assert np.isnan(logits[4]).all()


@pytest.mark.filterwarnings("ignore:.*was made from another file")
@pytest.mark.parametrize("is_foreign", [False, True])
def test_the_commands_hold_it_to_the_net_without_history(is_foreign, ours, tmp_path):
    path = foreign(ours, tmp_path) if is_foreign else ours
    facts = call_json("info", path)
    assert (facts["interface"], facts["input"], facts["input_format"]) == ("maia3", "tokens", 1003)
    assert facts["inputs"] == ["tokens", "elo_self", "elo_oppo"]
    assert "tokens, elo_self, elo_oppo" in call("info", path).stdout
    verified = call("verify", POOLED, path)
    assert (verified.exit_code, verified.stderr) == (0, "")
    assert netconv.verify(TRAINED, path).verdict == "broken"

    boards = measuring_positions(40)
    own = netconv.Model(path).predict(boards, 1234, 2345)
    expected = netconv.Model(POOLED).predict([board.fen() for board in boards], 1234, 2345)
    np.testing.assert_allclose(own.policy, expected.policy, atol=1e-5)
    np.testing.assert_allclose(own.wdl, expected.wdl, atol=1e-5)

    # Beside a model with history, each gets its own planes.
    (tmp_path / "game.pgn").write_text('[WhiteElo "900"]\n[BlackElo "2400"]\n\n1. e4 e5 2. Nf3 Nc6 3. Bb5 *')
    lines = [
        call("score", *nets, "--positions", tmp_path / "game.pgn", "--json").stdout.splitlines()
        for nets in ([path, POOLED], [POOLED])
    ]
    (own, beside), (alone,) = ([json.loads(x)["mean_log_probability"] for x in part] for part in lines)
    assert own != beside == alone


def test_a_model_that_reads_fens_is_compared_with_it_without_history(ours, tmp_path):
    reads_fens = netconv.to_onnx(POOLED, tmp_path, interface="fen", verify=False).path
    for pair in ((ours, reads_fens), (reads_fens, ours)):
        assert netconv.verify(*pair, ["startpos moves e4 e5 Nf3"]).verdict == "pass"


def test_another_export_in_fp16_with_a_fixed_batch_and_whole_ratings(tmp_path):
    def with_whole_ratings(model):
        for port in model.graph.input[1:]:
            port.type.tensor_type.elem_type = onnx.TensorProto.INT64
            for node in model.graph.node:
                node.input[:] = [f"{x}_float" if x == port.name else x for x in node.input]
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [port.name], [f"{port.name}_float"], to=1)
            )

    half = netconv.to_onnx(TRAINED, tmp_path, interface="maia3", precision="fp16", batch=3).path
    path = foreign(half, tmp_path, with_whole_ratings)
    assert call_json("info", path)["precision"] == "fp16" and netconv.verify(TRAINED, path).passed


@pytest.mark.repeat
def test_its_recorded_cost_is_that_without_history(tmp_path):
    done = call_json("onnx", TRAINED, "--interface=maia3", "--compress=int8", "-o", tmp_path)
    report = netconv.verify(TRAINED, done["output"])
    assert report.kl.mean == pytest.approx(done["quantization"]["mean_kl"], rel=0.02)


def test_the_converters_name_the_checkpoint(ours, tmp_path):
    for command in ("coreml", "onnx"):
        assert_refused(call(command, ours, "-o", tmp_path / "out"), "export of Maia-3", "pooled.pt")
    assert_refused(call("onnx", foreign(ours, tmp_path), "-o", tmp_path / "out"), "of Maia-3", "maia3-5m")
    with pytest.raises(netconv.NetconvError, match=r"\.onnx: an ONNX export of Maia-3; .* pooled\.pt"):
        netconv.load(ours)
    assert checkpoint_to_give("", 45_700_000 // 2).endswith("by its size is maia3-23m")
    assert checkpoint_to_give("", 316_000_000 // 4).endswith("by its size is maia3-79m")


def test_refusals(ours, tmp_path):
    def with_history(model):
        model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 96
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((96, 112), np.float32), "wide"))
        next(node for node in model.graph.node if node.input[0] == "tokens").input[1] = "wide"

    assert_refused(call("vectors", ours), "takes no planes")
    assert_refused(call("onnx", SE, "--interface=maia3", "-o", tmp_path), "checkpoint of Maia-3")
    assert_refused(call("info", foreign(ours, tmp_path, with_history)), "export of Maia-3", "(batch, 64, 12)")
