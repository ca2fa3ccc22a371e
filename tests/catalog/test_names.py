"""A name goes wherever a net goes, and a published net is recognised whatever its file is called."""

import gzip
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

import netconv
from helpers import PLAIN, SE, assert_refused, call, call_json, names_in, needs_reference, net_path
from netconv.catalog.published import published_nets
from netconv.tuning.result import Change
from netconv.tuning.saving import checked_destination, format_for, with_record


def listed():
    return {net["name"]: net for net in map(json.loads, call("nets", "--json").stdout.splitlines())}


def test_the_list(cache):
    nets = listed()
    maias = [f"maia-{level}" for level in (*range(1100, 2000, 100), 2200)]
    assert {*maias, "maia3-3m", "maia3-5m", "maia3-23m", "maia3-79m", "bt4"} <= set(nets)
    assert list(nets["bt4"]) == ["name", "family", "bytes", "license", "url", "sha256", "cached"]
    for name in maias:
        assert re.search(rf"/[0-9a-f]{{40}}/.*{name}\.pb\.gz$", nets[name]["url"])
        assert (len(nets[name]["sha256"]), nets[name]["license"]) == (64, "GPL-3.0")
    assert re.search(r"maia-1500 +maia +1.3 MB +GPL-3.0 +no", call("nets").stdout)
    assert not cache.exists()


@needs_reference
@pytest.mark.parametrize("name", ["maia-1100", "maia-2200"])
def test_the_real_files_are_recognised(name):
    data = net_path(name).read_bytes()
    assert listed()[name]["bytes"] == len(data)
    for content in (data, gzip.decompress(data)):
        Path("renamed").write_bytes(content)
        assert call_json("info", "renamed")["origin"]["name"] == name


@pytest.mark.parametrize(
    ("line", "outputs"),
    [
        ("coreml NET", ["demo-1500.mlpackage"]),
        ("onnx NET", ["demo-1500.onnx"]),
        ("wrap NET -o out/", ["out"]),
        ("lc0 NET", ["demo-1500.lc0.pb.gz"]),
        ("info NET", []),
        ("uci NET --launcher demo", ["demo"]),
        ("eval NET", []),
        ("verify NET NET", []),
        ("vectors NET -o vectors.json", ["vectors.json"]),
        ("score NET --positions ../games.pgn", []),
    ],
)
def test_every_command_takes_a_name(line, outputs, publish, server, cache):
    publish()
    Path("../games.pgn").write_text("1. e4 e5 *")
    result = call(*line.replace("NET", "demo-1500").split())
    assert (result.exit_code, result.stderr) == (0, "")
    assert names_in(Path()) == outputs and len(server.downloads) == 1
    assert [path.name for path in cache.glob("*/*/*")] == ["demo-1500"]
    assert line.startswith("info") or str(cache) not in result.stdout
    assert listed()["demo-1500"]["cached"]


def test_the_library_takes_a_name(publish, server):
    publish()
    net = netconv.load("demo-1500")
    assert netconv.to_onnx(net).path == netconv.to_onnx("demo-1500").path == Path("demo-1500.onnx")
    assert netconv.verify("demo-1500", "demo-1500.onnx").verdict == "pass"
    assert (
        netconv.Model("demo-1500").predict("startpos").best_moves
        == netconv.Model(SE).predict("startpos").best_moves
    )
    assert len(server.downloads) == 1
    tuned = checked_destination(net.file.path, [], None, format_for(net, None), force=False)
    assert tuned == Path("demo-1500.tuned.pb.gz")


def test_a_launcher_may_have_the_name_of_its_net(publish):
    net = publish()
    for _ in range(2):
        assert call("uci", "demo-1500", "--launcher", "demo-1500").exit_code == 0
    assert Path("demo-1500").read_text().endswith(f" uci {net.url}\n")


@pytest.mark.parametrize("line", ["web demo-1500 -o demo-1500", "onnx demo-1500 -o demo-1500/"])
@pytest.mark.sample("onnx *")
def test_an_output_folder_may_have_the_name_of_its_net(line, publish):
    publish()
    for _ in range(2):
        assert call(*line.split(), "--no-verify").exit_code == 0
    assert call_json("info", "demo-1500")["origin"]["name"] == "demo-1500"


