"""Chooses how each layer is stored, so that the net is as cheap as a budget allows.

Each layer's effect on play is measured once. From those estimates it lists ever more exact nets: the first
is the cheapest, and each further one upgrades the layer that repays it best. Real measurements then
find the first one that keeps the budget, so a poor estimate can cost size, but not accuracy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netconv.model.budget import Budget
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.packed import Packed
from netconv.model.tensor import Array
from netconv.passes.quantize.candidates import Candidate, with_packed
from netconv.passes.quantize.cost import TINY, ValidationSet, limits_of
from netconv.passes.quantize.trials import errors_per_loss

# What a layer costs, in bytes or in time, when it is stored as the candidate (True) or left as it is (False).
Price = Callable[[Candidate, bool], float]

# Spend only these shares of the KL and of the value error, so that the budget also holds on other games.
_SPENT_SHARES = (0.8, 0.9)
_LEAST_SAVING = 0.005  # A choice is not tried if it could save only this share of the price.
_FIRST_MARGIN = 0.03  # After a miss, the next try aims so much lower. Each further miss doubles the margin.


class Chosen(NamedTuple):
    net: Net
    outputs: Outputs[Array]  # on the positions for measuring


@dataclass(frozen=True)
class _Option:
    packed: Packed | None
    price: float
    errors: Array  # an estimate of `ValidationSet.mean_errors`


@dataclass(frozen=True)
class _Choice:
    chosen: dict[str, Packed | None]
    price: float
    errors: Array


@dataclass
class _Test:
    """Limits that a net must keep on some positions."""

    validation: ValidationSet
    limits: Array
    stage: str

    def run(self, net: Net) -> tuple[Chosen | None, Array]:
        """Gives None if the net is beyond the limits, and in any case its errors."""
        outputs = self.validation.run(net, self.stage)
        errors = self.validation.upper_errors(outputs)
        return Chosen(net, outputs) if (errors <= self.limits).all() else None, errors


def choose(
    net: Net,
    candidates: Mapping[str, list[Candidate]],
    price: Price,
    choosing: ValidationSet,
    measuring: ValidationSet,
    budget: Budget,
) -> Chosen | None:
    """The cheapest net that keeps the budget on the first positions, and a tighter one on the second."""
    first = _Test(choosing, limits_of(budget), "choosing")
    second = _Test(measuring, limits_of(budget.times(*_SPENT_SHARES)), "measuring")
    # With one way to store each layer, all of them may fit, and that spares every trial.
    if candidates and all(len(own) == 1 for own in candidates.values()):
        whole = with_packed(net, {name: only.packed for name, [only] in candidates.items()})
        if first.run(whole)[0] and (chosen := second.run(whole)[0]):
            return chosen
    return _search(net, _ever_more_exact(_options(net, candidates, price, choosing), budget), first, second)


def _search(net: Net, choices: list[_Choice], first: _Test, second: _Test) -> Chosen | None:
    """Runs take most of the time, so each corrects the estimates, which then tell what to run next."""
    estimates = np.array([choice.errors for choice in choices])
    # Each test has a row. The search starts low, since what passes the first test vouches for all above it.
    corrections, margin = np.array([np.ones(2), np.zeros(2)]), _FIRST_MARGIN
    best, has_measured = None, False
    lowest = 0  # The choices before this one are beyond the limits.
    passed_first = passed_both = len(choices)  # These are the cheapest choices that have done so.

    def saves_little(index: int, known: int) -> bool:
        return known < len(choices) and choices[index].price > (1 - _LEAST_SAVING) * choices[known].price

    while lowest < passed_both:
        is_hopeful = (estimates[:, None] * corrections <= [first.limits, second.limits]).all(axis=(1, 2))
        index = next((i for i in range(lowest, passed_both) if is_hopeful[i]), len(choices) - 1)
        if index >= passed_both or saves_little(index, passed_both):
            break
        if index < passed_first and saves_little(index, passed_first):
            index = passed_first
        is_first = index < passed_first
        chosen, errors = (first if is_first else second).run(with_packed(net, choices[index].chosen))
        correction = errors / np.maximum(estimates[index], TINY)
        if not chosen:
            lowest, correction, margin = index + 1, correction * (1 + margin), 2 * margin
        elif is_first:
            passed_first = index
        else:
            best, passed_both = chosen, index
        corrections[0 if is_first else 1] = correction
        has_measured = has_measured or not is_first
        if not has_measured:  # So far, the first test is all that is known of the second.
            corrections[1] = correction
    return best


def _options(
    net: Net, candidates: Mapping[str, list[Candidate]], price: Price, validation: ValidationSet
) -> dict[str, list[_Option]]:
    """Each layer's options, the cheapest first. The last leaves it as it is."""
    effects, options = errors_per_loss(net, candidates, validation), {}
    for name, own in candidates.items():
        plain, effect = _Option(None, price(own[0], False), np.zeros(2)), effects.get(name, np.zeros(2))
        packed = [_Option(x.packed, price(x, True), effect * x.loss) for x in own]
        options[name] = [*sorted((x for x in packed if x.price < plain.price), key=lambda x: x.price), plain]
    return options


def _ever_more_exact(options: Mapping[str, list[_Option]], budget: Budget) -> list[_Choice]:
    limits = limits_of(budget)
    chosen = {name: own[0] for name, own in options.items()}
    choices = []
    while any(option.packed for option in chosen.values()):
        errors = np.sum([option.errors for option in chosen.values()], axis=0)
        price = sum(option.price for option in chosen.values())
        choices.append(_Choice({name: option.packed for name, option in chosen.items()}, price, errors))
        # Of the two limits, the one that is overrun further counts far more.
        overrun = errors / limits
        urgency = (overrun / max(overrun.max(), TINY)) ** 4 / limits
        upgrades = [
            (float((now.errors - option.errors) @ urgency) / (option.price - now.price), name, option)
            for name, now in chosen.items()
            for option in options[name]
            if option.price > now.price
        ]
        gain, name, option = max(upgrades, key=lambda upgrade: upgrade[0])
        if gain <= 0:  # what is left loses nothing
            break
        chosen[name] = option
    return choices
