"""Every published kind of net is read, and computes what Lc0 computes."""

import gzip
import hashlib

import numpy as np
import pytest

import netconv
from helpers import (
    MULTIHEAD,
    PLAIN,
    REFERENCE,
    SE,
    TEXT,
    Case,
    assert_refused,
    call,
    call_json,
    cases,
    edited,
    field,
    names_in,
    needs_reference,
    zipped,
)
from netconv.runtime.runnable import runnable_net

PACKED = PLAIN.read_bytes()
RAW = gzip.decompress(PACKED)


def assert_reads_like(path, name="transformer-plain"):
    Case(name).assert_matches(runnable_net(netconv.load(path)).run(Case(name).planes))


NEWER = field(3, b"\x10\x63")  # min_version 0.99
UNKNOWN_WEIGHTS = field(10, field(90, b"new"))


@pytest.mark.parametrize("case", cases())
def test_numpy_matches_lc0(case):
    case.assert_matches(runnable_net(case.load()).run(case.planes))


READABLE = {
    "792013": PACKED,
    "Réseau d'échecs (1).PB.GZ": PACKED,
    "unpacked.pb.gz": RAW,
    "twice.gz": gzip.compress(PACKED),
    "two-members.gz": gzip.compress(RAW[:3]) + gzip.compress(RAW[3:]),
    "padded.gz": PACKED + bytes(512),
    "release.zip": zipped(**{"README": b"hello", "__MACOSX/._net": b"\0\5\x16\7", "nets/net.pb.gz": PACKED}),
    "zip.gz": gzip.compress(zipped(net=RAW)),
    "unknown-metadata.pb": RAW + field(77, b"note"),
    "with-dims.pb": RAW + field(10, field(26, b"\x28\x20")),
    "junk-version.pb": RAW + field(3, b"\x08a\x10b\x18c"),
}


@pytest.mark.filterwarnings("error::netconv.NetconvWarning")
@pytest.mark.parametrize("name", READABLE)
def test_goes_by_content(name, tmp_path):
    (tmp_path / name).write_bytes(READABLE[name])
    assert_reads_like(tmp_path / name)


@pytest.mark.parametrize(("extra", "words"), [(NEWER, "0.99"), (UNKNOWN_WEIGHTS, "weights.90")])
def test_warns_of_what_may_be_new(extra, words, tmp_path):
    (tmp_path / "net").write_bytes(RAW + extra)
    with pytest.warns(netconv.NetconvWarning, match=words):
        assert_reads_like(tmp_path / "net")


def test_text_net_saved_on_windows(tmp_path):
    (tmp_path / "net").write_bytes(TEXT.replace(b"\n", b" \r\n") + b"\r\n")
    assert_reads_like(tmp_path / "net", "classical-text-v2")


