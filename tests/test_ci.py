"""`.ci/run` runs the Swift tests, or says that it does not. A stand-in for make prints the goals."""

import shutil
import subprocess

import pytest

from helpers import ROOT

DEBIAN_PROGRAMS = ("chromium", "chromedriver", "firefox-esr", "WebKitWebDriver", "Xvfb")
DEBIAN_PROGRAMS += ("xauth", "xboard", "polyglot", "javac", "mvn")


@pytest.fixture
def run_ci(tmp_path):
    for folder in ("bin", "shared"):
        (tmp_path / folder).mkdir()
    for tool in ("bash", "cat", "cp", "dirname", "mktemp", "rm"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    for tool in ("make", "apt-get", "sudo", "micromamba", "geckodriver", *DEBIAN_PROGRAMS):
        (tmp_path / "bin" / tool).write_text(f'#!/bin/sh\necho {tool} "$@"\n')
        (tmp_path / "bin" / tool).chmod(0o755)
    script = shutil.copytree(ROOT / ".ci", tmp_path / "project/.ci") / "run"

    def run_ci(installer=None):
        if installer:
            (tmp_path / "shared/swift-from-debian").write_text(installer)
        environment = {"PATH": str(tmp_path / "bin")}
        return subprocess.run(["bash", script], env=environment, capture_output=True, text=True)

    return run_ci


def test_it_installs_swift_only_where_it_is_missing(run_ci):
    for is_missing in (True, False):
        result = run_ci("cp ../bin/make ../bin/swift; echo installed")
        assert result.returncode == 0 and result.stdout.endswith("make test-swift\n")
        assert ("installed" in result.stdout) == is_missing


@pytest.mark.parametrize(
    ("missing", "installer"), [("firefox-esr", "apt-get"), ("geckodriver", "micromamba")]
)
def test_it_installs_a_missing_browser_or_fails(run_ci, tmp_path, missing, installer):
    assert installer not in run_ci().stdout
    (tmp_path / "bin" / missing).unlink()
    assert any(installer in line and missing in line for line in run_ci().stdout.splitlines())
    for tool in (installer, "sudo"):
        (tmp_path / "bin" / tool).unlink()
    assert run_ci().returncode != 0


def test_a_failed_install_fails_the_run(run_ci):
    result = run_ci("echo no space left; exit 3")
    assert result.returncode == 3 and "no space left" in result.stdout


def test_without_swift_it_says_so(run_ci):
    result = run_ci()
    assert result.returncode == 0 and "SKIPPED the Swift tests" in result.stdout
    assert {"make test", "make test-repeats", "make test-web", "make test-uci"} <= set(
        result.stdout.splitlines()
    )
    assert "make test-swift" not in result.stdout
