"""Checkpoints as people save them give the same net, and all others a message with the cause."""

import gzip
import pickle
import shutil
import sys
import zipfile

import numpy as np
import pytest
from random_maia3 import Call, Shape, random_weights, save

import netconv
from helpers import DATA, PLAIN
from netconv.formats.folders import with_nets_of_folders
from netconv.runtime.runnable import runnable_net

REAL = DATA / "maia3" / "pooled.pt"
WEIGHTS = random_weights(Shape(width=8, heads=2, per_square=2, generator=3, encoders=2, rating_embedding=5))
PLANES = np.random.default_rng(0).random((2, 112, 8, 8), np.float32)
LAYER = "transformer.layers.1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "maia.pt"


def outputs(path):
    result = runnable_net(netconv.load(path)).run(PLANES)
    return np.concatenate([result.policy, result.value], axis=1)


def outputs_of(contents, path):
    save(contents, path)
    return outputs(path)


def assert_refused(path, cause, **heads):
    with pytest.raises(netconv.NetconvError, match=cause) as raised:
        netconv.load(path, **heads)
    assert str(raised.value).startswith(f"{path}: ")


def each(function):
    return {name: function(values) for name, values in WEIGHTS.items()}


def zeros(*shape):
    return np.zeros(shape, np.float32)


def in_one_storage():
    flat = np.concatenate([values.ravel() for values in WEIGHTS.values()])
    parts = np.split(flat, np.cumsum([values.size for values in WEIGHTS.values()])[:-1])
    return {name: part.reshape(WEIGHTS[name].shape) for name, part in zip(WEIGHTS, parts, strict=True)}


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in reversed(members.items()):
            if (data := change(name, data)) is not None:
                archive.writestr(name, data)


SAME = {
    "transposed": each(np.asfortranarray),
    "with gaps": each(lambda x: np.stack([x * np.nan, x], axis=-1)[..., 1]),
    "one storage": in_one_storage(),
    "fp64": each(lambda x: x.astype(np.float64)),
    "older names": {name.replace("gab", "smolgen"): x for name, x in WEIGHTS.items()},
    "wrapped": {f"module._orig_mod.{name}": x for name, x in WEIGHTS.items()},
    "parameters": each(lambda x: Call("torch._utils", "_rebuild_parameter", (x, True, {}))),
    "no third head": {name: x for name, x in WEIGHTS.items() if "ponder" not in name},
    "a trainer's": {
        "optimizer_state_dict": {"state": {0: {"step": np.ones(1, np.int64), "exp_avg": zeros(2) * np.nan}}},
        "settings": Call("argparse", "Namespace", ()),
        "loss": Call("numpy._core.multiarray", "scalar", (Call("numpy", "dtype", ("f8",)), "")),
        "model_state_dict": WEIGHTS,
    },
}


@pytest.mark.parametrize("way", SAME)
def test_every_way_of_saving_gives_the_same_net(path, way):
    np.testing.assert_array_equal(outputs_of(SAME[way], path), outputs_of(WEIGHTS, path))


def test_half_precisions_are_widened_exactly(path):
    half = outputs_of(each(lambda x: x.astype(np.float16)), path)
    np.testing.assert_array_equal(half, outputs_of(each(lambda x: np.float32(np.float16(x))), path))
    brain = outputs_of(each(lambda x: (x.view(np.uint32) >> 16).astype(np.uint16)), path)
    cut = each(lambda x: (x.view(np.uint32) & 0xFFFF0000).view(np.float32))
    np.testing.assert_array_equal(brain, outputs_of(cut, path))


def test_a_big_endian_checkpoint_that_was_zipped_again(path):
    def swap(name, data):
        if "/data/" in name:
            return np.frombuffer(data, "<f4").astype(">f4").tobytes()
        return b"big" if name.endswith("byteorder") else data

    expected = outputs_of(WEIGHTS, path)
    rewrite(path, swap, zipfile.ZIP_DEFLATED)
    np.testing.assert_array_equal(outputs(path), expected)


def test_the_shared_matrix_counts_once(path):
    save(WEIGHTS, path)
    distinct = {id(values): values.size for values in WEIGHTS.values()}
    assert netconv.load(path).file.parameters == sum(distinct.values())


def test_nothing_is_run_or_imported(path, monkeypatch):
    trace = path.with_name("trace")
    path.with_name("stranger.py").write_text(f"open({str(trace)!r}, 'w')")
    monkeypatch.syspath_prepend(path.parent)
    for call in (Call("os", "mkdir", (str(trace),)), Call("stranger", "anything")):
        save({"model_state_dict": WEIGHTS, "extra": call}, path)
        assert_refused(path, f"{call.module}.{call.name}', which is code")
    monkeypatch.setattr(sys.modules["__main__"], "Settings", trace.mkdir, raising=False)
    save({"model_state_dict": WEIGHTS, "extra": Call("__main__", "Settings", ())}, path)
    netconv.load(path)
    assert not trace.exists()


