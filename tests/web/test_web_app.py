"""The packed library plays the README's game in somebody else's Vite app, which has no config."""

import re
import shutil
import subprocess
import tarfile

import pytest
from node_helpers import npm

from helpers import SE
from netconv.games.positions import builtin_positions

VITE = ["node", "../node_modules/vite/bin/vite.js"]


@pytest.fixture(scope="module")
def app(make_kit):
    """It finds the other packages one folder up, which saves a second download."""
    kit = make_kit(SE, positions=builtin_positions())
    (kit.parent / "node_modules").symlink_to(kit / "node_modules")
    app = kit.parent / "app"
    app.mkdir()
    npm(app, "pack", kit)
    with tarfile.open(app / "lc0-kit-1.0.0.tgz") as archive:
        archive.extractall(app / "node_modules", filter="data")
    (app / "node_modules/package").rename(app / "node_modules/lc0-kit")
    (app / "package.json").write_text('{"type": "module"}')
    (app / "index.html").write_text('<script type="module" src="./main.js"></script>')
    [game] = re.findall(
        r'```js\n(import [^\n]* from "lc0-kit";.*?)```', (kit / "README.md").read_text(), re.S
    )
    (app / "main.js").write_text(game)
    return app


@pytest.mark.parametrize("command", ["dev", "preview"])
def test_the_readmes_game_is_played_to_its_end(command, app):
    from playwright.sync_api import sync_playwright

    if command == "preview":
        subprocess.run([*VITE, "build"], cwd=app, check=True)
    serve = [*VITE, command, "--host", "127.0.0.1"]
    with subprocess.Popen(serve, cwd=app, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(x[1] for line in server.stdout if (x := re.search(r"127\.0\.0\.1:\S*?(\d{4})", line)))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                with page.expect_console_message(lambda x: "Ada" in x.text, timeout=120_000) as pgn:
                    page.goto(f"http://127.0.0.1:{port}/")
                assert re.search(r"1\. e4 .*\s(1-0|0-1|1/2-1/2)\n", pgn.value.text, re.S)
        finally:
            server.terminate()
