"""Installed outside the checkout, from a wheel and from git, netconv converts to every format."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from helpers import ROOT, SE, names_in

# By default the new environment borrows this one's libraries, since TensorFlow takes minutes to install.
FRESH_LIBRARIES = bool(os.environ.get("NETCONV_INSTALL_DEPENDENCIES"))


def shell(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_project(project):
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests")
    shutil.copytree(ROOT, project, ignore=ignored)


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.repeat
def test_installed(source, tmp_path):
    project, environment, work = tmp_path / "project", tmp_path / "environment", tmp_path / "work"
    copy_project(project)
    shell(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin" / "python"
    pip = [sys.executable, "-m", "pip"]
    flags = []
    if not FRESH_LIBRARIES:
        # A folder that is added like this has its own .pth files ignored, and so the editable netconv too.
        [packages] = environment.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        flags = ["--no-deps", "--no-build-isolation", "--ignore-installed"]

    if source == "wheel":
        # A new subpackage and its data need no entry in pyproject.toml.
        (project / "netconv" / "added").mkdir()
        (project / "netconv" / "added" / "__init__.py").touch()
        (project / "netconv" / "added" / "table.json").touch()
        sources = [*project.glob("netconv/**/*"), *project.glob("patches/**/*")]
        expected = {
            x.relative_to(project).as_posix().removeprefix("netconv/") for x in sources if x.is_file()
        }
        shell(*pip, "wheel", "--no-deps", "--no-build-isolation", project, "-w", tmp_path)
        [requirement] = tmp_path.glob("*.whl")
        files = zipfile.ZipFile(requirement).namelist()
        assert {name for name in files if ".dist-info" not in name} == {f"netconv/{x}" for x in expected}
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            shell("git", *arguments, cwd=project)
        requirement = f"git+{project.as_uri()}"
    shell(*pip, "--python", python, "install", *flags, requirement)
    shutil.rmtree(project)

    work.mkdir()
    probe = "import importlib.util as u, netconv.patches as p; print(p.__file__, u.find_spec('patches'))"
    location, top_level_patches = shell(python, "-c", probe, cwd=work).split()
    assert location.startswith(str(environment)) and top_level_patches == "None"
    for command in ("coreml", "onnx", "wrap", "savedmodel", "keras"):
        assert "Verified" in shell(environment / "bin" / "netconv", command, SE, "-o", ".", cwd=work)
    assert len(names_in(work)) == 5
    assert "coremltools" in shell(python, "-m", "netconv", "--version", cwd=work)


@pytest.mark.skipif(not FRESH_LIBRARIES, reason="downloads libraries; run `make test-install`")
def test_light_install(tmp_path):
    project, environment, work = tmp_path / "project", tmp_path / "environment", tmp_path / "work"
    copy_project(project)
    shell(sys.executable, "-m", "venv", environment)
    shell(
        environment / "bin" / "pip", "install", "--no-deps", "-r", "requirements/light.txt", ".", cwd=project
    )
    shutil.rmtree(project)
    assert sum(path.lstat().st_size for path in environment.rglob("*")) < 400e6

    work.mkdir()
    netconv = environment / "bin" / "netconv"
    for command, model in (("coreml", "net.mlpackage"), ("onnx", "net.onnx")):
        assert "Verified" in shell(netconv, command, SE, "-o", model, cwd=work)
        shell(netconv, "verify", SE, model, cwd=work)
    shell(netconv, "check", "net.mlpackage", cwd=work)
    for command in ("keras", "savedmodel"):
        result = subprocess.run([netconv, command, SE, "-o", "."], cwd=work, capture_output=True, text=True)
        assert result.returncode and "pip install" in result.stderr and "Traceback" not in result.stderr
    assert len(names_in(work)) == 2
