"""The page under a finger, and on screens of all shapes."""

import pytest
from page_helpers import CASTLE_AND_PROMOTE, NO_NET, eventually, in_every_browser

# For each window, the least width of the board, beside a scroll bar.
SCREENS = {(320, 568): 275, (568, 320): 290, (667, 375): 340, (768, 1024): 720, (1280, 720): 500}


@pytest.fixture
def person(visit):
    person = visit()
    person.uses_a_phone()
    person.waits_for_turn()
    return person


def test_a_tap_may_slide_even_over_the_edge_of_its_square(person):
    for square in ("e2", "e4"):
        box = person.box(f".square[data-square={square}]")
        person.slide((box["right"] - 3, box["top"] + 20), (box["right"] + 2, box["top"] + 20))
    assert eventually(person.moves)[0] == "e4"


def test_a_click_may_slide_too(visit):
    person = visit()
    person.waits_for_turn()
    for square in map(person.square, ("e2", "e4")):
        near_edge = person.actions().move_to_element_with_offset(square, square.size["width"] // 2 - 3, 0)
        near_edge.click_and_hold().move_by_offset(6, 0).release().perform()
    assert person.moves()[0] == "e4"


def test_a_swipe_scrolls_and_only_a_release_moves(person):
    person.tap("e2")
    person.waits_for("[data-square=e4].target")
    x, y = person.middle("e4")
    person.slide((x, y), (x, y - 120))
    eventually(lambda: person.run("return scrollY"))
    assert person.moves() == [] and person.find("[data-square=e4].target")


def test_a_finger_that_rests_on_a_target_moves_nothing_yet(person):
    person.tap("e2")
    person.waits_for("[data-square=e4].target")
    person.touch("Start", person.middle("e4"))
    assert person.moves() == []
    person.touch("Cancel")
    person.tap("e3")
    assert eventually(person.moves)[0] == "e3"


@in_every_browser
def test_the_board_and_the_dialogs_fit_every_screen(visit):
    person = visit(broken=NO_NET)
    person.start("White", CASTLE_AND_PROMOTE.replace("P6p/1PP1P3", "P3P2p/1PP5"))
    # A frame can be smaller than a window. The outer page has to end, or it would count as crashed.
    person.run("dispatchEvent(new Event('pagehide'))")
    person.run("""document.body.innerHTML = '<iframe src="./" style="border: 0"></iframe>'""")
    frame = person.find("iframe")
    for (width, height), least in SCREENS.items():
        person.driver.switch_to.default_content()
        person.run("[arguments[0].width, arguments[0].height] = arguments[1]", frame, [width, height])
        person.driver.switch_to.frame(frame)
        eventually(lambda: person.run("return innerWidth"), lambda inner, width=width: inner == width)
        person.sees("#failure", "status 404")

        def fits(selector, width=width, height=height):
            box = person.box(selector)
            return box["left"] >= 0 and box["top"] >= 0 and box["right"] <= width and box["bottom"] <= height

        person.run("scrollTo(0, 0)")
        board = person.box("#board")
        assert all(map(fits, (".board-frame", "#status", "#copy-pgn", "#retry"))), (width, height)
        assert board["width"] >= least and board["height"] == pytest.approx(board["width"], abs=1)
        assert person.run("return document.documentElement.scrollWidth") <= width
        for dialog in person.driver.find_elements("css selector", "dialog"):
            person.run("arguments[0].showModal()", dialog)
            assert fits("dialog[open]") and dialog.get_property("scrollWidth") == dialog.get_property(
                "clientWidth"
            )
            person.run("arguments[0].close()", dialog)
