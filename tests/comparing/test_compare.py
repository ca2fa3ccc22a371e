"""`netconv compare`"""

import json
import os
import shlex
import sys
import time
from xml.etree import ElementTree

import onnx
import pytest

import netconv
from helpers import DATA, PLAIN, SE, assert_refused, call, call_json, names_in, run
from netconv.comparing import timing
from netconv.games.builtin import measuring_positions
from netconv.verification.reference import Original

FIGURES = ("mean_kl", "mean_value_error", "same_top_move", "verdict")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_OF_A_TURN", 0.001)
    monkeypatch.setattr(Original, "affordable", lambda self, seconds, fewest, most: fewest)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return netconv.to_onnx(SE, tmp_path_factory.mktemp("model")).path


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def figures_of_verify(*arguments):
    report = call_json("verify", *arguments)
    return [report["kl"]["mean"], report["value_error"]["mean"], report["same_top_move"], report["verdict"]]


def test_each_row_has_the_figures_of_verify(model, tmp_path):
    positions = tmp_path / "positions.txt"
    positions.write_text("".join(f"{board.fen()}\n" for board in measuring_positions(20)))
    package = netconv.to_coreml(SE, tmp_path, compress="int8", verify=False)
    newer = netconv.to_onnx(SE, tmp_path, opset=19, batch=2, precision="fp16")
    models = [model, package.path, newer.path, netconv.wrap(SE, tmp_path).path]
    result = call("compare", SE, *models, "--positions", positions, "--batch=3", "--json")
    rows = lines(result)
    assert result.exit_code == 0 and [row["model"] for row in rows] == list(map(str, models))
    for row in rows:
        assert [row[key] for key in FIGURES] == figures_of_verify(SE, row["model"], "--positions", positions)
    assert [row["bytes"] for row in rows[1:3]] == [package.size, newer.size]
    needs = ["ONNX Runtime 1.13", "iOS 16 / macOS 13", "ONNX Runtime 1.16", "Lc0 0.28.0"]
    assert [row["needs"] for row in rows] == needs
    assert [bool(row["milliseconds"]) for row in rows] == [True, sys.platform == "darwin", True, True]


@pytest.mark.parametrize(("net", "interface"), [(SE, "fen"), (DATA / "maia3" / "pooled.pt", "maia3")])
def test_a_model_with_another_interface_is_verified_and_timed(net, interface, tmp_path):
    model = netconv.to_onnx(net, tmp_path, interface=interface, verify=False).path
    [row] = netconv.compare(net, model, batch=3)
    assert row.verdict == "pass" and row.milliseconds > 0
    assert row.needs == ("ONNX Runtime 1.15" if interface == "fen" else "ONNX Runtime 1.13")


def test_a_bad_model_costs_only_its_row(model, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:-1000])
    bad = [netconv.to_onnx(PLAIN, tmp_path).path, tmp_path / "cut.onnx", tmp_path / "missing.onnx"]
    result = call("compare", SE, *bad, model, "--json")
    rows = lines(result)
    assert result.exit_code == 1 and [row["verdict"] for row in rows] == ["broken"] * 3 + ["pass"]
    causes = [f"another net, {PLAIN.name}", "damaged", "no such file"]
    assert all(cause in row["reasons"][0] for cause, row in zip(causes, rows, strict=False))
    table = call("compare", SE, *bad, model).stdout
    assert all(cause in table for cause in causes) and f"plays like the net: {model}" in table
    assert_refused(call("compare", tmp_path / "missing.pb.gz", model), "missing.pb.gz")


def test_the_size_includes_weights_in_another_file(model, tmp_path):
    onnx.save(onnx.load(model), tmp_path / "split.onnx", save_as_external_data=True, location="weights")
    [row] = netconv.compare(SE, tmp_path / "split.onnx")
    assert row.passed and row.bytes == sum(file.stat().st_size for file in tmp_path.iterdir())


@pytest.mark.parametrize("format", ["onnx", pytest.param("coreml", marks=pytest.mark.repeat)])
def test_a_variants_command_makes_the_model_of_its_row(format, tmp_path):
    net = tmp_path / "my net.pb.gz"
    net.write_bytes(SE.read_bytes())
    rows = netconv.compare(net, format=format, batch=2)
    assert names_in(tmp_path) == [net.name] and all(row.passed for row in rows)
    assert ("onnx --winograd" in [row.model for row in rows]) == (format == "onnx")
    for options in ("--precision fp16", "--compress int8"):
        [row] = [row for row in rows if row.model == f"{format} {options}"]
        made = call_json(*shlex.split(row.command)[1:])
        assert row.bytes == made["bytes"]
        assert [getattr(row, key) for key in FIGURES] == figures_of_verify(net, made["output"])


def test_models_take_turns_and_the_warm_up_does_not_count(monkeypatch):
    now, order = [0.0], []
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def run(name, seconds):
        now[0] += seconds if name in order else 60
        order.append(name)

    times = timing.median_milliseconds({"a": lambda: run("a", 2), "b": lambda: run("b", 3)})
    assert times == {"a": 2000, "b": 3000} and "".join(order) == "ab" * 6


def test_the_plot_shows_names_as_text_and_replaces_only_a_plot(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, plot = r"_a $\b{$ <c>.onnx", tmp_path / "sizes.svg"
    (tmp_path / name).write_bytes(model.read_bytes())
    for _ in range(2):
        assert call("compare", SE, name, "missing", "--plot", plot).stderr == ""
    assert {name, "missing (broken)", "mean KL"} <= set(ElementTree.parse(plot).getroot().itertext())
    plot.write_text("my drawing")
    assert_refused(call("compare", SE, name, "--plot", plot), "--force")


def test_a_plot_leaves_nothing_in_the_home_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    kept = {name: x for name, x in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    result = run("compare", SE, "missing", "--plot", tmp_path / "a.png", env=kept | {"HOME": str(home)})
    assert result.stderr == "" and names_in(tmp_path) == ["a.png", "home"] and names_in(home) == []


def test_a_plot_that_cannot_be_drawn_is_refused_before_the_work(monkeypatch):
    assert_refused(call("compare", "missing", "--plot", "sizes.doc"), ".png", code=2)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_refused(call("compare", "missing", "--plot", "sizes.png"), "pip install matplotlib")
