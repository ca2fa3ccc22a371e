"""Many nets at once, make, and reproducible outputs."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

import netconv
from helpers import (
    DATA,
    MULTIHEAD,
    NETCONV,
    OVERFLOWING,
    PLAIN,
    ROOT,
    SE,
    assert_refused,
    call,
    call_json,
    contents,
    names_in,
    run,
)


@pytest.fixture
def nets(tmp_path):
    folder = tmp_path / "nets"
    folder.mkdir()
    (folder / "bad.pb.gz").write_bytes(b"")
    return [shutil.copy(SE, folder), folder / "bad.pb.gz", shutil.copy(PLAIN, folder)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_net_does_not_stop_the_rest(nets, jobs, tmp_path):
    result = run("onnx", *nets, "-o", f"{tmp_path}/build/", "--jobs", jobs)
    assert result.returncode == 1
    assert result.stderr == f"error: {nets[1]}: the file is empty; download it again\n"
    rows = [line.split()[:2] for line in result.stdout.splitlines()[1:]]
    assert rows == [
        [SE.name, "verified"],
        ["bad.pb.gz", "FAILED"],
        [PLAIN.name, "verified"],
        ["2", "converted,"],
    ]
    assert names_in(tmp_path / "build") == [f"{SE.name}.onnx", f"{PLAIN.name}.onnx"]


def test_json_and_quiet(nets):
    records = [json.loads(line) for line in run("onnx", *nets, "--json").stdout.splitlines()]
    assert [(x["source"], x["ok"]) for x in records] == list(
        zip(map(str, nets), [True, False, True], strict=True)
    )
    assert records[0]["output"] == f"{nets[0]}.onnx" and records[0]["verification"]["passed"]
    assert records[0]["bytes"] == len(contents(nets[1].with_name(f"{SE.name}.onnx")))
    assert "empty" in records[1]["error"]
    assert_refused(run("onnx", *nets, "--quiet"), "bad.pb.gz")


def test_clashing_outputs_are_refused_before_any_work(nets, tmp_path):
    assert_refused(call("onnx", PLAIN, SE, nets[0], "-o", f"{tmp_path}/out/"), SE, nets[0], code=2)
    assert_refused(call("onnx", PLAIN, SE, "-o", tmp_path / "one.onnx"), "folder", code=2)
    assert_refused(call("wrap", nets[0], f"{nets[0]}.onnx.pb.gz"), "overwrite the input", code=2)
    assert names_in(tmp_path) == ["nets"]


@pytest.mark.parametrize(
    "arguments",
    [["coreml"], ["coreml", "--batch=1,4", "--compress=int8"], ["onnx", "--precision=fp16"], ["wrap"]],
)
@pytest.mark.sample("arguments2")
def test_the_same_bytes_whatever_the_folder_date_or_jobs(arguments, tmp_path):
    sources = [MULTIHEAD, OVERFLOWING, SE]
    run(
        *arguments,
        *sources,
        "-o",
        f"{tmp_path}/together/",
        "-j2",
        check=True,
        env=os.environ | {"TZ": "UTC+12"},
    )
    (tmp_path / "moved").mkdir()
    for source in reversed(sources):
        shutil.copy(source, tmp_path / "moved")
        alone = os.environ | {"TZ": "UTC-14", "OMP_NUM_THREADS": "2"}  # always another date
        run(*arguments, source.name, "-o", "../alone/", cwd=tmp_path / "moved", check=True, env=alone)
    assert contents(tmp_path / "together") == contents(tmp_path / "alone")


@pytest.mark.repeat
def test_the_example_makefile(tmp_path):
    net = shutil.copy(SE, tmp_path / "a.pb.gz")

    def make(*arguments):
        command = ["make", "-f", ROOT / "examples/Makefile", "NETS=.", f"NETCONV={NETCONV}", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return result.stdout.count(NETCONV)

    assert make("-j2") == 5
    assert names_in(tmp_path / "build") == [
        "a.keras",
        "a.mlpackage",
        "a.onnx",
        "a.onnx.pb.gz",
        "a.savedmodel",
    ]
    assert make() == 0
    time.sleep(0.05)  # the next tick of the file system's clock
    net.touch()
    assert (make("-n"), make("coreml"), make("coreml")) == (5, 1, 0)
    package = tmp_path / "build/a.mlpackage"
    assert package.stat().st_mtime >= max(entry.stat().st_mtime for entry in package.rglob("*"))
    assert names_in(package) == ["Data", "Manifest.json"]


def test_the_example_makefile_converts_or_names_every_net(tmp_path):
    names = ["a.pb", "b.txt.gz", "f" * 64]
    for name in [*names, "maia-1900 (1).pb.gz", "$(shell touch x).pb.gz"]:
        shutil.copy(SE, tmp_path / name)
    command = ["make", "-j2", "-f", ROOT / "examples/Makefile", "NETS=.", f"NETCONV={NETCONV}", "onnx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert names_in(tmp_path / "build") == [f"{name}.onnx" for name in names]
    assert '"maia-1900 (1).pb.gz"' in result.stderr and not (tmp_path / "x").exists()


@pytest.mark.repeat
def test_the_example_makefile_takes_options_and_maia3(tmp_path):
    shutil.copy(SE, tmp_path / "a.pb.gz")
    shutil.copy(DATA / "maia3" / "pooled.pt", tmp_path / "b.pt")

    def make(*arguments):
        command = ["make", "-f", ROOT / "examples/Makefile", "NETS=.", f"NETCONV={NETCONV}", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return result.stdout.count(NETCONV)

    half = "OPTIONS=--precision fp16"
    assert (make("onnx", half), make("onnx", half)) == (2, 0)
    assert call_json("info", tmp_path / "build/b.pt.onnx")["precision"] == "fp16"
    assert (make("onnx"), make("onnx"), make("-n", "wrap")) == (2, 0, 1)
    assert (make("swift"), make("swift")) == (1, 0)
    assert "b.pt" in (tmp_path / "build/ChessNets/NOTICE.txt").read_text()


def test_a_folder_stands_for_its_nets(tmp_path):
    names = ["a (1)", "b.pb.gz"]
    for name in [*names, ".hidden"]:
        shutil.copy(SE, tmp_path / name)
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):  # the second run must not take the first one's outputs for nets
        lines = run("lc0", tmp_path, "--json", check=True).stdout.splitlines()
        assert [json.loads(line)["source"] for line in lines] == [str(tmp_path / name) for name in names]
    (tmp_path / "c.pb.gz").write_text("<html>")
    result = call("info", tmp_path, PLAIN, "--json")
    assert (result.exit_code, len(result.stdout.splitlines())) == (
        1,
        3,
    ) and "c.pb.gz: an HTML" in result.stderr


def test_check_takes_several_and_can_be_quiet(tmp_path):
    good, bad = (
        netconv.to_coreml(SE, tmp_path / f"{x}.mlpackage", precision=x).path for x in ("fp16", "fp32")
    )
    for arguments in (["check", good, good], ["verify", SE, good]):
        result = call(*arguments, "--quiet")
        assert (result.exit_code, result.output) == (0, "")
    result = call("check", "-q", tmp_path / "missing", bad, good)
    assert result.exit_code == 1 and "missing" in result.stderr
    assert f"{bad}: blocked" in result.stdout and str(good) not in result.stdout
    assert "FAIL" in call("verify", "-q", MULTIHEAD, good).stdout


@pytest.mark.parametrize(
    ("command", "name"), [("onnx", "a.mlpackage"), ("onnx", "a.onnx.gz"), ("lc0", "a.onnx.pb.gz")]
)
def test_a_misleading_name_gets_a_warning(command, name, tmp_path):
    result = call(command, SE, "-q", "-o", tmp_path / name)
    assert result.exit_code == 0 and result.stderr.startswith(f"warning: {tmp_path / name}: ")


def test_runs_at_one_output(tmp_path):
    output, sources = tmp_path / "out" / "net.mlpackage", [SE, PLAIN, SE, PLAIN]
    runs = [subprocess.Popen([NETCONV, "coreml", "-q", net, "-o", output]) for net in sources]
    assert [process.wait() for process in runs] == [0] * 4
    assert names_in(output.parent) == [output.name]
    assert contents(output) in [contents(netconv.to_coreml(net, tmp_path).path) for net in sources[:2]]


CONFIG = """%YAML 1.2
---
name: 007
training:
    path: 'networks'
