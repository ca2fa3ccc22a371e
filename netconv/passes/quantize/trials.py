"""Measures how much each layer's rounding matters to the net's play."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from netconv.model.forward import forward_body, forward_heads
from netconv.model.net import Net
from netconv.model.scheme import Storage
from netconv.model.tensor import Array
from netconv.model.walk import layers_of
from netconv.passes.quantize.candidates import Candidate, with_packed
from netconv.passes.quantize.cost import TINY, ValidationSet
from netconv.runtime.numpy_batches import BatchOps
from netconv.runtime.numpy_math import softmax
from netconv.support import progress
from netconv.support.cores import in_parallel

_MOST_TRIALS = 48  # A net with more layers has the like layers of all its blocks tried together.
_TRIAL_SHARE = 5  # A trial takes one in so many positions.
# The errors of these are well above noise, and small enough to add up over layers.
_TRIAL_KINDS = (Storage.PALETTE6, Storage.INT8, Storage.INTEGER)

_Trial = dict[str, Candidate]  # These layers are rounded, and no others.


def errors_per_loss(
    net: Net, candidates: Mapping[str, list[Candidate]], validation: ValidationSet
) -> dict[str, Array]:
    """For each layer that can be rounded, how much a candidate's `loss` adds to the mean errors."""
    planes = validation.batch.planes[: len(validation.games) // _TRIAL_SHARE]

    @np.errstate(all="ignore")  # exp may overflow on its way to a right result.
    def measure(with_same_body: list[_Trial]) -> dict[str, Array]:
        found: dict[str, Array] = {}
        body = None
        for trial in with_same_body:
            rounded, ops = with_packed(net, {name: x.packed for name, x in trial.items()}), BatchOps()
            body = forward_body(ops, rounded, planes) if body is None else body
            outputs = forward_heads(ops, rounded, body, planes)
            outputs = outputs._replace(value=softmax(outputs.value)) if net.has_wdl else outputs
            errors = validation.mean_errors(outputs) / len(trial)
            found |= {name: errors / max(x.loss, TINY) for name, x in trial.items()}
        return found

    trials, in_body = _trials(candidates), {layer.name for layer in layers_of((net.tower, net.transformer))}
    jobs = [[x for x in trials if in_body.isdisjoint(x)], *([x] for x in trials if not in_body.isdisjoint(x))]
    with progress.counting("trying each layer", len(jobs) * max(validation.parameters, 1)):
        return {name: errors for found in in_parallel(measure, jobs) for name, errors in found.items()}


def _trials(candidates: Mapping[str, list[Candidate]]) -> list[_Trial]:
    tried = {
        name: trial
        for name, own in candidates.items()
        if (trial := next((x for kind in _TRIAL_KINDS for x in own if x.packed.kind == kind), None))
    }
    groups: dict[str, _Trial] = defaultdict(dict)
    for name, trial in tried.items():
        groups[name if len(tried) <= _MOST_TRIALS else re.sub(r"\d+", "", name, count=1)][name] = trial
    return list(groups.values())
