"""The search for the cheapest choice, on made-up errors that the estimates miss by far."""

import numpy as np
import pytest

from netconv.passes.quantize import choice

ERRORS = 100 * 0.97 ** np.arange(400)


class Errors:
    """Stands for a `ValidationSet`. A net is its choice's index."""

    def __init__(self, errors):
        self.errors, self.asked = errors, []

    def run(self, index, stage):
        self.asked.append(index)
        return index

    def upper_errors(self, index):
        return np.array([self.errors[index], 0])


def search(first_errors, second_errors, monkeypatch):
    monkeypatch.setattr(choice, "with_packed", lambda net, index: index)
    choices = [choice._Choice(index, 1000 + index, np.array([x, 0])) for index, x in enumerate(ERRORS)]
    first, second = Errors(first_errors), Errors(second_errors)
    found = choice._search(None, choices, *(choice._Test(x, np.ones(2), "") for x in (first, second)))
    return found and found.net, first.asked, second.asked


@pytest.mark.parametrize("second_factor", [0.2, 1, 1.3, 10])
@pytest.mark.parametrize("first_factor", [0.2, 1, 10])
def test_it_comes_close_to_the_cheapest_that_passes_both_in_few_runs(
    first_factor, second_factor, monkeypatch
):
    first, second = first_factor * ERRORS, second_factor * ERRORS
    index, first_runs, second_runs = search(first, second, monkeypatch)
    cheapest = np.argmax(np.maximum(first, second) <= 1)
    assert cheapest <= index <= cheapest + 6  # That is half a per cent of the price.
    assert index in second_runs and any(x <= index and first[x] <= 1 for x in first_runs)
    assert len(first_runs + second_runs) <= 5


@pytest.mark.parametrize("fails_first", [True, False])
def test_it_soon_gives_up_if_the_errors_never_fall(fails_first, monkeypatch):
    stuck = np.maximum(ERRORS, 1.001)
    index, *runs = search(*((stuck, ERRORS) if fails_first else (ERRORS, stuck)), monkeypatch)
    assert index is None and sum(map(len, runs)) < 15
