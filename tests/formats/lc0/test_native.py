"""Native nets: from Keras models, and from nets in older forms."""

import gzip
import json
import shutil

import keras
import numpy as np
import pytest

import netconv
from helpers import (
    FEW_NETS,
    MULTIHEAD,
    OVERFLOWING,
    PLAIN,
    SE,
    TRAINED,
    Case,
    amplify,
    assert_refused,
    call,
    call_json,
    cases,
    edited,
    load_runnable,
    message_of,
    net_path,
    tuned,
)
from netconv.lc0.fields import stored_layers
from netconv.runtime.numpy_ops import run_net
from netconv.runtime.runnable import runnable_net

pytestmark = pytest.mark.filterwarnings("ignore:.*no release of Lc0")
PLANES = Case("se-conv-policy").planes


def assert_within_linear16(case, path):
    """The worst errors are 0.002 on the random nets and 0.019 on the trained ones."""
    policy, value, _ = load_runnable(path).run(case.planes)
    logits, wdl = (0.03, 3e-3) if case.name in TRAINED else (3e-3, 2e-4)
    assert np.abs(policy - case.expected["policy"]).max() < logits
    assert np.abs(value.ravel() - case.expected["value"].ravel()).max() < wdl


@pytest.mark.parametrize("case", cases(every_head=False))
@pytest.mark.sample("se-conv-policy", "transformer-multihead", "transformer-rpe-smolgen")
def test_to_keras_and_back_and_after_tuning(case, tmp_path):
    model = netconv.to_keras(case.load())
    assert_within_linear16(case, netconv.to_lc0(model, tmp_path / "net.pb.gz", verify=False))

    result = netconv.to_lc0(tuned(model), tmp_path / "net.pb.gz", force=True)
    expected, net = model(PLANES), netconv.load(result)
    assert np.abs(expected["output_policy"] - run_net(case.load(), PLANES).policy).max() > 0.05
    # The fifty-move count multiplies the rounding of its weights.
    tolerance = (0.01 if case.name in TRAINED else 1e-3) * (1 + PLANES[:, 109, 0, :1] / 10)
    for actual, name in zip(run_net(net, PLANES), ("output_policy", "output_value"), strict=False):
        assert (np.abs(actual - np.asarray(expected[name])) <= tolerance).all()
    assert result.verification.verdict == "pass" and net.input_format == case.load().input_format


@pytest.mark.parametrize("case", cases())
@pytest.mark.sample(*FEW_NETS, "*-soft-*", "se-layer-encodings", "classical-*")
def test_a_net_keeps_every_head_in_the_modern_form(case, tmp_path):
    source = net_path(case.name)
    path = netconv.to_lc0(case.load(), tmp_path).path
    if case.name in ("classical-text-v2", "se-layer-encodings"):
        assert_within_linear16(case, path)
    else:
        case.assert_matches(
            runnable_net(netconv.load(path, case.policy_head, case.value_head)).run(case.planes)
        )
    before, after = call_json("info", source), call_json("info", path)
    for key in ("architecture", "policy_heads", "value_heads", "license", "training", "input_format"):
        assert after[key] == before[key]
    message = message_of(path)
    formats = message.format.network_format
    assert formats.network in ((6, 7) if message.weights.encoder else (3, 4))
    assert formats.policy and formats.output == formats.value != 0 and message.format.weights_encoding == 1
    assert not any(layer.HasField("encoding") for layer in stored_layers(message.weights))


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("classical-no-format", "0.21"),
        ("se-canonical-input", "0.27"),
        ("se-mish-attention-policy", "0.29"),
        ("transformer-enum-4", "0.30"),
        ("transformer-multihead-enum-6", "0.31"),
    ],
)
def test_it_says_which_engine_is_needed(name, version, tmp_path):
    result = call("lc0", net_path(name), "-o", tmp_path / "net.pb")
    assert f"Needs Lc0 {version} or newer" in result.stdout and not result.stderr
    assert call_json("info", tmp_path / "net.pb")["min_version"] == f"{version}.0"
    assert (tmp_path / "net.pb").read_bytes().startswith(b"\x0d\xc0\x01\x00\x00")  # not gzipped


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("transformer-rpe", "relative position"),
        ("trainer-rms-no-qkv-bias", "RMS norm and no q, k and v biases"),
        ("trainer-old-embedding", "no position embedding"),
    ],
)
def test_it_says_when_no_engine_will_do(name, feature, tmp_path):
    result = call("lc0", net_path(name), "-o", tmp_path)
    assert result.exit_code == 0 and "Needs" not in result.stdout
    assert "no release of Lc0" in result.stderr and feature in result.stderr


