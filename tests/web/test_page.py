"""The web kit's page, built and played in Chromium with real models. python-chess judges the games."""

import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import types

import chess
import pytest
from node_helpers import npm
from page_helpers import SUB_PATH, Person, host

from helpers import DATA, SE

pytestmark = pytest.mark.skipif(not os.environ.get("NETCONV_WEB"), reason="run `make test-web`")

HOSTILE_NAME = "<img src=x onerror=alert(1)>\"'`${alert(2)}<!--é #?%.pb.gz"
LC0_NET = "img-src-x-onerror-alert-1-alert-2"
STORAGE_KEY = f"netconv.game:{SUB_PATH}"
# Black can move nothing but its pawn, so White's moves fit whatever the net plays.
CASTLE_AND_PROMOTE = "k7/P6p/1PP1P3/8/8/8/8/4K2R w K - 0 31"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def kit(make_kit, tmp_path_factory):
    hostile = shutil.copy(SE, tmp_path_factory.mktemp("nets") / HOSTILE_NAME)
    kit = make_kit([DATA / "maia3/briefly-trained.pt", hostile])
    npm(kit, "run", "build")
    return kit


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, kit):
    """Opens the page. Afterwards, no script may have failed, and no other host may have been asked."""
    faults, requests = [], []
    with contextlib.ExitStack() as stack:
        built = stack.enter_context(host(kit / "dist"))

        def visit(script="", missing=(), server=built, **device):
            context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device)
            stack.callback(context.close)
            context.add_init_script(script)
            context.route("**/assets/thread-*.js", with_seed)
            context.on(
                "request", lambda request: requests.append((server.url, request.url.removeprefix("blob:")))
            )
            person = Person(context.new_page(), server)
            person.page.on("pageerror", lambda error: faults.append(error))
            person.page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            server.missing = missing
            person.open()
            return person

        yield visit
    assert not faults
    assert requests and not [url for own, url in requests if not url.startswith(own)]


def with_seed(route):
    """Makes the net draw the same moves in every run."""
    seeded = "{ let seed = 1; Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647; }"
    response = route.fetch()
    route.fulfill(response=response, body=seeded + response.text())


def storing(text):
    """A script that puts this text into an empty storage."""
    return f"localStorage[{json.dumps(STORAGE_KEY)}] ??= {json.dumps(text)}"


def test_a_whole_game_by_keyboard(visit):
    without_pauses = "const later = setTimeout; window.setTimeout = (f, ms) => later(f, ms > 400 ? ms : 0)"
    person = visit(without_pauses, reduced_motion="reduce")
    person.waits_for_turn()
    person.type("Ke2")
    person.sees("#move-error", "Ke2 is not one legal move")
    person.start("Black")
    board, choices = chess.Board(), random.Random(0)
    while True:
        person.page.wait_for_selector("#status:not([data-state=waiting])")
        for san in person.moves()[len(board.move_stack) :]:
            board.push_san(san)
        if board.is_game_over() or board.is_repetition() or board.is_fifty_moves():
            break
        assert board.turn == chess.BLACK
        # Captures bring the end nearer.
        person.type(choices.choice([*board.generate_legal_captures()] or [*board.legal_moves]).uci())

    person.sees_board(board)
    game, result = person.copied_game(), board.result(claim_draw=True)
    assert game.end().board().move_stack == board.move_stack
    assert [game.headers[tag] for tag in ("White", "Black", "Result")] == ["briefly-trained", "You", result]
    person.sees("#status", {"1-0": "You lose", "0-1": "You win", "1/2-1/2": "Draw"}[result])


@pytest.mark.parametrize(("way", "device"), [("drag", {}), ("tap", PHONE)])
def test_castling_promotion_and_mate(visit, way, device):
    person = visit(**device)
    move = getattr(person, way)
    person.start("White", "8/8/8 w")
    person.sees("#fen-error", "it has 3 ranks")
    person.press("Cancel")
    person.start("White", CASTLE_AND_PROMOTE)
    person.waits_for_turn()
    move("h1", "g2")
    person.sees_board(chess.Board(CASTLE_AND_PROMOTE))
    for squares in (("e1", "g1"), ("e6", "e7")):
        move(*squares)
        person.waits_for_turn()
    before = person.copied_game().end().board()
    move("e7", "e8")
    person.press("Cancel")
    person.sees_board(before)
    move("e7", "e8")
    person.press("Rook")

    person.sees("#status", "You win by checkmate")
    person.sees("#moves", "33.e8=R#")
    assert person.moves()[::2] == ["O-O", "e7", "e8=R#"]
    before.push_san("e8=R#")
    person.sees_board(before)
    assert person.page.evaluate("document.documentElement.scrollWidth") == person.page.viewport_size["width"]


