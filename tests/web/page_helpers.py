"""A person at the page, in any browser."""

import io
import json
import time

import chess.pgn
import pytest
from browsers import BROWSERS

HOSTILE_NAME = "<img src=x onerror=alert(1)>\"'`${alert(2)}<!--é #?%.pb.gz"
MAIA, LC0_NET = "briefly-trained", "img-src-x-onerror-alert-1-alert-2"
# Black can move nothing but its pawn, so White's moves fit whatever the net plays.
CASTLE_AND_PROMOTE = "k7/P6p/1PP1P3/8/8/8/8/4K2R w K - 0 31"
# For tests that do not need the net, which takes time to start.
NO_NET = {"*.onnx": "missing"}
# As release 0.3.0 stored it. Every later one has to read this very text.
STORED = (
    '{"version":1,"position":{"version":1,"fen":"rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",'
    '"moves":["e2e4"],"chess960":false},"person":"black","net":"briefly-trained","rating":900,"seconds":3,'
    '"webgpu":true}'
)
OLD_STORAGE = "localStorage['netconv.game:' + location.pathname]"

# WebDriver's codes for keys.
TAB, ENTER, SHIFT, CONTROL, ESCAPE = "\ue004", "\ue007", "\ue008", "\ue009", "\ue00c"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

in_every_browser = pytest.mark.parametrize("browser", BROWSERS, indirect=True)


def storing(text):
    """A script that puts this text into an empty storage, under the key of 0.3.0."""
    return f"{OLD_STORAGE} ??= {json.dumps(text)};"


def eventually(read, is_right=bool):
    """Reads until the value is right, and returns it."""
    deadline = time.monotonic() + 120
    while not is_right(value := read()):
        assert time.monotonic() < deadline, f"it is still {value!r}"
        time.sleep(0.1)
    return value


class Person:
    def __init__(self, driver, host):
        self.driver, self.host = driver, host
        self.tab = driver.current_window_handle

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def open(self):
        """As a link does, which takes from the cache what it can."""
        self.driver.get("about:blank")
        self.driver.get(self.host.url)

    def in_another_tab(self):
        self.driver.switch_to.new_window("tab")
        person = Person(self.driver, self.host)
        person.open()
        return person

    def comes_back(self):
        self.driver.switch_to.window(self.tab)

    def text(self, selector):
        """Empty for what is hidden."""
        script = """const found = document.querySelector(arguments[0]);
            return found?.getClientRects().length ? found.textContent : ''"""
        return self.run(script, selector)

    def value(self, selector):
        return self.find(selector).get_property("value")

    def sees(self, selector, text):
        eventually(lambda: self.text(selector), lambda seen: text in seen)

    def waits_for(self, selector):
        eventually(lambda: self.driver.find_elements("css selector", selector))

    def waits_for_turn(self):
        self.sees("#status", "Your move")

    def waits_for_insight(self):
        self.waits_for("#insight[aria-busy=false]")

    def press(self, name):
        buttons = self.driver.find_elements("xpath", f"//*[self::button or self::label][.='{name}']")
        [button] = [button for button in buttons if button.is_displayed()]
        button.click()

    def choose(self, selector, value):
        script = """arguments[0].value = arguments[1];
            for (const name of ["input", "change"]) arguments[0].dispatchEvent(new Event(name))"""
        self.run(script, self.find(selector), value)

    def start(self, side, text=""):
        self.press("New game")
        self.press(side)
        self.choose("#fen", text)
        self.press("Start")

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)

    def keys(self, keys, holding=None):
        actions = self.actions()
        if holding:
            actions.key_down(holding).send_keys(keys).key_up(holding).perform()
        else:
            actions.send_keys(keys).perform()

    def focus(self):
        return self.run(
            "const { id, dataset, value } = document.activeElement; return id || dataset.square || value"
        )

    def type(self, move):
        """Real keys take many times as long, so only the keyboard's test uses them."""
        script = """const field = document.querySelector("#move-text");
            field.value = arguments[0];
            field.form.requestSubmit()"""
        self.run(script, move)

    def square(self, name):
        return self.find(f".square[data-square={name}]")

    def click(self, *squares):
        for square in squares:
            self.square(square).click()

    def drag(self, start, end):
        self.actions().click_and_hold(self.square(start)).move_to_element(
            self.square(end)
        ).release().perform()

    def uses_a_phone(self, width=390, height=664):
        """Only Chromium can act as one."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))

    def middle(self, square):
        box = self.box(f".square[data-square={square}]")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(self, kind, *points):
        touches = [{"x": x, "y": y} for x, y in points]
        self.driver.execute_cdp_cmd(
            "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches}
        )

    def slide(self, start, end):
        self.touch("Start", start)
        for step in range(1, 5):
            self.touch("Move", [a + (b - a) * step / 4 for a, b in zip(start, end, strict=True)])
        self.touch("End")

    def tap(self, *squares):
        for square in squares:
            self.slide(self.middle(square), self.middle(square))

    def drag_by_finger(self, start, end):
        self.slide(self.middle(start), self.middle(end))

    def moves(self):
        return self.run(
            "return [...document.querySelectorAll('#moves span + span')].map((x) => x.textContent)"
        )

    def copied_game(self):
        """Pastes it into the field for a new game, since a page may not read the clipboard by itself."""
        # The label changes for only a moment, which polling could miss.
        script = """const button = arguments[0];
            new MutationObserver(() => (button.dataset.said ??= button.textContent))
                .observe(button, { childList: true })"""
        self.run(script, self.find("#copy-pgn"))
        self.press("Copy PGN")
        self.waits_for("#copy-pgn[data-said=Copied]")
        self.press("New game")
        self.find("#fen").click()
        self.keys("v", holding=CONTROL)
        game = chess.pgn.read_game(io.StringIO(eventually(lambda: self.value("#fen"))))
        self.press("Cancel")
        assert not game.errors
        return game

    def sees_board(self, board):
        """Waits until the drawn pieces are those of python-chess's board."""
        pieces = {
            chess.square_name(square): f"#{'bw'[piece.color]}{piece.symbol().lower()}"
            for square, piece in board.piece_map().items()
        }
        script = """return Object.fromEntries([...document.querySelectorAll(".square use")]
            .filter((use) => getComputedStyle(use).visibility === "visible")
            .map((use) => [use.closest(".square").dataset.square, use.getAttribute("href")]))"""
        eventually(lambda: self.run(script), lambda drawn: drawn == pieces)