REFUSED = {
    "an absolute position encoding": {"abs_pe.bias": zeros(64, 8)},
    "a relative bias": {f"{LAYER}.self_attn.relative_bias.gate": zeros(2, 225)},
    "biases in attention": {f"{LAYER}.self_attn.mha.in_proj_bias": zeros(24)},
    "layer norm in the encoders": {f"{LAYER}.norm1.bias": zeros(8)},
    "clock inputs": {"token_projection.weight": zeros(8, 109)},
    "a history of 4 rather than 8": {"token_projection.weight": zeros(8, 58)},
    "does not know: .*gate": {f"{LAYER}.gate": zeros(8)},
    "linear2.bias is missing": {f"{LAYER}.linear2.bias": None},
    r"norm1.weight has the shape \(7,\)": {f"{LAYER}.norm1.weight": zeros(7)},
    "fc_value.bias has weights that are not finite": {"fc_value.bias": zeros(3) + np.inf},
    "fc_value.bias is stored as torch.LongStorage": {"fc_value.bias": np.zeros(3, np.int64)},
    "fc_value.bias is not a plain tensor": {"fc_value.bias": 3},
    "differs from gab_shared_weight": {f"{LAYER}.self_attn.gab_weight": zeros(4096, 3)},
    "under both names": {"smolgen_shared_weight": zeros(4096, 3)},
    "weights, the limit": {
        name: np.broadcast_to(zeros(1), (2**30, 8)) for name in ("proj_sq_from.weight", "proj_sq_to.weight")
    }
    | {"promo_bias_proj.weight": np.broadcast_to(zeros(1), (4, 2**30))},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_supported_is_named(path, cause):
    save({name: x for name, x in (WEIGHTS | REFUSED[cause]).items() if x is not None}, path)
    assert_refused(path, cause)


def test_a_tensor_outside_the_encoders_is_ignored_with_a_warning(path):
    with pytest.warns(netconv.NetconvWarning, match="ignoring 'fc_more.weight'"):
        found = outputs_of(WEIGHTS | {"fc_more.weight": zeros(2)}, path)
    np.testing.assert_array_equal(found, outputs_of(WEIGHTS, path))


def test_other_files_are_named(path):
    save({"model_state_dict": {"module.chess_cnn.conv1.weight": zeros(2)}}, path)
    assert_refused(path, "Maia-2")
    save({"conv1.weight": zeros(2)}, path)
    assert_refused(path, "not of Maia-3: it holds 'conv1.weight'")
    save(zeros(2), path)
    assert_refused(path, "no tensors by name")
    for content, cause in (
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1001, 2), "PyTorch before 1.6"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (REAL.read_bytes()[:100], "truncated"),
        (REAL.read_bytes()[:-30], "truncated"),
        (gzip.compress(REAL.read_bytes()), "PyTorch checkpoint.*unpack it first"),
    ):
        path.write_bytes(content)
        assert_refused(path, cause)
    assert_refused(REAL, "has no value head 'q'", value_head="q")


def test_damage_is_named(path):
    content = bytearray(REAL.read_bytes())
    content[30_000] ^= 1
    path.write_bytes(content)
    assert_refused(path, "checksum of 'pooled/data/0' is wrong")
    for change, cause in (
        (lambda name, data: None if name.endswith("data/3") else data, "'data/3' is missing"),
        (lambda name, data: data[4:] if name.endswith("data/3") else data, "does not have the"),
        (lambda name, data: data[:-9] if name.endswith(".pkl") else data, "pickle is broken"),
        # The shared matrix's offset, from 0 to 1.
        (lambda name, data: data.replace(b"QK\0", b"QK\1", 1), "reaches beyond its storage"),
    ):
        shutil.copy(REAL, path)
        rewrite(path, change)
        assert_refused(path, cause)


def test_a_file_that_changes_under_a_net_is_noticed(path):
    shutil.copy(REAL, path)
    net = netconv.load(path)
    save(WEIGHTS, path)
    with pytest.raises(netconv.NetconvError, match="has changed since it was read"):
        net.first_layer.weight.array()


def test_a_folder_gives_its_checkpoints_by_content(tmp_path):
    shutil.copy(REAL, tmp_path / "a")
    shutil.copy(PLAIN, tmp_path / "b")
    (tmp_path / "c.pt").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "notes").write_text("hello")
    assert [path.name for path in with_nets_of_folders([tmp_path])] == ["a", "b", "c.pt"]


def test_an_output_does_not_replace_a_checkpoint(path):
    shutil.copy(REAL, path)
    with pytest.raises(netconv.NetconvError, match="is a PyTorch checkpoint"):
        netconv.to_onnx(PLAIN, path)
    assert path.read_bytes() == REAL.read_bytes()
