"""A command on local files opens no connection and leaves nothing in the home folder.

Each command runs in a network namespace without a route, so even a failing test reaches no host.
strace sees the calls of native code and of workers too.
"""

import os
import re
import shlex
import subprocess
import sys

import pytest

from helpers import NETCONV, PLAIN, SE

WATCHED = "unshare --map-root-user --net strace --follow-forks --seccomp-bpf --trace=socket,connect"
pytestmark = pytest.mark.skipif(
    subprocess.run(f"{WATCHED} true", shell=True, capture_output=True).returncode != 0,
    reason="needs strace and network namespaces",
)
GAMES = '[Result "*"]\n\n1. e4 e5 2. Nf3 Nc6 *\n'
LIBRARY = shlex.join([sys.executable, "-c", f"import netconv; netconv.to_onnx({str(SE)!r}, 'a.onnx')"])


def traces_of(command, folder, **variables):
    """The files that a shell command leaves in an empty home folder, and its network calls."""
    home, log = folder / "home", folder / "calls.log"
    home.mkdir()
    # A variable such as CI would turn ONNX Runtime's telemetry off, and so hide a fault.
    kept = {
        name: os.environ[name] for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ
    }
    subprocess.run(
        [*WATCHED.split(), "--output", log, "sh", "-ec", command],
        cwd=folder,
        env=kept | {"HOME": str(home), **variables},
        check=True,
    )
    # A socket alone is no connection: urllib3 makes one on import, to see whether there is IPv6.
    calls = re.findall(r"connect\(.*AF_INET.*|socket\(AF_INET6?, SOCK_DGRAM.*", log.read_text())
    return [path.name for path in home.rglob("*")], calls


@pytest.mark.parametrize(
    "command",
    [
        f"netconv onnx {SE} {PLAIN} -o .; netconv score *.onnx --positions games.pgn",
        f"netconv web {SE} -o web",
        f"netconv coreml {SE} -o .; netconv check *.mlpackage",
        f"netconv keras {SE} -o .",
        LIBRARY,
    ],
    ids=["onnx", "web", "coreml", "keras", "library"],
)
@pytest.mark.sample("onnx", "coreml", "library")
def test_nothing_is_stored_or_sent(command, tmp_path):
    (tmp_path / "games.pgn").write_text(GAMES)
    assert traces_of(f'netconv() {{ {NETCONV} "$@"; }}; {command}', tmp_path) == ([], [])


def test_the_users_own_choice_stands(tmp_path):
    files, _ = traces_of(LIBRARY, tmp_path, ORT_DISABLE_TELEMETRY="0")
    assert "deviceid" in files


def test_a_connection_would_be_seen(tmp_path):
    script = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert traces_of(shlex.join([sys.executable, "-c", script]), tmp_path)[1]
