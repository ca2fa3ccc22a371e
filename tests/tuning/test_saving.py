"""A tuned or trained net is recognised, is never lost, and names no player."""

import errno
import gzip
import io
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from tuning_helpers import edge_games

import netconv
from helpers import PLAIN, SE, assert_refused, call, call_json, names_in
from netconv.formats.lc0.format import NATIVE
from netconv.formats.opening import open_source
from netconv.formats.tensorflow.format import KERAS
from netconv.output.staging import Staging
from netconv.support.digest import file_sha256
from netconv.tuning.result import Change
from netconv.tuning.saving import save, with_record


@pytest.fixture
def games(tmp_path):
    return edge_games(tmp_path / "Edge.pgn", 2)


@pytest.fixture
def net(games):
    return with_record(
        netconv.load(SE), netconv.load(SE).file, [file_sha256(games)[:16]], 24, Change(0.5, 0.6, None)
    )


@pytest.mark.sample("lc0")
@pytest.mark.parametrize("format", [NATIVE, KERAS], ids=lambda format: format.command)
def test_only_force_replaces_a_tuned_net(format, net, tmp_path):
    tuned = save(net, format, tmp_path / f"tuned{format.suffix}", force=False).path
    before = tuned.read_bytes()
    assert_refused(
        call("tune", SE, "--positions", tmp_path / "missing.pgn", "-o", tuned), tuned, "tuned or trained"
    )
    assert_refused(call(format.command, PLAIN, "-o", tuned, "--no-verify"), tuned, "tuned or trained")
    assert tuned.read_bytes() == before
    assert call(format.command, PLAIN, "-o", tuned, "--no-verify", "--force").exit_code == 0


@pytest.mark.parametrize(("name", "sha256"), [("maia-1100.pb.gz", ""), ("trained.keras", "ab" * 32)])
def test_a_net_that_0_3_0_tuned_or_took_from_keras_is_kept(name, sha256, tmp_path):
    """That release recorded only these two facts of such a net's origin."""
    net = netconv.load(SE)
    old = netconv.to_lc0(
        replace(net, file=replace(net.file, path=Path(name), sha256=sha256)), tmp_path / "a.pb.gz"
    )
    assert_refused(call("lc0", SE, "-o", old.path), "tuned or trained")
    assert "Tuned" in call("info", old.path).stdout and "Tuned" not in call("info", SE).stdout


def test_a_makefile_can_convert_the_same_tuned_net_again(net, tmp_path):
    tuned = save(net, NATIVE, tmp_path / "tuned.pb.gz", force=False).path
    assert call("lc0", tuned, "-o", tmp_path / "copy.pb").exit_code == 0
    assert call("lc0", shutil.copy(tuned, tmp_path / "renamed"), "-o", tmp_path / "copy.pb").exit_code == 0
    assert_refused(call("lc0", SE, "-o", tmp_path / "copy.pb"), "tuned or trained")


@pytest.mark.parametrize("convert", [netconv.to_lc0, netconv.to_onnx, netconv.wrap, netconv.to_coreml])
def test_info_and_score_know_a_tuned_net_and_its_models(convert, net, games, tmp_path):
    tuned = save(net, NATIVE, tmp_path / "tuned.pb.gz", force=False).path
    assert b"Edge" not in gzip.decompress(tuned.read_bytes())
    model = convert(tuned, verify=False).path
    assert (
        f"from {SE.name}, on 24 games; top-1 on held-out games went from 50.0% to 60.0%"
        in call("info", model).stdout
    )
    renamed, other = shutil.copy(games, tmp_path / "renamed"), edge_games(tmp_path / "other.pgn", 1)
    warning = call("score", model, SE, "--positions", renamed, "--positions", other, "--from-ply=20").stderr
    assert f"{model}: was tuned on {renamed}, so" in warning and warning.count("was tuned") == 1


def test_score_knows_the_training_games_when_they_are_compressed_and_piped(net, games, monkeypatch):
    packed = gzip.compress(games.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed)))
    with pytest.warns(netconv.NetconvWarning, match="was tuned on standard input"):
        netconv.score(net, "-", from_ply=20)


@pytest.mark.sample("lc0")
@pytest.mark.parametrize("format", [NATIVE, KERAS], ids=lambda format: format.command)
def test_a_second_tuning_remembers_the_files_of_the_first(format, net, games, tmp_path):
    first = open_source(save(net, format, tmp_path / "first", force=False).path)
    second = with_record(first.net, first.net.file, ["f" * 16], 5, Change(0.6, 0.7, None))
    made = call_json("info", save(second, NATIVE, tmp_path / "second.pb.gz", force=False).path)["metadata"]
    assert (made["tuned_from"], made["tuned_files"]) == (
        "first",
        f"{file_sha256(games)[:16]},{'f' * 16}",
    )


@pytest.mark.parametrize("fault", ["taken meanwhile", "disk full"])
def test_a_failed_write_keeps_the_net_and_says_where(fault, net, tmp_path, monkeypatch):
    output, commit = tmp_path / "out" / "tuned.pb.gz", Staging.commit
    output.parent.mkdir()
    monkeypatch.chdir(tmp_path)

    def commit_elsewhere(staging, *more):
        if output.parent in staging.output.parents:
            raise OSError(errno.ENOSPC, "")
        return commit(staging, *more)

    if fault == "disk full":
        monkeypatch.setattr(Staging, "commit", commit_elsewhere)
    else:
        output.write_text("mine")
    with pytest.raises(netconv.NetconvError, match="was kept as") as caught:
        save(net, NATIVE, output, force=False)
    assert caught.value.path == output
    assert netconv.verify(SE, caught.value.cause.partition("was kept as ")[2]).passed
    assert names_in(output.parent) == [] if fault == "disk full" else output.read_text() == "mine"