REFUSED = {
    "empty": (b"", "empty"),
    "line-break": (b"\r\n", "empty"),
    "html": (b"<!DOCTYPE html><title>404</title>", "HTML"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "half-gzip": (PACKED[: len(PACKED) // 2], "truncated"),
    "half-raw": (RAW[: len(RAW) // 2], "truncated"),
    "magic-only": (RAW[:5], "no weights"),
    "bad-checksum": (PACKED[:-6] + bytes([PACKED[-6] ^ 1]) + PACKED[-5:], "damaged"),
    "zip-without": (zipped(readme=b"hello"), "no net"),
    "zip-with-two": (zipped(first=PACKED, second=PACKED), "several nets (first, second)"),
    "half-zip": (zipped(net=PACKED)[:9000], "damaged"),
    "text-1": (b"1\n0.5 0.5\n", "version 1"),
    "text-cut": (TEXT[: len(TEXT) // 3].rpartition(b"\n")[0], "lines of weights"),
    "text-words": (b"2\n0.5 0.5\n0.5 oops\n", "line 3"),
    "hdf5": (b"\x89HDF\r\n\x1a\n", "TensorFlow"),
    "new-format": (RAW + NEWER + UNKNOWN_WEIGHTS, "weights.90"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refuses_other_files(name, tmp_path):
    data, cause = REFUSED[name]
    (tmp_path / name).write_bytes(data)
    assert_refused(call("coreml", tmp_path / name), tmp_path / name, cause)
    assert names_in(tmp_path) == [name]


def negative_variance(net):
    net.weights.residual[0].conv2.bn_stddivs.min_val = -1


DAMAGE = [
    (PLAIN, lambda n: setattr(n.weights.ip_emb_w, "params", bytes(14)), ["ip_emb_w", "5632", "found 7"]),
    (PLAIN, lambda n: setattr(n.weights.ip_emb_w, "params", bytes(15)), ["ip_emb_w", "middle of a number"]),
    (PLAIN, lambda n: n.weights.ClearField("ip2_val_w"), ["ip2_val_w", "missing"]),
    (PLAIN, lambda n: setattr(n.weights.ip_emb_b, "max_val", np.nan), ["ip_emb_b", "not finite"]),
    (PLAIN, lambda n: setattr(n.weights.ip_emb_b, "encoding", 9), ["ip_emb_b", "encoding 9"]),
    (PLAIN, lambda n: setattr(n.weights, "headcount", 7), ["7 attention heads"]),
    (PLAIN, lambda n: setattr(n.weights, "headcount", 0), ["0 attention heads"]),
    (PLAIN, lambda n: setattr(n.weights.encoder[0].mha.rpe_q, "params", bytes(2)), ["rpe_q"]),
    (PLAIN, lambda n: setattr(n.format.network_format, "input", 9), ["input format 9"]),
    (PLAIN, lambda n: setattr(n.format.network_format, "ffn_activation", 42), ["activation 42"]),
    (PLAIN, lambda n: n.format.network_format.ClearField("policy"), ["policy", "unset"]),
    (PLAIN, lambda n: setattr(n.format.network_format, "moves_left", 1), ["ip_mov_w", "missing"]),
    (MULTIHEAD, lambda n: n.weights.ClearField("smolgen_w"), ["smolgen_w", "missing"]),
    (SE, negative_variance, ["residual[0].conv2", "negative variance"]),
]


@pytest.mark.parametrize(("source", "edit", "words"), DAMAGE, ids=[" ".join(row[2]) for row in DAMAGE])
def test_names_the_damage(source, edit, words, tmp_path):
    path = edited(source, tmp_path / "net", edit)
    assert_refused(call("onnx", path), path, *words)
    assert names_in(tmp_path) == ["net"]


def test_refuses_what_is_no_net(tmp_path):
    assert_refused(call("coreml", tmp_path / "no" / "net"), tmp_path / "no" / "net", "no such file")
    (tmp_path / "folder").mkdir()
    assert_refused(call("coreml", tmp_path / "folder"), "a folder")
    assert_refused(call("coreml", netconv.to_onnx(PLAIN, tmp_path / "a").path), "an ONNX model")
    assert_refused(call("coreml", netconv.wrap(PLAIN, tmp_path / "b").path), "wraps an ONNX model")
    assert names_in(tmp_path) == ["a", "b", "folder"]


@needs_reference
@pytest.mark.filterwarnings("ignore::netconv.NetconvWarning")
def test_files_as_people_have_them(tmp_path):
    readable, refused = (list((REFERENCE / "inputs" / name).iterdir()) for name in ("readable", "refused"))
    assert readable and refused
    for path in readable:
        assert_reads_like(path)
    for path in refused:
        assert_refused(call("coreml", path, "-o", tmp_path), path)
    assert names_in(tmp_path) == []


def test_wrong_head_lists_the_right_ones(tmp_path):
    assert_refused(call("info", MULTIHEAD, "--policy-head", "x"), "vanilla, optimistic, soft, opponent")
    assert_refused(call("info", PLAIN, "--value-head", "q"), "heads are: winner")

    def empty_head(net):
        net.weights.value_heads.q.Clear()
        net.weights.value_heads.q.ip_val_w.SetInParent()

    assert call_json("info", edited(MULTIHEAD, tmp_path / "net", empty_head))["value_heads"] == [
        "winner",
        "st",
    ]


def test_named_policy_heads_beside_an_unnamed_value_head(tmp_path):
    def move_out(net):
        for entry, layer in net.weights.value_heads.winner.ListFields():
            if hasattr(net.weights, entry.name):
                getattr(net.weights, entry.name).CopyFrom(layer)
        net.weights.ClearField("value_heads")

    assert_reads_like(edited(MULTIHEAD, tmp_path / "net", move_out), "transformer-multihead")


def test_info():
    facts = call_json("info", MULTIHEAD)
    assert facts["sha256"] == hashlib.sha256(MULTIHEAD.read_bytes()).hexdigest()
    assert (facts["body"], facts["encoders"], facts["embedding_size"]) == ("transformer", 2, 32)
    assert (facts["input_format"], facts["parameters"]) == (1, 212_508)
    assert facts["training"] == {"training_steps": 1000, "learning_rate": 0.1}
    assert "2 encoders of 32, 4 heads" in call("info", MULTIHEAD).stdout
    assert "squeeze-excitation" in call("info", SE).stdout


def test_text_from_a_net_cannot_drive_the_terminal(tmp_path):
    path = edited(PLAIN, tmp_path / "a\x1b[2J\udcff", lambda n: setattr(n, "license", b"\x1b]0;x\x07\xff"))
    for result in (call("info", path), call("coreml", path), call("info", f"{path}-missing")):
        assert "a\\x1b[2J" in result.output
        assert not {"\x1b", "\x07"} & set(result.output)
    assert "\\x1b]0;x\\x07" in call("info", path).stdout


@pytest.mark.parametrize("version", [1, 2])
def test_a_net_for_go_is_called_that(version, tmp_path):
    (tmp_path / "net.txt").write_text(f"{version}\n{'0.1 ' * (18 * 9 * 4)}\n" + "0 0 0 0\n" * 17)
    assert_refused(call("info", tmp_path / "net.txt"), "plays Go")