def test_the_chances_are_the_persons_and_follow_the_rating(visit):
    person = visit()
    person.page.wait_for_selector("#insight[aria-busy=false]")
    assert person.page.input_value("#seconds") == "0"
    at_first = person.page.inner_text("#likely")
    person.page.fill("#rating", "2600")
    person.page.wait_for_selector("#insight[aria-busy=false]")
    assert person.page.inner_text("#likely") != at_first

    person.page.select_option("#seconds", "30")
    chances = []
    for side in ("White", "Black"):
        person.start(side, "4k3/8/8/8/8/8/PPPPPPPP/RNBQKBNR w KQ - 0 1")
        person.page.wait_for_selector("#insight[aria-busy=false]")
        chances.append(re.findall(r"<?\d+%", person.page.inner_text("#chances")))
    assert chances[0] == chances[1][::-1] != chances[1]


def test_taking_back_while_the_net_thinks_and_reloading(visit):
    person = visit()
    person.page.select_option("#seconds", "3")
    person.page.select_option("#net", LC0_NET)
    person.waits_for_turn()
    assert person.page.input_value("#seconds") == "0" and person.page.is_hidden("#rating")
    person.page.select_option("#seconds", "30")
    person.click("e2", "e4")
    person.page.wait_for_selector("#insight[aria-busy=false]")
    person.sees("#status", "Thinking")
    person.press("Take back")
    # The net could not look at the new position so soon if its search went on.
    person.page.wait_for_selector("#insight[aria-busy=false]", timeout=15_000)
    person.sees_board(chess.Board())

    # A reply that is chosen already, and only waits to be shown, is dropped too.
    person.page.select_option("#seconds", "0")
    person.page.evaluate(
        "() => { window.later = setTimeout; window.setTimeout = (f) => (window.reply = f); }"
    )
    person.type("c4")
    person.page.wait_for_function("() => !!window.reply", polling="raf")
    person.page.evaluate("() => { window.setTimeout = window.later; }")
    person.press("Take back")
    person.page.evaluate("() => window.reply()")
    assert person.moves() == [] and person.page.is_disabled("#take-back")

    person.page.select_option("#seconds", "1")
    person.type("d4")
    person.waits_for_turn()
    person.page.select_option("#seconds", "3")
    person.type("Nf3")
    moves = person.moves()[:3]
    person.page.reload()
    person.waits_for_turn()
    assert person.moves()[:-1] == moves and moves[::2] == ["d4", "Nf3"]
    assert [person.page.input_value(field) for field in ("#net", "#seconds")] == [LC0_NET, "3"]
    person.press("Take back")
    assert person.moves() == moves[:2]


@pytest.mark.parametrize(("missing", "cause"), [(".onnx", "status 404"), (".wasm", "could not be started")])
def test_a_failed_load_is_named_and_can_be_tried_again(visit, missing, cause):
    person = visit(missing=missing)
    person.sees("#failure-title", "briefly-trained")
    person.sees("#failure-cause", cause)
    person.server.missing = ()
    person.press("Try again")
    person.sees("#loading", "briefly-trained")
    person.waits_for_turn()
    assert person.page.is_hidden("#failure") and person.page.is_hidden("#loading")


# As the first release of the page stored it. Every later one has to read this very text.
STORED = (
    '{"version":1,"position":{"version":1,"fen":"rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",'
    '"moves":["e2e4"],"chess960":false},"person":"black","net":"briefly-trained","rating":900,"seconds":3,'
    '"webgpu":true}'
)


def test_a_stored_game_opens_and_webgpu_falls_back(visit):
    person = visit(storing(STORED))
    person.waits_for_turn()
    assert person.moves() == ["e4"]
    person.sees("#strength", "900 · Thinks 3 s")
    # Headless Chromium offers no graphics card.
    person.sees("#backend-note", "WebGPU does not work here")
    assert len([path for path in person.server.asked if path.endswith(".wasm")]) == 1


@pytest.mark.parametrize(
    ("script", "moves"),
    [
        (storing(STORED[:50]), []),
        (storing(STORED.replace("e2e4", "e2e5")), []),
        (storing(STORED.replace("briefly-trained", "gone")), ["e4"]),
        ("Object.defineProperty(window, 'localStorage', { get() { throw new Error('forbidden') } })", []),
    ],
    ids=["cut", "illegal", "unknown net", "no storage"],
)
def test_bad_storage_does_no_harm(visit, script, moves):
    person = visit(script, missing=".onnx")  # The net is not needed, and takes time to start.
    person.sees("#opponent", "briefly-trained")
    assert person.moves() == moves
    person.type("Nf6" if moves else "Nf3")
    assert len(person.moves()) == len(moves) + 1
    assert ("cannot save" in person.page.inner_text("#save-error")) == ("forbidden" in script)


