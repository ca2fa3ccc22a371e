"""A static host on this machine, and a person at the page in Chromium."""

import contextlib
import functools
import http.server
import io
import threading

import chess.pgn

SUB_PATH = "/some/folder/"


class _Files(http.server.SimpleHTTPRequestHandler):
    """Serves a folder below SUB_PATH only, and sets no special headers."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if not self.path.startswith(SUB_PATH) or self.path.endswith(self.server.missing):
            return self.send_error(404)
        self.path = self.path.removeprefix(SUB_PATH[:-1])
        with contextlib.suppress(ConnectionError):  # The page drops a download when it changes nets.
            super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def host(folder):
    """A server. It denies files that end in `missing`, and lists in `asked` what it was asked for."""
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_Files, directory=folder)
    ) as server:
        server.missing, server.asked = (), []
        server.url = f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Person:
    def __init__(self, page, server):
        self.page, self.server = page, server

    def open(self):
        self.page.goto(self.server.url)

    def in_another_tab(self):
        person = Person(self.page.context.new_page(), self.server)
        person.open()
        return person

    def sees(self, selector, text):
        from playwright.sync_api import expect

        expect(self.page.locator(selector)).to_contain_text(text, timeout=30_000)

    def waits_for_turn(self):
        self.sees("#status", "Your move")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def start(self, side, fen=""):
        self.press("New game")
        self.page.get_by_role("radio", name=side).check()
        self.page.fill("#fen", fen)
        self.press("Start")

    def type(self, move):
        self.page.fill("#move-text", move)
        self.page.keyboard.press("Enter")

    def tap(self, *squares):
        for square in squares:
            self._square(square).tap()

    def click(self, *squares):
        for square in squares:
            self._square(square).click()

    def drag(self, start, end):
        self._square(start).drag_to(self._square(end), steps=3)

    def moves(self):
        return self.page.locator("#moves span:not(:first-child)").all_text_contents()

    def copied_game(self):
        self.page.click("#copy-pgn")
        self.sees("#copy-pgn", "Copied")
        game = chess.pgn.read_game(io.StringIO(self.page.evaluate("navigator.clipboard.readText()")))
        assert not game.errors
        return game

    def sees_board(self, board):
        """Waits until the drawn pieces are those of python-chess's board."""
        pieces = sorted(
            chess.square_name(square) + "bw"[piece.color] + piece.symbol().lower()
            for square, piece in board.piece_map().items()
        )
        self.page.wait_for_function(
            """pieces => pieces === [...document
                .querySelectorAll("#board [data-piece]:not([visibility=hidden])")]
                .map(({ dataset }) => dataset.square + dataset.piece).sort().join()""",
            arg=",".join(pieces),
        )

    def _square(self, name):
        return self.page.locator(f"#board .square[data-square={name}]")
