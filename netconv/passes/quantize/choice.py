"""Chooses how each layer is stored, so that the net is as cheap as a budget allows.

Each layer's effect on play is measured once. From those estimates it lists ever more exact nets: the first
is the cheapest, and each further one upgrades the layer that repays it best. Real measurements then
find the first one that keeps the budget, so a poor estimate can cost size, but not accuracy.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from netconv.model.budget import Budget
from netconv.model.net import Net
from netconv.model.packed import Packed
from netconv.model.scheme import Storage
from netconv.model.tensor import Array
from netconv.passes.quantize.candidates import Candidate, with_packed
from netconv.passes.quantize.cost import ValidationSet, limits_of

# What a layer costs, in bytes or in time, when it is stored as the candidate (True) or left as it is (False).
Price = Callable[[Candidate, bool], float]

_TINY = 1e-30
_MOST_TRIALS = 48  # a net with more layers has the like layers of all its blocks tried together
_TRIAL_SHARE = 5  # a trial takes one in so many positions
# The errors of these are well above noise, and small enough to add up over layers.
_TRIAL_KINDS = (Storage.PALETTE6, Storage.INT8, Storage.INTEGER)


@dataclass(frozen=True)
class _Option:
    packed: Packed | None
    price: float
    errors: Array  # an estimate of `ValidationSet.mean_errors`


@dataclass(frozen=True)
class _Choice:
    chosen: dict[str, Packed | None]
    errors: Array


def cheapest_first(
    net: Net,
    candidates: Mapping[str, list[Candidate]],
    price: Price,
    validation: ValidationSet,
    budget: Budget,
) -> Iterator[Net]:
    """The cheapest net that keeps the budget with a margin, and then ever more exact ones."""
    # With one way to store each layer, all of them may fit, and one run then spares every trial.
    if candidates and all(len(own) == 1 for own in candidates.values()):
        whole = with_packed(net, {name: only.packed for name, [only] in candidates.items()})
        if (
            validation.upper_errors(validation.run(whole, stage="trying all layers")) <= _limits(budget)
        ).all():
            yield whole
    choices = _ever_more_exact(_options(net, candidates, price, validation), budget)
    index, stride = _lowest_within_budget(net, choices, validation, budget), max(len(choices) // 32, 1)
    while index < len(choices):
        yield with_packed(net, choices[index].chosen)
        index, stride = index + stride, 2 * stride


def _lowest_within_budget(net: Net, choices: list[_Choice], validation: ValidationSet, budget: Budget) -> int:
    """Each measurement corrects the estimates, which then tell the next choice to try."""
    limits, correction = _limits(budget), np.ones(2)
    lowest, highest = 0, len(choices)  # the answer is one of these, or between them
    while lowest < highest:
        hopeful = (i for i in range(lowest, highest) if (choices[i].errors * correction <= limits).all())
        index = next(hopeful, highest - 1)
        stage = f"choosing among {highest - lowest}"
        errors = validation.upper_errors(validation.run(with_packed(net, choices[index].chosen), stage=stage))
        correction = errors / np.maximum(choices[index].errors, _TINY)
        lowest, highest = (lowest, index) if (errors <= limits).all() else (index + 1, highest)
    return highest


def _limits(budget: Budget) -> Array:
    return np.maximum(limits_of(budget), _TINY)


def _options(
    net: Net, candidates: Mapping[str, list[Candidate]], price: Price, validation: ValidationSet
) -> dict[str, list[_Option]]:
    """Each layer's options, the cheapest first. The last leaves it as it is."""
    tried = {
        name: trial
        for name, own in candidates.items()
        if (trial := next((x for kind in _TRIAL_KINDS for x in own if x.packed.kind == kind), None))
    }
    groups = defaultdict(list)
    for name in tried:
        groups[name if len(tried) <= _MOST_TRIALS else re.sub(r"\d+", "", name, count=1)].append(name)
    errors_per_loss: dict[str, Array] = defaultdict(lambda: np.zeros(2))
    for done, names in enumerate(groups.values()):
        trial_net = with_packed(net, {name: tried[name].packed for name in names})
        outputs = validation.run(
            trial_net, len(validation.games) // _TRIAL_SHARE, f"trial {done + 1} of {len(groups)}"
        )
        errors = validation.mean_errors(outputs) / len(names)
        for name in names:
            errors_per_loss[name] = errors / max(tried[name].loss, _TINY)

    options = {}
    for name, own in candidates.items():
        plain = _Option(None, price(own[0], False), np.zeros(2))
        packed = [_Option(x.packed, price(x, True), errors_per_loss[name] * x.loss) for x in own]
        options[name] = [*sorted((x for x in packed if x.price < plain.price), key=lambda x: x.price), plain]
    return options


def _ever_more_exact(options: Mapping[str, list[_Option]], budget: Budget) -> list[_Choice]:
    limits = _limits(budget)
    chosen = {name: own[0] for name, own in options.items()}
    choices = []
    while any(option.packed for option in chosen.values()):
        errors = np.sum([option.errors for option in chosen.values()], axis=0)
        choices.append(_Choice({name: option.packed for name, option in chosen.items()}, errors))
        # Of the two limits, the one that is overrun further counts far more.
        overrun = errors / limits
        urgency = (overrun / max(overrun.max(), _TINY)) ** 4 / limits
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