def test_a_rescaled_model_goes_back(tmp_path):
    model = netconv.to_keras(OVERFLOWING, precision="fp16")
    assert_within_linear16(Case("transformer-overflows-fp16"), netconv.to_lc0(model, tmp_path / "net.pb.gz"))


def test_chosen_heads_become_the_default_ones(tmp_path):
    case = Case("trainer-scalar-q-st", "soft", "q")
    model = netconv.to_keras(case.load())
    result = netconv.to_lc0(model, tmp_path / "net.pb.gz")
    assert "soft and q, are now vanilla and winner" in result.notes[0]
    case.assert_matches(load_runnable(result.path).run(case.planes), "fp16")
    assert netconv.verify(model, result).passed


@pytest.mark.parametrize(
    "case",
    [
        Case("transformer-multihead", "soft", "st"),
        Case("transformer-multihead", "optimistic"),
        Case("trainer-scalar-q-st", None, "q"),
    ],
    ids=str,
)
def test_the_heads_chosen_from_a_net_are_its_default_ones(case, tmp_path):
    heads = {"--policy-head": case.policy_head, "--value-head": case.value_head}
    flags = [f"{flag}={name}" for flag, name in heads.items() if name]
    result = call("lc0", net_path(case.name), *flags, "-o", tmp_path / "net.pb.gz")
    assert result.exit_code == 0 and "which Lc0 plays by default" in result.stdout
    net = netconv.load(tmp_path / "net.pb.gz", "vanilla", "winner")
    case.assert_matches(runnable_net(net).run(case.planes))
    assert call("verify", net_path(case.name), tmp_path / "net.pb.gz", *flags).exit_code == 0


def test_the_fixed_map_gets_modest_weights(tmp_path):
    model = netconv.to_keras(PLAIN)
    bias = model.get_layer("embedding").bias
    bias.assign(bias + np.random.default_rng(0).normal(0, 0.1, bias.shape))
    stored = message_of(netconv.to_lc0(model, tmp_path / "net.pb.gz").path).weights.ip_emb_w
    assert max(stored.max_val, -stored.min_val) < 4  # solved without the common bias, they pass 30


@pytest.mark.parametrize(
    ("layer", "setting", "value", "words"),
    [
        ("encoder1_ffn_norm", "epsilon", 1e-3, "layer encoder1_ffn_norm with its epsilon"),
        (
            "encoder0_ffn_hidden",
            "activation",
            "tanh",
            "layer encoder0_ffn_hidden does not have the activation",
        ),
    ],
)
def test_a_graph_beyond_the_format_is_refused(layer, setting, value, words, tmp_path):
    config = json.loads(netconv.to_keras(PLAIN).to_json())
    next(x for x in config["config"]["layers"] if x["name"] == layer)["config"][setting] = value
    keras.models.model_from_json(json.dumps(config)).save(tmp_path / "changed.keras")
    assert_refused(call("lc0", tmp_path / "changed.keras", "--no-verify"), "changed.keras", words)
    assert not (tmp_path / "changed.keras.lc0.pb.gz").exists()


def test_only_its_own_nets_are_replaced(tmp_path):
    own, other = tmp_path / "own.pb.gz", shutil.copy(SE, tmp_path / "other.pb.gz")
    for net in (SE, MULTIHEAD):
        assert call("lc0", net, "-o", own).exit_code == 0
    assert call_json("info", own)["metadata"]["source"] == MULTIHEAD.name
    trained_further = edited(own, tmp_path / "further.pb.gz", lambda net: amplify(net.weights.ip_emb_b, 2))
    patched = tmp_path / "patched.pb"
    patched.write_bytes(gzip.decompress(own.read_bytes())[:-2] + b"ab")
    for net in (other, trained_further, patched):
        assert_refused(call("lc0", PLAIN, "-o", net), net, "that netconv did not write")
    assert_refused(call("lc0", own, "-o", own), "is the input")
    assert_refused(call("wrap", PLAIN, "-o", own), "is an Lc0 net")
