"""The command in terminals, in pipes, with closed streams and under Ctrl-C."""

import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from helpers import MULTIHEAD, NETCONV, PLAIN, SE, call, names_in


def on_terminal(command, columns=80):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    environment = {key: value for key, value in os.environ.items() if key != "COLUMNS"}
    with subprocess.Popen(["sh", "-c", command], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while piece := os.read(screen, 2**16):
                shown += piece
    os.close(screen)
    return shown.decode().split("\r\n")


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&- 2>&-"])
@pytest.mark.sample("<&-*")
def test_closed_streams(closed, tmp_path):
    subprocess.run(f"{NETCONV} coreml {SE} -o . {closed}", shell=True, cwd=tmp_path, check=True)
    subprocess.run(f"{NETCONV} onnx {SE} {PLAIN} -o . {closed}", shell=True, cwd=tmp_path, check=True)
    script = f"import netconv; netconv.to_onnx('{SE}', 'a.onnx')"
    subprocess.run(f'{sys.executable} -c "{script}" {closed}', shell=True, cwd=tmp_path, check=True)
    assert len(names_in(tmp_path)) == 4


def test_no_bar_stands_before_piped_json(tmp_path):
    slow_reader = "while read -r line; do sleep 0.1; echo $line; done"
    lines = on_terminal(f"{NETCONV} onnx {SE} {PLAIN} {MULTIHEAD} -o {tmp_path} --json | {slow_reader}")
    assert "done" in lines[0] and [line.split("\r")[-1][:9] for line in lines[:-1]] == ['{"source"'] * 3


@pytest.mark.parametrize("columns", [30, 50])
def test_a_table_breaks_between_words(columns):
    lines = [line.split("\r")[-1] for line in on_terminal(f"{NETCONV} info {MULTIHEAD}", columns)]
    assert all(len(line) <= columns or len(line.split()) == 1 for line in lines)
    assert " ".join(lines).split() == call("info", MULTIHEAD).stdout.split()


@pytest.mark.parametrize(("module", "nets"), [("click", [SE]), ("netconv.cli.workers", [SE, PLAIN])])
def test_ctrl_c_during_an_import_prints_nothing(module, nets, tmp_path):
    # With two nets, it comes when the worker, which is started with -c, imports the module.
    (tmp_path / "sitecustomize.py").write_text(
        f"""if True:
        import os, signal, sys
        is_worker = "-c" in sys.orig_argv
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "{module}" and is_worker == {len(nets) > 1}:
                os.killpg(0, signal.SIGINT)
        sys.addaudithook(interrupt)
        """
    )
    result = subprocess.run(
        [NETCONV, "onnx", *nets, "-o", tmp_path],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (result.returncode, result.stderr) == (-signal.SIGINT, b"")
