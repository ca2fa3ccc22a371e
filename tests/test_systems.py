"""The pins have wheels for each system in the README's table. `make test-systems` runs this."""

import os
import shlex
import shutil
import subprocess

import pytest

from helpers import ROOT

UV = os.environ.get("NETCONV_UV")
pytestmark = pytest.mark.skipif(not UV, reason="asks the package index; run `make test-systems`")

# Each system as uv names it, with its version of macOS.
SYSTEMS = {
    "macos-14": ("aarch64-apple-darwin", "14.0"),
    "macos-13": ("aarch64-apple-darwin", "13.0"),
    "intel-mac": ("x86_64-apple-darwin", "13.0"),
    "linux": ("x86_64-manylinux_2_28", ""),
    "arm-linux": ("aarch64-manylinux_2_28", ""),
    "windows": ("x86_64-pc-windows-msvc", ""),
}


def resolve(pins, system, python):
    platform, macos = SYSTEMS[system]
    command = [
        UV,
        "pip",
        "compile",
        f"requirements/{pins}.txt",
        "--no-config",
        "--no-header",
        "--no-annotate",
    ]
    command += ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    if python == "3.14" or system in ("arm-linux", "windows"):
        command += ["--no-binary", "coremltools"]  # its source installs without a compiler, as plain Python
    environment = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("pins", ["light", "dev"])
def test_pins_have_wheels(pins, system, python):
    result = resolve(pins, system, python)
    if (system, python) == ("macos-13", "3.14"):
        assert result.returncode and "onnxruntime" in result.stderr
        return
    assert result.returncode == 0, result.stderr

    resolved = {line.split()[0] for line in result.stdout.splitlines()}
    pinned = {line.split()[0] for line in (ROOT / "requirements" / f"{pins}.txt").read_text().splitlines()}
    assert resolved <= pinned, "an install with --no-deps would lack these"
    versions = dict(pin.split("==") for pin in resolved)
    intel = system == "intel-mac"
    assert ("onnxruntime" in versions) == (not intel or python != "3.14")
    has_tensorflow = pins == "dev" and (not intel or python in ("3.11", "3.12"))
    assert ("tensorflow" in versions, "tf2onnx" in versions) == (has_tensorflow, has_tensorflow)
    if intel and has_tensorflow:
        # Newer ones install beside TensorFlow 2.16, but fail when they run.
        assert (versions["keras"], versions["onnx"]) == ("3.10.0", "1.18.0")


@pytest.mark.parametrize("pins", ["light", "dev"])
def test_pins_follow_from_pyproject(pins, tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    copy = shutil.copytree(ROOT / "requirements", tmp_path / "requirements") / f"{pins}.txt"
    committed = copy.read_text()
    _, *arguments = shlex.split(committed.splitlines()[1].removeprefix("#"))  # the command in the header
    result = subprocess.run([UV, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert copy.read_text() == committed