@pytest.mark.parametrize(
    ("net", "stored", "seconds"), [(LC0_NET, 1, "0"), (LC0_NET, 3, "3"), ("briefly-trained", 1, "1")]
)
def test_only_a_thinking_time_that_was_chosen_is_restored(visit, net, stored, seconds):
    """The first release of the page stored one second for an Lc0 net without being asked."""
    person = visit(storing(json.dumps(json.loads(STORED) | {"net": net, "seconds": stored})), missing=".onnx")
    person.sees("#opponent", net)
    assert person.page.input_value("#seconds") == seconds and person.moves() == ["e4"]
    person.page.select_option("#seconds", "1")
    person.page.reload()
    person.sees("#strength", "Thinks 1 s")


def test_a_second_tab_follows_the_game_and_takes_over_when_the_first_is_closed(visit):
    first = visit()
    second = first.in_another_tab()
    first.waits_for_turn()
    first.type("e4")
    first.waits_for_turn()
    second.sees("#moves", "".join(first.moves()))
    first.page.select_option("#seconds", "3")
    first.type("Nf3")
    first.page.close()
    second.sees("#moves", "Nf3")
    second.page.evaluate("dispatchEvent(new Event('focus'))")  # Headless tabs never lose or gain it.
    second.waits_for_turn()
    assert second.moves()[::2] == ["e4", "Nf3"] and len(second.moves()) == 4


ASLEEP = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
OUTDATED_ACTIONS = {
    "move": lambda person: person.type("c5"),
    "setting": lambda person: person.page.uncheck("#webgpu"),
    "older page": lambda person: person.page.evaluate(f"localStorage[{STORAGE_KEY!r}] = {STORED!r} + ' '"),
}


@pytest.mark.parametrize("action", OUTDATED_ACTIONS)
def test_a_tab_that_missed_a_change_does_not_overwrite_it(visit, action):
    first = visit(f"{storing(STORED)}; {ASLEEP}", missing=".onnx")
    second = first.in_another_tab()
    first.type("e5")
    first.page.fill("#rating", "2000")
    second.page.wait_for_function("() => Object.values(localStorage).join().includes('2000')")
    assert second.moves() == ["e4"]
    OUTDATED_ACTIONS[action](second)
    second.page.reload()
    second.sees("#strength", "2000")
    assert second.moves() == ["e4", "e5"] and second.page.is_checked("#webgpu") == (action != "setting")


def test_without_a_clipboard_the_pgn_is_shown(visit):
    person = visit(storing(STORED) + "; delete Navigator.prototype.clipboard", missing=".onnx")
    person.press("Copy PGN")
    assert "1. e4 *" in person.page.get_by_role("textbox", name="PGN").input_value()


def test_the_build_has_the_notice_and_one_runtime_for_each_backend(kit):
    notice = (kit / "dist/NOTICE.txt").read_text()
    assert all(text in notice for text in (HOSTILE_NAME, "CC BY-SA 3.0", "Jeff Hlywa", "ONNX Runtime"))
    assert len(list(kit.glob("dist/assets/*.wasm"))) == len(list(kit.glob("dist/assets/*.onnx"))) == 2


def test_the_development_server_plays(visit, kit):
    # The tests share a node_modules outside the kit, which Vite serves only if told to.
    server = json.dumps(
        {"host": "127.0.0.1", "fs": {"allow": [str(kit), str((kit / "node_modules").resolve())]}}
    )
    config = f'import own from "./vite.config.ts"; export default {{ ...own, server: {server} }}'
    (kit / "dev.mjs").write_text(config)
    # What `npm run dev` starts. Started by itself, it can be stopped by its id.
    command = [kit / "node_modules/.bin/vite", "--config", "dev.mjs"]
    environment = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=kit, env=environment, stdout=subprocess.PIPE, text=True) as vite:
        try:
            url = next(found[0] for line in vite.stdout if (found := re.search(r"http://\S+", line)))
            person = visit(server=types.SimpleNamespace(url=url))
            person.start("Black")
            person.waits_for_turn()
            assert len(person.moves()) == 1
            person.page.close()
        finally:
            vite.terminate()
