"""Times the web kit in Chromium: an evaluation beside bare onnxruntime-web, and the search beside 0.3.0's."""

import argparse
import functools
import gzip
import http.server
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import netconv
from netconv.formats.opening import open_source
from netconv.games.builtin import measuring_positions

HERE = Path(__file__).parent
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "`--compress auto`": {"compress": "auto"},
    "`--precision int8`": {"precision": "int8"},
}
WARM_UP, POSITIONS, SEARCHES = 100, 500, 15
RELEASE, RELEASE_COMMIT = "0.3.0", "56e70ac"


class Files(http.server.SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        # Without these two, Chromium rounds its clock to 0.1 ms. Both sides still run on one thread.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


def run(*command: object, cwd: Path | None = None) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def write_released_kit(net: Path, kit: Path) -> None:
    with tempfile.TemporaryDirectory() as sources:
        run("git", "archive", f"--output={sources}/release.tar", RELEASE_COMMIT, cwd=HERE.parent)
        run("tar", "-xf", "release.tar", cwd=Path(sources))
        run(sys.executable, "-m", "netconv", "web", net.resolve(), "-o", kit, "--quiet", cwd=Path(sources))


def build_site(net: Path, lc0: Path | None, folder: Path) -> list[Path]:
    """Gives the models, the peer's first. They lie in the built site."""
    kits = [
        netconv.to_web(net, folder / str(number), **options).path
        for number, options in enumerate(VARIANTS.values())
    ]
    kit, site = kits[0], kits[0] / "dist"
    shutil.copy(HERE / "web_speed.js", kit)
    (kit / "index.html").write_text('<script type="module" src="./web_speed.js"></script>')
    write_released_kit(net, kit / "release")
    run("npm", "install", "--prefer-offline", "--no-audit", "--ignore-scripts", cwd=kit)
    run("npm", "run", "build", "--", "--logLevel=error", cwd=kit)
    peer = site / "peer.onnx"
    if lc0:
        run(lc0, "leela2onnx", f"--input={net}", f"--output={peer}")
    else:
        netconv.to_onnx(net, peer, interface="lc0")
    return [peer, *(Path(shutil.copy(next(x.glob("models/*")), site / f"{x.name}.onnx")) for x in kits)]


def measure(models: list[Path]) -> tuple[list[float], list[float]]:
    """Gives each model's milliseconds, and the nodes a second of the release and of this kit."""
    games = [[move.uci() for move in board.move_stack] for board in measuring_positions() if board.move_stack]
    variants = [
        {"url": x.name, "bytes": x.stat().st_size, "metadata": open_source(x).runnable.metadata.entries()}
        for x in models[1:]
    ]
    job = {"games": games[: WARM_UP + POSITIONS], "peerUrl": models[0].name, "variants": variants}
    handler = functools.partial(Files, directory=models[0].parent)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        times = page.evaluate("job => measureEvaluation(job)", job)
        speeds = page.evaluate("games => measureSearch(games)", games[:: len(games) // SEARCHES][:SEARCHES])
        server.shutdown()
    return [statistics.median(x[WARM_UP:]) for x in times], [statistics.median(x) for x in speeds]


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.2f} | {len(gzip.compress(path.read_bytes(), 6)) / 1e6:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", type=Path)
    parser.add_argument("--lc0", type=Path, help="without it, netconv's plain float32 model is the peer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        models = build_site(arguments.net, arguments.lc0, Path(folder))
        times, (old_speed, speed) = measure(models)
        peer = "`leela2onnx`, bare" if arguments.lc0 else "`netconv onnx --interface lc0`, bare"
        print("| Model | ms | Ratio | MB | gzipped | Size ratio | Same top move |\n" + "|---" * 7 + "|")
        for name, model, time in zip([peer, *VARIANTS], models, times, strict=True):
            size_ratio = model.stat().st_size / models[0].stat().st_size
            same = open_source(model).runnable.metadata.entries().get("netconv.same_top_move")
            figures = f"{time:.2f} | {time / times[0]:.2f} | {megabytes(model)} | {size_ratio:.2f}"
            print(f"| {name} | {figures} | {f'{float(same):.1%}' if same else ''} |")
        print("\n| Search | Nodes a second | Ratio |\n|---|---|---|")
        print(f"| {RELEASE} | {old_speed:.0f} | 1.00 |\n| now | {speed:.0f} | {speed / old_speed:.2f} |")
        print("\n| Runtime | MB | gzipped |\n|---|---|---|")
        for path in sorted(models[0].parent.glob("assets/*.wasm")):
            print(f"| {path.name} | {megabytes(path)} |")


if __name__ == "__main__":
    main()
