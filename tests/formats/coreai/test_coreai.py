"""Core AI models in Apple's own runtime. `make test-coreai` runs these."""

import asyncio
import os
import warnings
from dataclasses import replace

import pytest

import netconv
from helpers import (
    MULTIHEAD,
    OVERFLOWING,
    SE,
    amplify,
    assert_refused,
    call,
    call_json,
    cases,
    edited,
    load_runnable,
    net_path,
    run,
)
from netconv.encoding.encoding import CLASSICAL
from netconv.formats.opening import open_source
from netconv.games.builtin import measuring_positions
from netconv.runtime.runnable import Quirks
from netconv.verification.reference import Original, Reference
from netconv.verification.verdict import quick_check

ai = pytest.importorskip("coreai.authoring")
NDArray = pytest.importorskip("coreai.runtime").NDArray


def predict(path, function, planes):
    """Without netconv."""

    async def call_function():
        async with ai.AIModelAsset.load(path).executable() as model:
            results = await model.load_function(function)({"input_planes": NDArray(planes)})
            return {name: x.numpy().copy() for name, x in results.items()}

    return asyncio.run(call_function())


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("case", cases())
def test_matches_lc0_at_each_batch_size(case, precision, tmp_path):
    path = netconv.to_coreai(case.load(), tmp_path, precision=precision, batch=[8, 1], verify=False).path
    for function, size in (("main", 8), ("batch_1", 1)):
        case.assert_contract_matches(predict(path, function, case.planes[:size]), precision)


def test_further_batch_sizes_share_the_weights(tmp_path):
    one, three = (netconv.to_coreai(SE, tmp_path, batch=x, verify=False).size for x in (1, [1, 2, 3]))
    assert one < three < 1.2 * one


def test_it_follows_apples_rules(tmp_path):
    path = netconv.to_coreai(net_path("transformer-smolgen"), tmp_path, verify=False).path
    program = ai.AIModelAsset.load(path).program
    assert 'composite_declaration<"layer_norm"' in str(program)
    operations = list(program._get_graph("main").regions[0].blocks[0].operations)
    assert not {"coreai.silu", "coreai.tanh"} & {x.name for x in operations}
    results = [(x.name, result.type) for x in operations for result in x.results]
    assert [name for name, kind in results if str(kind.element_type) == "f32"] == ["coreai.cast"] * 3
    assert max(kind.rank for _, kind in results) <= 5
    assert {tuple(kind.shape) for name, kind in results if name == "coreai.softmax"} == {(1, 64, 1, 64)}


def test_the_commands_print_none_of_the_runtimes_lines(tmp_path):
    path = tmp_path / "net.aimodel"
    results = [
        run("coreai", MULTIHEAD, "-o", path, "--batch=1,2"),
        run("verify", MULTIHEAD, path),
        run("eval", path),
    ]
    assert [(x.returncode, x.stderr) for x in results] == [(0, "")] * 3
    assert all("on the CPU" in x.stdout for x in results[:2]) and not any("ODIE" in x.stdout for x in results)
    facts = call_json("info", path)
    assert (facts["kind"], facts["batches"], facts["precision"]) == ("coreai", [1, 2], "fp16")


def test_it_verifies_inside_a_running_event_loop(tmp_path):
    async def cell():
        return netconv.to_coreai(OVERFLOWING, tmp_path)

    done = asyncio.run(cell())
    assert done.rescaled and done.verification.verdict == "pass" and done.verification.weights_compared > 30


def test_a_factor_that_a_layer_norm_hides_is_found(tmp_path):
    other = edited(
        MULTIHEAD, tmp_path / "other", lambda net: amplify(net.weights.encoder[0].mha.smolgen.dense1_w, 1.02)
    )
    with pytest.warns(netconv.NetconvWarning, match="another file"):
        report = netconv.verify(other, netconv.to_coreai(MULTIHEAD, tmp_path, verify=False), ["startpos"])
    assert report.verdict == "broken" and "dense1.weight" in report.reasons[0]


@pytest.mark.parametrize("kind", ["int8", "palette8", "palette6", "palette4", "auto"])
def test_compression(kind, tmp_path, monkeypatch):
    # Apple's runtime is slow, and `verify` would replay the built-in games for a minute in each case.
    monkeypatch.setattr("netconv.verification.effort._SECONDS_FOR_GAMES", 10)
    boards = measuring_positions(8)
    plain = netconv.to_coreai(SE, tmp_path, verify=False)
    done = netconv.to_coreai(SE, tmp_path, compress=kind, positions=boards)
    assert done.size < 0.65 * plain.size and done.verification.verdict == "pass"
    report = netconv.verify(SE, done, boards)
    assert (report.verdict, report.compression) == ("pass", kind) and report.weights_compared > 30


def test_a_slow_model_gets_few_inputs_and_says_so(tmp_path):
    model = load_runnable(netconv.to_coreai(SE, tmp_path, batch=[1, 64], verify=False).path)
    reference = Reference.measure(Original(open_source(SE).runnable, CLASSICAL, netconv.load(SE)))
    with warnings.catch_warnings(record=True, action="always") as said:
        report = quick_check(reference, replace(model, quirks=Quirks(seconds_per_input=20)))
    assert (report.verdict, report.positions, report.probes) == ("pass", 1, len(reference.probes))
    # A rare position, one from a game and four probes take 20 seconds each.
    assert "batch of 64" in str(said[0].message) and "2.0 minutes" in str(said[1].message)


@pytest.mark.parametrize("name", ["main.mlirb", "main.hash", "metadata.json"])
def test_a_damaged_model_is_named(name, tmp_path):
    path = netconv.to_coreai(SE, tmp_path, verify=False).path
    os.truncate(path / name, 20)
    assert_refused(call("eval", path), path)
    (path / name).unlink()
    assert_refused(call("info", path), f"{name} is missing")
