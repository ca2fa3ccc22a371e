"""What the page keeps over a reload, between tabs, and from older releases."""

import json

import pytest
from page_helpers import LC0_NET, MAIA, NO_NET, OLD_STORAGE, STORED, eventually, in_every_browser, storing


@in_every_browser
def test_a_game_of_0_3_0_goes_on_and_survives_a_reload_while_the_net_thinks(visit):
    person = visit(storing(STORED))
    person.waits_for_turn()
    assert person.moves() == ["e4"]
    person.sees("#strength", "900 · Thinks 3 s")
    person.type("Nf6")
    person.driver.refresh()
    person.waits_for_turn()
    assert person.moves()[:-1] == ["e4", "Nf6"]
    tags = person.copied_game().headers
    assert [tags["White"], tags["WhiteElo"], tags["Date"]] == [MAIA, "900", "????.??.??"]
    person.press("Take back")
    assert person.moves() == ["e4"]


@pytest.mark.parametrize(
    ("script", "moves"),
    [
        (storing(STORED[:50]), []),
        (storing(STORED.replace("e2e4", "e2e5")), []),
        (storing(STORED.replace(MAIA, "gone")), ["e4"]),
        ("Object.defineProperty(window, 'localStorage', { get() { throw new Error('forbidden') } })", []),
    ],
    ids=["cut", "illegal", "unknown net", "no storage"],
)
def test_bad_storage_does_no_harm(visit, script, moves):
    person = visit(script, NO_NET)
    person.sees("#opponent", MAIA)
    assert person.moves() == moves
    person.type("Nf6" if moves else "Nf3")
    assert len(person.moves()) == len(moves) + 1
    assert ("cannot save" in person.text("#save-error")) == ("forbidden" in script)


@pytest.mark.parametrize(("net", "stored", "seconds"), [(LC0_NET, 1, "0"), (LC0_NET, 3, "3"), (MAIA, 1, "1")])
def test_only_a_thinking_time_that_was_chosen_is_restored(visit, net, stored, seconds):
    """Release 0.3.0 stored one second for an Lc0 net without being asked."""
    person = visit(storing(json.dumps(json.loads(STORED) | {"net": net, "seconds": stored})), NO_NET)
    person.sees("#opponent", net)
    assert person.value("#seconds") == seconds and person.moves() == ["e4"]
    person.choose("#seconds", "1")
    person.driver.refresh()
    person.sees("#strength", "Thinks 1 s")


def test_a_folded_card_stays_folded(visit):
    person = visit(broken=NO_NET)
    for is_open in (False, True):
        person.find("summary").click()
        person.type("e4")
        person.press("Take back")
        person.open()
        assert person.find("details").get_property("open") == is_open


def test_after_a_crash_the_net_waits_until_it_is_asked_for(visit):
    # WebDriver cannot go on in a tab that has really crashed. A crash is an end without these events.
    script = """for (const name of ["pagehide", "visibilitychange"])
        addEventListener(name, (event) => window.crashes && event.stopImmediatePropagation(), true)"""
    person = visit(storing(STORED) + script)
    person.waits_for_turn()
    person.run("window.crashes = true")
    person.driver.refresh()
    person.sees("#failure", "This tab crashed")
    assert person.moves() == ["e4"]
    person.press("Try again")
    person.waits_for_turn()


def test_a_second_tab_follows_the_game_and_takes_over_when_the_first_is_closed(visit):
    first = visit()
    second = first.in_another_tab()
    first.comes_back()
    first.type("e4")
    first.waits_for_turn()
    first.choose("#seconds", "3")
    first.type("Nf3")
    moves = first.moves()[:3]
    first.driver.close()
    second.comes_back()
    second.sees("#moves", "Nf3")
    second.run("dispatchEvent(new Event('focus'))")  # Headless tabs never lose or gain it.
    second.waits_for_turn()
    assert second.moves()[:-1] == moves


ASLEEP = """for (const name of ["storage", "focus"])
    addEventListener(name, (event) => event.stopImmediatePropagation())"""
OUTDATED_ACTIONS = {
    "move": lambda person: person.type("c5"),
    "setting": lambda person: person.choose("#seconds", "10"),
    "older page": lambda person: person.run(f"{OLD_STORAGE} = arguments[0]", STORED + " "),
}


@pytest.mark.parametrize("action", OUTDATED_ACTIONS)
def test_a_tab_that_missed_a_change_does_not_overwrite_it(visit, action):
    first = visit(storing(STORED) + ASLEEP, NO_NET)
    second = first.in_another_tab()
    first.comes_back()
    first.type("e5")
    first.choose("#rating", "2000")
    second.comes_back()
    eventually(lambda: second.run("return Object.values(localStorage).join().includes(':2000')"))
    assert second.moves() == ["e4"]
    OUTDATED_ACTIONS[action](second)
    second.driver.refresh()
    second.sees("#strength", f"2000 · Thinks {10 if action == 'setting' else 3} s")
    assert second.moves() == ["e4", "e5"]
