"""The page on hosts that fail, stall and change, with the browser's cache on."""

import json
import os
import re
import subprocess
import types

import pytest
from node_helpers import npm
from page_helpers import HOSTILE_NAME, MAIA, NO_NET, STORED, Person, eventually, in_every_browser, storing

from helpers import SE

WITH_CACHE = ("chromium", "firefox")  # Under WebDriver, WebKit has no cache on disk.
# Time-outs take three seconds, and not thirty.
IMPATIENT = """const later = setTimeout;
    globalThis.setTimeout = (f, ms) => later(f, ms === 30000 && !globalThis.isPatient ? 3000 : ms);"""


@pytest.fixture(scope="module")
def other_site(make_kit):
    """The site after a rebuild, with another net and with WebGPU."""
    kit = make_kit(SE)
    npm(kit, "run", "build", "--", "--mode", "webgpu")
    return kit / "dist"


def downloads(host, suffix):
    return len([file for file in host.asked if file.suffix == suffix])


@pytest.mark.parametrize("browser", WITH_CACHE, indirect=True)
def test_a_second_visit_takes_the_net_and_the_runtime_from_the_cache(visit):
    """Without a cache, the tests below would prove nothing."""
    person = visit()
    person.waits_for_turn()
    person.open()
    person.waits_for_turn()
    assert [downloads(person.host, suffix) for suffix in (".onnx", ".wasm")] == [1, 1]


@pytest.mark.parametrize(
    ("browser", "files", "way", "cause"),
    [
        *[(name, "*.onnx", "cut_off", "bytes, not") for name in WITH_CACHE],
        *[(name, "*.wasm", "zeros", "runtime is damaged") for name in (*WITH_CACHE, "webkit")],
        *[(name, "thread-*", "web_page", "worker") for name in WITH_CACHE],
        ("chromium", "*.onnx", "web_page", "the host sent a web page"),
        ("chromium", "*.onnx", "zeros", "is damaged"),
        ("chromium", "*.wasm", "missing", "the runtime could not be loaded"),
    ],
    indirect=["browser"],
)
def test_a_wrong_file_is_named_and_trying_again_gets_past_the_cache(visit, files, way, cause):
    person = visit(broken={files: way})
    person.sees("#failure", cause)
    person.sees("#failure-title", MAIA)
    person.host.broken = {}
    person.press("Try again")
    person.waits_for_turn()
    assert person.text("#failure") == person.text("#loading") == ""


@pytest.mark.parametrize(("files", "way"), [("index-*.js", "cut_off"), ("*.css", "web_page")])
def test_so_is_a_wrong_file_of_the_page_itself(visit, files, way):
    person = visit(broken={files: way})
    person.sees("[role=alert]", "This page did not load completely")
    person.host.broken = {}
    person.press("Try again")
    person.waits_for_turn()
    person.host.faults.clear()  # The cut-off script has a syntax error.


@in_every_browser
def test_the_runtime_shows_its_progress_and_a_stall_times_out(visit, host):
    host.worker_script = IMPATIENT
    person = visit(broken={"*.wasm": "stalled"})
    person.sees("#failure", "nothing arrived for 30 seconds")
    sizes = [next(host.folder.glob(f"assets/{name}")).stat().st_size for name in (f"{MAIA}*", "*.wasm")]
    text = person.find("#loading-text").get_property("textContent")
    loaded, total = re.search(r"([\d.]+) of ([\d.]+) MB", text).groups()
    assert total == f"{sum(sizes) / 1e6:.1f}"
    assert float(loaded) == pytest.approx((sizes[0] + sizes[1] / 2) / 1e6, abs=0.2)
    host.broken, host.worker_script = {}, ""
    person.press("Try again")
    person.waits_for_turn()
    assert downloads(host, ".onnx") == (2 if person.driver.name == "MiniBrowser" else 1)  # That is WebKit.


