"""A conversion and `verify` say the same of a model, also close to a limit."""

import warnings

import pytest

import netconv
from helpers import SE, edited, needs_reference, net_path
from netconv.games.builtin import measuring_positions
from random_nets import Shape, write_random_net


def verdicts(convert, net, folder, **options):
    with warnings.catch_warnings(action="ignore"):
        done = convert(net, folder, **options)
    return done.verification.verdict, netconv.verify(net, done).verdict


def test_as_rounding_errors_grow_both_change_their_verdict_together(tmp_path):
    plain, found = write_random_net(tmp_path / "plain", Shape(blocks=1)), []
    for shift in (0, 50, 100, 150, 200, 400):

        def cancel_large_numbers(net, shift=shift):
            bias = net.weights.ip2_val_b
            bias.min_val, bias.max_val = bias.min_val + shift, bias.max_val + shift

        net = edited(plain, tmp_path / "net", cancel_large_numbers)
        found.append(verdicts(netconv.to_onnx, net, tmp_path, precision="fp16"))
    assert set(found) == {("pass", "pass"), ("drift", "drift")}


def test_verify_judges_by_the_budget_that_a_model_was_made_for(tmp_path):
    games = measuring_positions(4096)[-520:]
    done = netconv.to_onnx(SE, tmp_path, compress="auto", positions=games, max_kl=1, max_value_error=1)
    report = netconv.verify(SE, done, games[:64])
    assert report.kl.mean > 0.002 and report.budget.max_kl == 1
    assert done.verification.verdict == report.verdict == "pass"


@needs_reference
def test_a_lossy_model_is_called_so_without_verification_too(tmp_path):
    net = net_path("maia-2200")
    with pytest.warns(netconv.NetconvWarning, match="the model is lossy"):
        netconv.to_coreml(net, tmp_path, compress="palette4", positions=measuring_positions(40), verify=False)


@needs_reference
@pytest.mark.repeat
@pytest.mark.parametrize("convert", [netconv.to_onnx, netconv.to_coreml])
def test_a_trained_net_in_integers_passes_both(convert, tmp_path):
    assert verdicts(convert, net_path("maia-2200"), tmp_path, precision="int8") == ("pass", "pass")