def test_a_folder_of_that_name_wins_if_it_holds_a_net(publish, server):
    publish()
    Path("demo-1500").mkdir()
    shutil.copy(PLAIN, "demo-1500/demo-1500.pb.gz")
    for _ in range(2):
        assert call_json("onnx", "demo-1500", "--no-verify")["output"] == "demo-1500/demo-1500.pb.gz.onnx"
    assert not server.requests


def test_a_file_of_that_name_wins(publish, server):
    publish()
    shutil.copy(PLAIN, "demo-1500")
    assert call_json("info", "demo-1500")["body"] == call_json("info", PLAIN)["body"]
    assert not server.requests


@pytest.mark.parametrize("command", ["info", "onnx", "web -o kit"])
@pytest.mark.parametrize(
    "typed", ["demo1500", "DEMO-1500", "demo-1500.pb.gz", "./demo-1500", "nets/demo-1500"]
)
def test_a_mistyped_name_or_path_downloads_nothing(command, typed, publish, server):
    publish()
    assert_refused(call(*command.split(), typed), "no such file", "did you mean the name demo-1500?")
    assert not server.requests and not names_in(Path())


def test_a_path_object_is_never_a_name(publish, server):
    publish()
    with pytest.raises(netconv.NetconvError, match="no such file"):
        netconv.load(Path("demo-1500"))
    assert "did you mean" not in call("info", "weights.pb.gz").stderr and not server.requests


def test_a_published_net_is_recognised_by_its_hash(publish, server):
    net = publish()
    shutil.copy(SE, "mine.bin")
    origin = {"name": "demo-1500", "url": net.url, "license": "GPL-3.0"}
    assert call_json("info", "mine.bin")["license"] == "GPL-3.0"
    for model in (
        "mine.bin",
        *(call_json(x, "mine.bin")["output"] for x in ("onnx", "coreml", "lc0", "wrap")),
    ):
        assert call_json("info", model)["origin"] == origin
        assert re.search(
            rf"Origin +demo-1500, from {net.url}\n +License +GPL-3.0", call("info", model).stdout
        )
    stored = {entry.key: entry.value for entry in onnx.load("mine.bin.onnx").metadata_props}
    assert (stored["netconv.origin_url"], stored["model_license"]) == (net.url, "GPL-3.0")
    assert call("web", "mine.bin", PLAIN, "-o", "kit", "--precision=fp16").exit_code == 0
    notice = Path("kit/NOTICE.txt").read_text()
    assert (
        f"Origin: demo-1500, from {net.url}\n  Licence: GPL-3.0\n" in notice and notice.count("Origin") == 1
    )
    assert call_json("info", PLAIN)["origin"] is None and not server.requests


def test_a_model_that_records_only_the_hash_is_recognised(publish):
    netconv.to_onnx(SE, "old.onnx")
    publish()
    assert call_json("info", "old.onnx")["origin"]["license"] == "GPL-3.0"


def test_the_origin_outlasts_tuning_twice(publish):
    publish()
    net = netconv.load("demo-1500")
    for digest in ("1", "2"):
        tuned = with_record(net, net.file, [], 10, Change(0.1, 0.2, None))
        net = replace(tuned, file=replace(tuned.file, sha256=digest))
    assert call_json("info", netconv.to_onnx(net, "tuned.onnx").path)["origin"]["name"] == "demo-1500"


def test_a_net_without_a_known_hash_has_its_origin_when_given_by_name(publish):
    net = publish(is_pinned=False)
    kit = netconv.to_web("demo-1500", "kit")
    assert list(kit.nets) == ["demo-1500"]
    assert f"from {net.url}\n  Licence: not known\n" in Path("kit/NOTICE.txt").read_text()
    os.replace(call_json("info", "demo-1500")["path"], "demo-1500")  # noqa: PTH105
    assert call_json("info", "demo-1500")["origin"] is None


def test_every_name_leads_to_its_own_https_address():
    urls = [net.url for net in published_nets().values()]
    assert len(set(urls)) == len(urls) and all(url.startswith("https://") for url in urls)
