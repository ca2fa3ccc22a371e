"""Games on the web kit's page, played in browsers with real models. python-chess judges them."""

import datetime
import random
import re

import chess
import pytest
from page_helpers import (
    CASTLE_AND_PROMOTE,
    DOWN,
    ENTER,
    ESCAPE,
    LC0_NET,
    LEFT,
    MAIA,
    NO_NET,
    RIGHT,
    SHIFT,
    STORED,
    TAB,
    UP,
    eventually,
    in_every_browser,
    storing,
)

WITHOUT_PAUSES = "const later = setTimeout; window.setTimeout = (f, ms) => later(f, ms > 400 ? ms : 0);"


@in_every_browser
def test_a_whole_game_by_typing(visit):
    person = visit(WITHOUT_PAUSES)
    person.waits_for_turn()
    person.type("Ke2")
    person.sees("#move-error", '"Ke2" is not a legal move')
    days = {f"{datetime.date.today():%Y.%m.%d}"}
    person.start("Black")
    board, choices = chess.Board(), random.Random(0)
    while True:
        person.waits_for("#status:not([data-state=waiting])")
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
    assert [game.headers[tag] for tag in ("White", "WhiteElo", "Black", "Result")] == [
        MAIA,
        "1500",
        "You",
        result,
    ]
    assert game.headers["Date"] in days | {f"{datetime.date.today():%Y.%m.%d}"}
    assert "{" not in str(game)
    person.sees("#status[role=status]", {"1-0": "You lose", "0-1": "You win", "1/2-1/2": "Draw"}[result])


@pytest.mark.parametrize(
    ("browser", "way", "castling"),
    [
        *[(name, "drag", "h1") for name in ("chromium", "firefox", "webkit")],
        *[(name, "click", "g1") for name in ("firefox", "webkit")],
        ("chromium", "tap", "h1"),
        ("chromium", "drag_by_finger", "g1"),
    ],
    indirect=["browser"],
)
def test_castling_promotion_and_mate(visit, way, castling):
    person = visit()
    if way in ("tap", "drag_by_finger"):
        person.uses_a_phone()
    move = getattr(person, way)
    person.start("White", CASTLE_AND_PROMOTE)
    person.waits_for_turn()
    move("h1", "g2")
    for count, squares in ((2, ("e1", castling)), (4, ("e6", "e7"))):
        move(*squares)
        eventually(person.moves, lambda moves, count=count: len(moves) == count)
    board = chess.Board(CASTLE_AND_PROMOTE)
    for san in person.moves():
        board.push_san(san)
    move("e7", "e8")
    person.waits_for("#promotion-dialog[open]")
    person.press("Cancel")
    person.sees_board(board)
    move("e7", "e8")
    person.waits_for("#promotion-dialog[open]")
    person.press("Rook")

    person.sees("#status", "You win by checkmate")
    assert person.moves()[::2] == ["O-O", "e7", "e8=R#"] and "33.e8=R#" in person.text("#moves")
    board.push_san("e8=R#")
    person.sees_board(board)


def test_black_castles_queenside_onto_the_rook(visit):
    person = visit(broken=NO_NET)
    person.start("Black", "r3k3/8/8/8/8/8/8/4K3 b q - 0 1")
    person.click("e8", "a8")
    assert person.moves() == ["…", "O-O-O"]
    person.sees("#last-move", "black castles queenside")


def test_moves_are_taken_as_people_type_them(visit):
    person = visit(broken=NO_NET)
    person.start("White", "4k3/1P6/8/3p4/2p1P3/1P6/8/R3KBN1 w Q - 0 1")
    person.type("bc4")
    person.sees("#move-error[role=alert]", "ambiguous: it fits the legal moves Bxc4 and bxc4")
    for text, san, words in [
        ("g1-f3", "Nf3", "white knight from g1 to f3"),
        ("o-o-o", "O-O-O", "white castles queenside"),
        ("b8=q", "b8=Q+", "white pawn from b7 to b8, promotes to a queen, check"),
        ("ed5", "exd5", "white pawn from e4 to d5, takes a pawn"),
    ]:
        person.type(text)
        assert person.moves() == [san] and person.text("#last-move[role=status]") == f"Last move: {words}"
        person.press("Take back")


