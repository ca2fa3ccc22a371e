"""Whatever goes wrong, the old output or the new one is there whole."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import netconv
from helpers import NETCONV, PLAIN, SE, assert_refused, call, contents, names_in
from random_nets import SIZES, write_random_net


@pytest.fixture(scope="module")
def slow_net(tmp_path_factory):
    return write_random_net(tmp_path_factory.mktemp("slow") / "slow.pb.gz", SIZES["128x10"])


def wait_for(condition):
    for _ in range(12_000):
        if result := condition():
            return result
        time.sleep(0.005)
    pytest.fail("waited in vain")


def start_writing(folder, *arguments):
    """A conversion that has been caught with a half-made output."""
    command = [NETCONV, "coreml", *arguments]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    wait_for(lambda: any("Manifest.json" in files for at, _, files in os.walk(folder) if ".netconv" in at))
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signals(number, slow_net, tmp_path):
    output = netconv.to_coreml(SE, tmp_path / "net.mlpackage").path
    before = contents(output)
    process = start_writing(tmp_path, slow_net, "-o", output)
    process.send_signal(number)
    assert process.communicate() == ("", "")
    assert process.returncode == -number
    assert contents(output) == before
    if number == signal.SIGKILL:
        assert len(names_in(tmp_path)) == 2
        netconv.to_coreml(PLAIN, output)
    assert names_in(tmp_path) == [output.name]


def test_a_signal_that_a_library_swallows_still_stops_the_work():
    script = """if True:
        import signal
        from netconv.support import progress
        from netconv.cli import process
        with process.own_process(), process.listening(lambda *_: None):
            try:
                signal.raise_signal(signal.SIGTERM)
            except BaseException:
                pass
            progress.report("finishing")
            print("went on")
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (result.returncode, result.stdout) == (-signal.SIGTERM, b"")


def test_a_run_leaves_the_staging_of_a_live_one_alone(slow_net, tmp_path):
    process = start_writing(tmp_path, slow_net, "-o", tmp_path)
    process.send_signal(signal.SIGSTOP)
    try:
        netconv.to_onnx(SE, tmp_path)
    finally:
        process.send_signal(signal.SIGCONT)
    assert process.communicate()[1] == "" and process.returncode == 0


def test_a_folder_that_appears_meanwhile_is_kept(slow_net, tmp_path):
    process = start_writing(tmp_path, slow_net, "-o", tmp_path / "late")
    (tmp_path / "late").mkdir()
    (tmp_path / "late" / "notes.txt").write_text("mine")
    assert "is a folder" in process.communicate()[1]
    assert contents(tmp_path) == {"late/notes.txt": b"mine"}


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_killed_worker_costs_one_net(slow_net, tmp_path):
    process = start_writing(tmp_path, slow_net, SE, "-o", tmp_path, "--json")
    os.kill(*workers_of(process), signal.SIGKILL)
    output, errors = process.communicate()
    assert process.returncode == 1 and "was killed" in errors
    assert [json.loads(line)["ok"] for line in output.splitlines()] == [False, True]
    assert names_in(tmp_path) == [f"{SE.name}.mlpackage"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.sample("2", "9")
def test_workers_end_with_their_parent(number, slow_net, tmp_path):
    process = start_writing(tmp_path, slow_net, SE, "-o", tmp_path)
    process.send_signal(number)
    assert process.communicate() == ("", "")  # returns once the workers too have closed the pipes
    assert names_in(tmp_path) == []


def test_an_output_that_was_moved_aside_comes_back(tmp_path):
    # The state after a kill on a file system that cannot swap two folders in one step.
    aside = tmp_path / ".netconv-staging-killed" / "previous"
    before = contents(netconv.to_coreml(SE, aside / "net.mlpackage").path)
    netconv.to_onnx(SE, tmp_path / "other.onnx")
    assert names_in(tmp_path) == ["net.mlpackage", "other.onnx"]
    assert contents(tmp_path / "net.mlpackage") == before


def test_an_unwritable_destination_is_found_before_the_net_is_read(tmp_path):
    (tmp_path / "file").write_text("not a net")
    assert_refused(call("onnx", tmp_path / "file", "-o", tmp_path / "file" / "a.onnx"), "cannot be written")
    assert_refused(call("onnx", tmp_path / "file", "-o", tmp_path / ("a" * 300)), "too long")


@pytest.mark.parametrize("line", ["score --positions games.pgn --csv out", "web -o out", "vectors -o out"])
def test_a_write_that_fails_names_the_output(line, tmp_path):
    (tmp_path / "games.pgn").write_text("1. " + "Nf3 Nf6 Ng1 Ng8 " * 50 + "*")
    result = subprocess.run(
        [NETCONV, *line.split(), SE],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert re.search(r"[ /]out(/models/\S+)?: cannot be written: file too large", result.stderr), (
        result.stderr
    )
    assert names_in(tmp_path) == ["games.pgn"]


def test_output_through_a_link_and_with_a_slash(tmp_path):
    package = netconv.to_coreml(SE, tmp_path / "real.mlpackage").path
    (tmp_path / "link.mlpackage").symlink_to(package)
    assert call("coreml", PLAIN, "-o", f"{tmp_path}/link.mlpackage/").exit_code == 0
    assert (tmp_path / "link.mlpackage").is_symlink() and netconv.verify(PLAIN, package).passed


@pytest.mark.parametrize(
    "arguments", [["info", SE], ["eval", SE, "--json"], ["onnx", SE, PLAIN, "--json", "-o", "."]]
)
def test_a_closed_pipe_ends_quietly(arguments, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([NETCONV, *arguments], stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert result.stderr == b""
    assert not list(tmp_path.glob(".netconv*"))
