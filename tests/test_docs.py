"""The docs' examples run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import NETCONV, ROOT
from netconv.formats.coreml.rules import RULES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{language}")
    for page in PAGES
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
@pytest.mark.sample("*-sh*", "recipes-*", "python-python1")
def test_examples_run(language, code, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(NETCONV).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


def test_every_rule_is_explained():
    page = (ROOT / "docs" / "neural-engine.md").read_text()
    assert all(f"`{rule.name}`" in page for rule in RULES)


@pytest.mark.parametrize(
    ("goal", "minor", "cause"),
    [("test", 14, "coremltools has no build"), ("demo", 15, "no builds"), ("demo", 10, "no builds")],
)
def test_make_explains_a_python_that_will_not_do(goal, minor, cause, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\n[ "$1" = -V ] && echo Python 3.{minor}.0 || echo {minor}\n')
    python.chmod(0o755)
    command = [
        "make",
        goal,
        f"PYTHON={python}",
        f"VENV={tmp_path / 'full'}",
        f"LIGHT_VENV={tmp_path / 'light'}",
    ]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode and f"found Python 3.{minor}.0: " in result.stderr and cause in result.stderr
