"""Holds the Swift search to Lc0's, with the real maia-1100 run in Python."""

import base64
import json
import subprocess

import numpy as np
import pytest
from stand_in_build import ON_LINUX_WITH_SWIFT, command, shared_build

from helpers import DATA, needs_reference, net_path
from netconv.formats.opening import open_source

pytestmark = [*ON_LINUX_WITH_SWIFT, needs_reference]

SEARCHES = json.loads((DATA / "search.json").read_text())


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    model = open_source(net_path("maia-1100")).runnable
    model = model.for_long_run() if model.for_long_run else model
    searcher = command(shared_build(tmp_path_factory), "searcher")

    def predict(line):
        outputs = model.run(np.frombuffer(base64.b64decode(line), np.float32).reshape(-1, 112, 8, 8))
        return [base64.b64encode(x.tobytes()).decode() for x in (outputs.policy, outputs.value)]

    with subprocess.Popen(searcher, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def tell(message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return process.stdout.readline()

        def search(question, batch):
            """Each move's visits, the best move first."""
            line = tell(question | {"batch": batch})
            while ":" not in line:
                line = tell(predict(line))
            return {uci: int(visits) for uci, visits in (word.split(":") for word in line.split())}

        yield search


def visits_elsewhere(visits, expected):
    assert sum(visits.values()) == sum(expected.values())
    return sum(max(count - expected.get(uci, 0), 0) for uci, count in visits.items())


@pytest.mark.parametrize("engine", SEARCHES)
def test_one_position_at_a_time_it_is_the_engines_search(engine, search):
    visits, expected = search(engine, batch=1), engine["visits"]
    print("visits elsewhere:", elsewhere := visits_elsewhere(visits, expected))
    assert next(iter(visits)) == max(expected, key=expected.get) and elsewhere <= 3


@pytest.mark.parametrize("engine", SEARCHES[11:14])
def test_batches_change_little(engine, search):
    print("visits elsewhere:", elsewhere := visits_elsewhere(search(engine, batch=8), engine["visits"]))
    assert elsewhere <= engine["nodes"] / 10