model:
    filters: 16
    residual_blocks: 9
    policy: 'attention'
    value: 'wdl'
...
"""


def test_the_trainers_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training.yaml").write_text(CONFIG)
    result = call("coreml", "--cfg", "training.yaml", "-e", SE)
    assert result.exit_code == 0
    assert names_in(tmp_path / "networks" / "007") == [f"{SE.name}.mlpackage"]
    warnings = result.stderr.splitlines()
    assert len(warnings) == 3 and "-e is not needed" in warnings[0]
    assert warnings[1].endswith("model.residual_blocks: 9, but the net has 3")
    assert warnings[2].endswith("model.policy: attention, but the net has convolution")

    for text, cause in (("name: x\n", "training.path"), ("a: [\n", "line 2"), ("- 1\n", "training.path")):
        (tmp_path / "training.yaml").write_text(text)
        assert_refused(call("coreml", "--cfg", "training.yaml", SE), "training.yaml", cause)


@pytest.mark.parametrize("path", ["gs://bucket/nets", "F:/nets", "F:\\nets", "$HOME/nets", "réseaux"])
def test_a_config_for_another_machine_asks_for_an_output(path, tmp_path):
    (tmp_path / "training.yaml").write_text(CONFIG.replace("networks", path))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    if path == "réseaux" and sys.platform == "darwin":
        pytest.skip("macOS always has UTF-8 names")
    assert_refused(
        run("coreml", "--cfg", "training.yaml", SE, cwd=tmp_path, env=ascii_only), "training.yaml", "-o"
    )
    assert names_in(tmp_path) == ["training.yaml"]
