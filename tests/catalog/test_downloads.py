"""The rules of a download, on a loopback server."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from loopback import serving

import netconv
from helpers import DATA, NETCONV, PLAIN, SE, assert_refused, call, call_json, contents, names_in, run
from netconv.catalog import fetching
from netconv.support import progress

NET = SE.read_bytes()


def cached_files(cache):
    return list(cache.glob("*/*/*"))


def test_an_address_is_downloaded_once_and_then_works_offline(server):
    url = server.serve("/nets/My%20Net.pb.gz", NET)
    assert call_json("onnx", url)["output"] == "My-Net.pb.gz.onnx"
    server.stop()
    assert call("verify", url, "My-Net.pb.gz.onnx").exit_code == 0 and len(server.downloads) == 1


def test_a_model_can_have_an_address_too(server):
    url = server.serve("/model.onnx", netconv.to_onnx(SE, "a.onnx").path.read_bytes())
    assert call_json("verify", SE, url)["verdict"] == "pass"


def test_offline_the_message_has_the_address(publish, server):
    net = publish()
    server.stop()
    assert_refused(
        call("onnx", "demo-1500", "-o", "out/"), "demo-1500: cannot be", f"fetch {net.url} by hand"
    )
    assert not names_in(Path())


def test_a_failed_download_does_not_stop_the_other_nets(server):
    good = server.serve("/good.pb.gz", NET)
    result = call("onnx", f"{server.url}/gone.pb.gz", good, "--json")
    records = {x["source"]: x for x in map(json.loads, result.stdout.splitlines())}
    assert result.exit_code == 1 and "404 Not Found" in result.stderr and records[good]["ok"]


@pytest.mark.parametrize(
    ("fault", "data", "cause"),
    [
        ("cut", NET, "the transfer broke off"),
        ("cut without length", NET, "truncated"),
        ("stall", NET, "timed out"),
        (None, b"<html>Please log in</html>", "an HTML page"),
        (None, NET * 3, "the limit for a download"),
        ("no length", NET * 3, "the limit for a download"),
    ],
    ids=["cut", "cut-without-length", "stall", "page", "too-large", "too-large-without-length"],
)
def test_a_bad_download_is_never_cached(fault, data, cause, server, cache, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2 * len(NET))
    monkeypatch.setattr(fetching, "TIMEOUT_SECONDS", 0.2 if fault == "stall" else 30)
    url, server.fault = server.serve("/net.pb.gz", data), fault
    assert_refused(call("info", url), f"{url}: ", cause)
    assert not cached_files(cache)
    server.files["/net.pb.gz"], server.fault = NET, None
    monkeypatch.setattr(fetching, "TIMEOUT_SECONDS", 30)
    assert call("info", url).exit_code == 0


def test_a_wrong_hash_is_refused_by_name_and_by_address(publish, server, cache):
    net = publish()
    server.serve("/weights/demo-1500.pb.gz", PLAIN.read_bytes())
    for given in (net.name, net.url):
        assert_refused(call("info", given), "wrong SHA-256", net.sha256)
    assert not cached_files(cache)


def test_a_cached_net_that_was_changed_is_downloaded_again(publish):
    net = publish()
    netconv.load(net.name).file.path.write_bytes(PLAIN.read_bytes())
    assert netconv.load(net.name).file.sha256 == net.sha256


def test_a_cache_that_cannot_be_written_is_named(server, cache):
    cache.touch()
    assert_refused(call("info", server.serve("/net.pb.gz", NET)), cache, "not a directory")


def test_progress(server):
    shown = []
    with progress.listening(lambda *report: shown.append(report)):
        netconv.load(server.serve("/net.pb.gz", NET))
    fractions = [fraction for stage, fraction in shown if stage == "downloading net.pb.gz"]
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)


def test_two_processes_that_want_one_net_download_it_once(server):
    url, server.fault = server.serve("/net.pb.gz", NET), "stall"
    script = f"{NETCONV} onnx {url} -q -o a.onnx & {NETCONV} onnx {url} -q -o b.onnx && wait $!"
    with subprocess.Popen(["sh", "-c", script], stderr=subprocess.PIPE) as both:
        with pytest.raises(subprocess.TimeoutExpired):
            both.wait(2)
        server.release.set()
        assert (both.communicate()[1], both.returncode) == (b"", 0)
    assert contents(Path("a.onnx")) == contents(Path("b.onnx")) and len(server.downloads) == 1


@pytest.mark.parametrize("path", ["/net.pb.gz", "/get_network"])
@pytest.mark.sample("*.gz")
def test_secrets_in_an_address_are_sent_but_never_stored_or_shown(path, server, tmp_path):
    url = server.serve(path, NET).replace("://", "://ann:SECRET@") + "?signature=SECRET#SECRET"
    results = [call(*line.split(), url) for line in ("onnx --json", "web -o kit", "info", "uci --launcher a")]
    assert [result.exit_code for result in results] == [0] * 4
    [(_, asked, headers)] = server.requests
    assert asked.endswith("?signature=SECRET") and headers["Authorization"].startswith("Basic ")
    server.stop()
    results += [call("info", other) for other in (url.replace("#", "2#"), url.replace("http", "ftp"))]
    assert [result.exit_code for result in results[-2:]] == [1, 2]
    assert "SECRET" not in "".join(result.output for result in results)
    assert not [name for name, data in contents(tmp_path).items() if b"SECRET" in name.encode() + data]


def test_addresses_that_differ_only_in_the_query_are_different_nets(server):
    url = server.serve("/get_network", NET)
    outputs = {netconv.to_onnx(f"{url}?sha={sha}", verify=False).path for sha in "ab"}
    assert len(outputs) == len(server.downloads) == 2


def test_a_name_in_an_address_cannot_leave_its_folder(server):
    assert call_json("onnx", server.serve("/..%2F..%2F-x%3B%20y", NET))["output"] == "x-y.onnx"


@pytest.mark.parametrize("address", ["hf://owner/repo", "hf://owner/repo/", "https://", "http://[1/net"])
def test_an_incomplete_address_is_a_wrong_call(address):
    result = call("info", address)
    assert result.exit_code == 2 and "hf://OWNER/REPO/FILE" in result.stderr


# huggingface_hub reads its settings when it is imported, so these tests start a process.


@pytest.fixture
def on_hub(server, tmp_path):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    hub = {"HF_ENDPOINT": server.url, "HF_TOKEN": "hf_test", "HF_HOME": str(tmp_path / "hub")}
    return lambda *arguments: run(*arguments, env=kept | hub)


def test_the_token_goes_to_the_hub_alone(server, on_hub):
    path = "/owner/repo/resolve/v1/nets/net.pb.gz"
    with serving() as elsewhere:
        server.files[path], server.redirects[path] = NET, elsewhere.serve("/blob", NET)
        result = on_hub("info", "hf://owner/repo@v1/nets/net.pb.gz", elsewhere.serve("/other", NET))
    assert (result.returncode, result.stderr) == (0, "")
    assert {headers["Authorization"] for *_, headers in server.requests} == {"Bearer hf_test"}
    assert elsewhere.downloads == ["/blob", "/other"]
    assert not any(headers["Authorization"] for *_, headers in elsewhere.requests)
    # With its telemetry on, huggingface_hub adds more about the user's set-up.
    assert [x.split("/")[0] for x in server.requests[0][2]["User-Agent"].split("; ")][1:] == [
        "hf_hub",
        "python",
    ]


def test_a_file_that_was_replaced_on_the_hub_is_downloaded_again(server, on_hub):
    def body():
        return json.loads(on_hub("info", "hf://owner/repo/net.pb.gz", "--json").stdout)["body"]

    server.serve("/owner/repo/resolve/main/net.pb.gz", NET)
    before = body()
    server.serve("/owner/repo/resolve/main/net.pb.gz", PLAIN.read_bytes())
    after = body()
    server.stop()
    assert before != after == body()


def test_a_maia3_by_name_comes_from_the_hub(server, on_hub):
    path = "/UofTCSSLab/Maia3-5M/resolve/main/maia3-5m.pt"
    assert_refused(on_hub("info", "maia3-5m"), "404", f"https://huggingface.co{path} by hand")
    server.serve(path, (DATA / "maia3" / "pooled.pt").read_bytes())
    server.requests.clear()
    assert on_hub("info", "maia3-5m", "maia3-5m").stdout.count("maia3-5m, from https://hugg") == 2
    assert [method for method, *_ in server.requests] == ["HEAD", "GET"]