def test_a_stalled_worker_times_out(visit):
    person = visit(IMPATIENT, {"thread-*": "stalled"})
    person.sees("#failure", "did not arrive in 30 seconds")
    person.host.broken = {}
    person.run("window.isPatient = true")
    person.press("Try again")
    person.waits_for_turn()


@in_every_browser
def test_a_returning_visitor_gets_the_rebuilt_site_and_keeps_the_game(visit, other_site):
    person = visit(storing(STORED), NO_NET)
    person.type("c5")
    person.host.folder = other_site
    person.open()
    person.sees("#gone-net", f"no longer has {MAIA}, so your game goes on against se-conv-policy")
    assert person.moves() == ["e4", "c5"] and person.text("#net") == "se-conv-policy"
    assert person.copied_game().headers["White"] == MAIA


def test_a_tab_that_was_open_during_the_rebuild_gets_it_by_trying_again(visit, other_site):
    person = visit(storing(STORED), NO_NET)
    person.sees("#failure", "status 404")
    person.host.folder = other_site
    person.press("Try again")
    person.sees("#opponent", "se-conv-policy")
    assert person.moves() == ["e4"]


def test_webgpu_falls_back_and_is_never_on_at_the_start(visit, host, other_site):
    host.folder = other_site
    person = visit(storing(STORED))
    assert not person.find("#webgpu").is_selected()
    person.find("#webgpu").click()
    # Headless Chromium offers no graphics card.
    person.sees("#backend-note", "WebGPU does not work here")
    person.type("e5")
    eventually(person.moves, lambda moves: len(moves) == 3)
    person.driver.refresh()
    assert not person.find("#webgpu").is_selected()


@pytest.mark.parametrize(
    "script",
    ["delete window.WebAssembly", "WebAssembly.validate = () => false", "CSS.supports = () => false"],
)
def test_an_old_browser_is_told_what_it_needs(visit, script):
    person = visit(script)
    person.sees("[role=alert]", "The page needs Safari 16.5")
    assert not downloads(person.host, ".wasm")
    person.host.faults.clear()  # The page's script stops, since the message has replaced its elements.


@in_every_browser
def test_a_page_that_is_opened_from_disk_says_what_to_do(browser, page_kit):
    for page in ("index.html", "dist/index.html"):
        browser.get((page_kit / page).as_uri())
        Person(browser, None).sees("[role=alert]", "needs a web server")


def test_a_build_has_the_notice_and_one_runtime(visit, page_kit, other_site):
    notice = (page_kit / "dist/NOTICE.txt").read_text()
    assert all(text in notice for text in (HOSTILE_NAME, "CC BY-SA 3.0", "Jeff Hlywa", "ONNX Runtime"))
    [plain], [with_webgpu] = page_kit.glob("dist/**/*.wasm"), other_site.glob("**/*.wasm")
    assert "asyncify" in with_webgpu.name and "asyncify" not in plain.name
    assert not visit(broken=NO_NET).find("#webgpu").is_displayed()


def test_the_development_server_plays(browser, page_kit):
    # The tests share a node_modules outside the kit, which Vite serves only if told to.
    allowed = [str(page_kit), str((page_kit / "node_modules").resolve())]
    server = json.dumps({"host": "127.0.0.1", "fs": {"allow": allowed}})
    config = f'import own from "./vite.config.ts"; export default (x) => ({{ ...own(x), server: {server} }})'
    (page_kit / "dev.mjs").write_text(config)
    # What `npm run dev` starts. Started by itself, it can be stopped by its id.
    command = [page_kit / "node_modules/.bin/vite", "--config", "dev.mjs"]
    environment = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=page_kit, env=environment, stdout=subprocess.PIPE, text=True) as vite:
        try:
            url = next(found[0] for line in vite.stdout if (found := re.search(r"http://\S+", line)))
            person = Person(browser, types.SimpleNamespace(url=url))
            person.open()
            person.waits_for_turn()
            person.type("e4")
            eventually(person.moves, lambda moves: len(moves) == 2)
        finally:
            vite.terminate()
