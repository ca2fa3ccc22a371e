"""Against a real Lc0 with an ONNX back end, which the variable LC0 names."""

import os
import re
import subprocess

import pytest

import netconv
from helpers import needs_reference, net_path, tuned
from random_nets import Shape, write_random_net

LC0 = os.environ.get("LC0")
pytestmark = pytest.mark.skipif(not LC0, reason="LC0 is not set")

POSITIONS = ["startpos moves e2e4 c7c5 g1f3", "fen 8/2k5/8/1p6/8/1K3R2/8/8 b - - 0 60 moves c7c6 f3f6"]


def engine_view(net, backend):
    """The best move and the value of each position, from one node."""
    command = [LC0, f"--weights={net}", f"--backend={backend}", "--verbose-move-stats"]
    views = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        for position in POSITIONS:
            print(f"position {position}\ngo nodes 1", file=engine.stdin, flush=True)
            value = None
            while not (line := engine.stdout.readline()).startswith("bestmove"):
                assert line and not line.startswith("error"), line
                if line.startswith("info string node"):
                    value = float(re.search(r"\(V: *(\S+)\)", line)[1])
            views.append((line.split()[1], value))
        print("quit", file=engine.stdin, flush=True)
    return views


@pytest.mark.parametrize(
    "name", [pytest.param("maia-1100", marks=needs_reference), "se-canonical-input", "se-enum-2"]
)
def test_the_engine_plays_a_wrapped_net_like_the_original(name, tmp_path):
    expected = engine_view(net_path(name), "eigen")
    for precision, tolerance in (("fp32", 2e-4), ("fp16", 5e-3)):
        wrapped = netconv.wrap(net_path(name), tmp_path, precision=precision).path
        assert engine_view(wrapped, "onnx-cpu") == [(m, pytest.approx(v, abs=tolerance)) for m, v in expected]


def test_onnx2leela_takes_the_lc0_interface(tmp_path):
    net = net_path("se-conv-policy")
    model, wrapped = netconv.to_onnx(net, tmp_path, interface="lc0").path, tmp_path / "wrapped.pb.gz"
    names = [
        "input=/input/planes",
        "output-policy=/output/policy",
        "output-wdl=/output/wdl",
        "output-mlh=/output/mlh",
    ]
    subprocess.run(
        [LC0, "onnx2leela", f"--input={model}", f"--output={wrapped}", *(f"--onnx-{x}" for x in names)],
        check=True,
    )
    assert engine_view(wrapped, "onnx-cpu") == [
        (m, pytest.approx(v, abs=2e-4)) for m, v in engine_view(net, "eigen")
    ]


MIXES = [
    Shape(blocks=2, filters=24, se=6, policy="dense", policy_width=4, wdl=False, mish=True),
    Shape(blocks=1, policy_encoders=2, policy_width=24, heads=3, named_heads=True),
    Shape(encoders=3, width=24, attention_width=40, heads=5, smolgen=(3, 10, 7), ffn_activation=6),
    Shape(encoders=1, dense_embedding=5, gates=True, ffn_activation=8, policy_encoders=1, named_heads=True),
    Shape(blocks=1, se=4, encoders=2, smolgen=(2, 8, 4), gates=True, ffn_activation=7, mish=True),
]


@pytest.mark.parametrize("shape", MIXES)
def test_other_mixes_agree_with_the_engines_converter(shape, tmp_path):
    net = write_random_net(tmp_path / "net.pb.gz", shape)
    subprocess.run([LC0, "leela2onnx", f"--input={net}", f"--output={tmp_path / 'peer.onnx'}"], check=True)
    assert netconv.verify(net, tmp_path / "peer.onnx").reasons == ()
    assert netconv.verify(tmp_path / "peer.onnx", netconv.to_coreml(net, precision="fp32")).reasons == ()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("maia-1100", marks=needs_reference),
        "se-policy-encoder",
        "transformer-smolgen",
        "transformer-multihead",
    ],
)
def test_the_engine_plays_a_tuned_net(name, tmp_path):
    model = tuned(netconv.to_keras(net_path(name)))
    native = netconv.to_lc0(model, tmp_path / "tuned.pb.gz").path
    expected = netconv.evaluate(model, [position.removeprefix("fen ") for position in POSITIONS])
    assert engine_view(native, "eigen") == [
        (x.moves[0].uci, pytest.approx(x.wdl[0] - x.wdl[2], abs=2e-3)) for x in expected
    ]
    subprocess.run([LC0, "leela2onnx", f"--input={native}", f"--output={tmp_path / 'peer.onnx'}"], check=True)
    report = netconv.verify(model, tmp_path / "peer.onnx")
    assert report.logit_error.worst < 0.03 and report.value_error.worst < 2e-3


@pytest.mark.parametrize(
    "name", ["classical-text-v2", "se-layer-encodings", "se-enum-2", "transformer-enum-4"]
)
def test_the_engine_plays_a_modernised_net(name, tmp_path):
    expected = netconv.evaluate(net_path(name), [position.removeprefix("fen ") for position in POSITIONS])
    assert engine_view(netconv.to_lc0(net_path(name), tmp_path / "net.pb").path, "eigen") == [
        (x.moves[0].uci, pytest.approx(x.wdl[0] - x.wdl[2] if x.wdl else x.value, abs=2e-3)) for x in expected
    ]


@needs_reference
def test_the_engine_plays_a_net_that_computes_in_integers(tmp_path):
    net = net_path("meangirl-8")
    done = netconv.wrap(net, tmp_path, precision="int8")
    assert done.verification.precision == "int8"
    for (move, value), position in zip(engine_view(done.path, "onnx-cpu"), POSITIONS, strict=True):
        expected = netconv.evaluate(net, position.removeprefix("fen "))
        chances = {x.uci: x.probability for x in expected.moves}
        assert chances[move] > 0.8 * max(chances.values()) and value == pytest.approx(
            expected.value, abs=0.05
        )