@in_every_browser
def test_the_keyboard_alone_plays_and_never_loses_the_focus(visit):
    def tab_to(name, holding=None):
        for _ in range(20):
            if person.focus() == name:
                return
            person.keys(TAB, holding)
        pytest.fail(f"the Tab key does not lead to {name}")

    person = visit(broken=NO_NET)
    person.sees("#failure", "Try again")
    person.host.broken = {}
    tab_to("retry")
    person.keys(ENTER)
    person.waits_for_turn()
    assert person.focus() == "e2"
    tab_to("new-game")
    person.keys(ENTER)
    tab_to("fen")
    person.keys("k7/4P2p/8/8/8/8/8/7K w - - 0 1" + ENTER)
    assert person.focus() == "new-game"
    tab_to("e2", holding=SHIFT)
    person.keys(RIGHT * 5 + DOWN * 3)
    assert person.square(person.focus()).get_attribute("aria-label") == "h1, white king"
    person.keys(LEFT * 3 + UP * 6 + ENTER + UP)
    assert person.square(person.focus()).get_attribute("aria-label") == "e8, possible move"

    person.keys(" ")
    person.waits_for("#promotion-dialog[open]")
    person.keys(ESCAPE)
    eventually(person.focus, lambda name: name == "e8")
    assert person.moves() == []
    person.keys(DOWN + ENTER + UP + ENTER)
    tab_to("r")
    person.keys(ENTER)
    person.sees("#last-move", "black king from a8")
    assert person.moves()[0] == "e8=R+" and person.focus() == "e8"
    tab_to("take-back")
    person.keys(ENTER)
    assert person.moves() == [] and person.focus() == "take-back"
    assert person.find("#take-back").get_attribute("aria-disabled") == "true"
    tab_to("move-text")
    person.keys("kg2" + ENTER)
    person.sees("#last-move", "black")
    assert person.moves()[0] == "Kg2" and person.focus() == "move-text"


def test_a_new_game_takes_a_fen_or_a_pgn_and_names_what_is_wrong(visit):
    person = visit(broken=NO_NET)
    for text, cause in [
        ("8/8/8 w", "it has 3 ranks"),
        ("4k3/8/8/8/8/8/8/8 w - - 0 1", "white has no king"),
        ("1. e4 e5\n2. Ke3", "line 2 of the PGN"),
    ]:
        person.start("White", text)
        person.sees("#fen-error", cause)
        person.press("Cancel")
    for pgn in ('[Site "https://lichess.org/x"]\n\n1. e4 ; best\ne5\n2. Nf3 *', "1. e4 e5 2. Nf3 1/2-1/2"):
        person.start("White")
        person.start("Black", pgn)
        assert person.moves() == ["e4", "e5", "Nf3"]


def test_the_chances_are_the_persons_and_follow_the_rating(visit):
    person = visit()
    person.waits_for_insight()
    assert person.value("#seconds") == "0"
    at_first = person.text("#likely")
    person.choose("#rating", "2600")
    person.waits_for_insight()
    assert person.text("#likely") != at_first

    person.choose("#seconds", "30")
    chances = []
    for side in ("White", "Black"):
        person.start(side, "4k3/8/8/8/8/8/PPPPPPPP/RNBQKBNR w KQ - 0 1")
        person.waits_for_insight()
        chances.append(re.findall(r"<?\d+%", person.text("#chances")))
    assert chances[0] == chances[1][::-1] != chances[1]


def test_another_net_keeps_the_thinking_time_and_clears_the_chances(visit):
    person = visit(broken={f"{LC0_NET}*": "stalled"})
    person.sees("#chances", "You win")
    person.choose("#seconds", "3")
    person.choose("#net", LC0_NET)
    assert person.value("#seconds") == "3" and not person.find("#rating").is_displayed()
    assert person.text("#chances") == person.text("#likely") == ""
    eventually(lambda: person.box("#win-bar")["width"] == 0)


def test_the_pgn_names_each_opponent_whose_moves_it_has(visit):
    def play(move):
        person.type(move)
        person.waits_for_turn()

    person = visit(WITHOUT_PAUSES)
    play("a3")
    person.choose("#rating", "2000")
    play("h3")
    person.choose("#rating", "800")
    play("Rh2")
    person.press("Take back")
    person.choose("#net", LC0_NET)
    person.driver.refresh()
    play("Ra2")
    game = person.copied_game()
    assert game.headers["Black"] == f"{MAIA}, then {LC0_NET}" and "BlackElo" not in game.headers
    assert {node.ply(): node.comments[0] for node in game.mainline() if node.comments} == {
        1: f"{MAIA} at rating 1500 plays from here.",
        3: f"{MAIA} at rating 2000 plays from here.",
        5: f"{LC0_NET} plays from here.",
    }


def test_taking_back_while_the_net_thinks(visit):
    person = visit()
    person.choose("#seconds", "30")
    person.waits_for_turn()
    person.click("e2", "e4")
    person.waits_for_insight()
    person.sees("#status", "Thinking")
    person.press("Take back")
    person.waits_for_insight()
    person.sees_board(chess.Board())

    # A reply that is chosen already, and only waits to be shown, is dropped too.
    person.choose("#seconds", "0")
    person.run("window.later = setTimeout; window.setTimeout = (f) => (window.reply = f)")
    person.type("c4")
    person.waits_for_insight()
    person.run("window.setTimeout = window.later")
    person.press("Take back")
    person.run("window.reply()")
    person.waits_for_insight()
    assert person.moves() == []


def test_without_a_clipboard_the_pgn_is_shown(visit):
    person = visit(storing(STORED) + "delete Navigator.prototype.clipboard", NO_NET)
    person.press("Copy PGN")
    person.waits_for("#pgn-dialog[open]")
    assert "1. e4 *" in person.value("#pgn")
