"""The packed library is installed into the React example, which Vite 7, Vite 8 and Next.js then serve."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from node_helpers import in_node, npm

from helpers import ROOT, SE
from netconv.games.positions import builtin_positions

VITE = {7: "node_modules/vite7/bin/vite.js", 8: "node_modules/vite/bin/vite.js"}
NEXT = "node_modules/next/dist/bin/next"
ENVIRONMENT = os.environ | {"NEXT_TELEMETRY_DISABLED": "1", "NO_COLOR": "1", "HOSTNAME": "127.0.0.1"}


@pytest.fixture(scope="module")
def app(make_kit, tmp_path_factory):
    kit = make_kit(SE, positions=builtin_positions())
    app = tmp_path_factory.mktemp("apps") / "app"
    shutil.copytree(ROOT / "examples/react", app, ignore=shutil.ignore_patterns("node_modules", "kit"))
    shutil.copytree(Path(__file__).with_name("app"), app, dirs_exist_ok=True)
    readme = (kit / "README.md").read_text()
    (app / "readme.js").write_text(re.search(r"A whole game:\s+```js\n(.*?)```", readme, re.S)[1])
    npm(app, "pack", kit)
    tools = ["vite7@npm:vite@7.3.8", "next@16.5.3", "@types/node@20.19.43"]
    npm(app, "install", "--no-audit", "--no-fund", "--prefer-offline", "./lc0-kit-1.0.0.tgz", *tools)
    npm(app, "run", "build")  # This also checks the library's types, as an app sees them.
    return app


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        yield page


def build(app, *arguments):
    subprocess.run(["node", *arguments], cwd=app, env=ENVIRONMENT, check=True)


@contextmanager
def serving(folder, *arguments):
    """Runs a server on a free port, and gives its address once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with subprocess.Popen(
        ["node", *arguments, "--port", port],
        cwd=folder,
        env=ENVIRONMENT | {"PORT": port},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            assert any(re.search(r"Ready in|Local:.*/$", line) for line in server.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # Next.js serves from a child process.


def logged(page, address, word):
    with page.expect_console_message(lambda message: word in message.text) as message:
        page.goto(address)
    return message.value.text


def assert_the_example_plays(page, address):
    page.goto(address)
    page.get_by_label("Your move").fill("nf3")
    page.keyboard.press("Enter")
    page.get_by_text(re.compile(r"1\. Nf3 N?[a-h][56] \*")).wait_for()


def assert_the_readmes_game_ends(page, address):
    assert re.search(r"1\. e4 .*\s(1-0|0-1|1/2-1/2)\n", logged(page, address, "Ada"), re.S)


def best_reply(app):
    script = """async ({ Net, Position }) =>
        (await (await Net.load()).evaluation(Position.fromPGN("1. d4"))).bestMove.uci"""
    return in_node(app, script)


def routes_reply(page, address):
    return page.request.post(f"{address}/move", data="1. d4", timeout=120_000).json()


@pytest.mark.parametrize("version", VITE)
def test_vites_development_server(version, app, page):
    with serving(app, VITE[version], "--host", "127.0.0.1") as address:
        assert_the_example_plays(page, address)
        assert_the_readmes_game_ends(page, f"{address}/readme.html")


@pytest.mark.parametrize("version", VITE)
def test_vites_build(version, app, page):
    build(app, VITE[version], "build")
    assert len(list(app.glob("dist/**/*.wasm"))) == len(list(app.glob("dist/**/*.onnx"))) == 1
    with serving(app, VITE[version], "preview", "--host", "127.0.0.1") as address:
        assert_the_example_plays(page, address)


def test_a_net_in_a_worker_answers_as_a_plain_one(app, page):
    with serving(app, VITE[8], "--host", "127.0.0.1") as address:
        plain, worker = json.loads(logged(page, f"{address}/worker.html", "answers").removeprefix("answers"))
    assert worker == plain and worker["areOwn"] and worker["search"]["nodes"] == 30
    assert worker["failures"] == ["stopped", "failedDownload", "invalidSetting"]


def test_nexts_development_server(app, page):
    with serving(app, NEXT, "dev", "--hostname", "127.0.0.1") as address:
        assert_the_example_plays(page, address)
        assert routes_reply(page, address) == best_reply(app)


def test_nexts_build_runs_without_the_apps_files(app, page, tmp_path):
    build(app, NEXT, "build")
    deployed = shutil.move(app / ".next/standalone", tmp_path)
    shutil.move(app / ".next/static", f"{deployed}/.next")
    expected = best_reply(app)
    hidden = app.rename(app.with_name("hidden"))
    try:
        with serving(deployed, "server.js") as address:
            assert_the_example_plays(page, address)
            assert_the_readmes_game_ends(page, f"{address}/readme")
            assert routes_reply(page, address) == expected
    finally:
        hidden.rename(app)


def test_nexts_build_with_webpack(app, page):
    build(app, NEXT, "build", "--webpack")
    with serving(app, NEXT, "start", "--hostname", "127.0.0.1") as address:
        assert_the_example_plays(page, address)
        assert routes_reply(page, address) == best_reply(app)
