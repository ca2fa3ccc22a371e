"""netconv's own logic for macOS, on a stand-in for coremltools' native library.

coremltools' Python code runs as it is. The stand-in answers it as that code expects, and computes with
netconv's simulator, so these tests say nothing about Core ML itself.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import coremltools as ct
import numpy as np
import pytest
from coremltools.models import compute_plan

import netconv
from helpers import SE, assert_refused, call, call_json
from netconv.formats.coreml import trial
from netconv.formats.coreml.package import Package
from netconv.formats.coreml.simulator import Simulator

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has the real library")


class MLNeuralEngineComputeDevice:
    pass


@pytest.fixture
def mac(monkeypatch, tmp_path_factory):
    def become(version, newest_specification=10, spoil=lambda units, policy: policy):
        class Proxy:
            def __init__(self, filename, units, function, hints, asset):
                self.package, self.units = Package(Path(filename), function or "main"), units
                if self.package.spec.specificationVersion > newest_specification:
                    raise RuntimeError("Error compiling model: unable to parse the ML Program")

            @staticmethod
            def maximum_supported_specification_version():
                return 10  # that of the library's build, whatever the system

            def predict(self, data, state):
                assert self.package.inputs[0].shape[0] in (None, len(data["input_planes"]))
                [outputs] = Simulator(self.package)([data["input_planes"]])
                return outputs | {"output_policy": spoil(self.units, outputs["output_policy"])}

            def get_compiled_model_path(self):
                return str(self.package.path)

            @staticmethod
            def get_compute_plan(path, units):
                main = SimpleNamespace(block=Package(Path(path)))
                usage = SimpleNamespace(preferred_compute_device=MLNeuralEngineComputeDevice())
                return SimpleNamespace(
                    model_structure=SimpleNamespace(program=SimpleNamespace(functions={"main": main})),
                    get_compute_device_usage_for_mlprogram_operation=lambda operation: usage,
                )

        sw_vers = tmp_path_factory.mktemp("bin") / "sw_vers"
        sw_vers.write_text(f"#!/bin/sh\necho {version}\n")
        sw_vers.chmod(0o755)
        monkeypatch.setenv("PATH", str(sw_vers.parent), prepend=os.pathsep)
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(ct.models.model, "_MLModelProxy", Proxy)
        monkeypatch.setattr(compute_plan, "_MLModelProxy", Proxy)
        monkeypatch.setattr(trial, "SECONDS_OF_TIMING", 0)
        ct.models.utils._macos_version.cache_clear()

    yield become
    ct.models.utils._macos_version.cache_clear()


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return netconv.to_coreml(SE, tmp_path_factory.mktemp("package"), batch=[1, 20]).path


def test_core_ml_verifies_a_conversion(mac, tmp_path):
    mac("15.1")
    report = netconv.to_coreml(SE, tmp_path, target="macos15").verification
    assert (report.runtime, report.simulated, report.verdict) == ("Core ML", False, "pass")


def test_a_mac_older_than_the_target_simulates(mac, tmp_path):
    mac("14.6.1", newest_specification=8)
    result = call_json("coreml", SE, "-o", tmp_path, "--target", "ios18")
    assert result["ok"] and result["verification"]["simulated"]
    assert "needs macOS 15, and this Mac has 14" in result["warnings"][0]
    checked = call("check", result["output"])
    assert checked.exit_code == 0 and "needs macOS 15" in checked.stderr


def test_a_package_that_a_new_enough_mac_refuses_is_discarded(mac, tmp_path):
    mac("15.1", newest_specification=0)
    assert_refused(call("coreml", SE, "-o", tmp_path), "Core ML refuses the package")
    assert not list(tmp_path.iterdir())


def test_check_tries_every_unit(mac, package):
    mac("26.0")
    report = call_json("check", package)
    device = report["device"]
    assert report["passed"] and device["placements"]["input_conv"] == "NeuralEngine"
    assert (
        list(device["errors"])
        == list(device["positions_per_second"])
        == ["ALL", "CPU_AND_NE", "CPU_AND_GPU", "CPU_ONLY"]
    )
    assert all(0 < errors["logit"] < 0.04 for errors in device["errors"].values())


@pytest.mark.parametrize("error", [1, np.nan])
@pytest.mark.sample("1")
def test_check_finds_a_unit_that_is_wrong_in_one_row_of_one_batch_size(error, mac, package):
    def spoil(units, policy):
        policy = policy.copy()
        policy[19:] += error if units == "CPU_AND_GPU" else 0
        return policy

    mac("26.2", spoil=spoil)
    [finding] = call_json("check", package)["findings"]
    assert (finding["rule"], finding["operations"]) == ("device-results", ["CPU_AND_GPU"])
    result = call("check", package)
    assert result.exit_code == 1 and "CPU_AND_GPU  WRONG" in result.stdout


def test_check_does_what_macos_12_can(mac, package):
    mac("12.7", newest_specification=6)
    assert list(call_json("check", package)["device"]["errors"]) == ["ALL", "CPU_AND_GPU", "CPU_ONLY"]
    assert "only from macOS 14.4" in call("check", package).stderr


@pytest.mark.skipif(not hasattr(ct.target, "iOS18"), reason="needs coremltools 8")
def test_each_fixed_batch_goes_to_its_function(mac, tmp_path):
    mac("15.1")
    result = netconv.to_coreml(SE, tmp_path, batch=[2, 1], fixed_batches=True)
    assert (result.verification.runtime, result.verification.verdict) == ("Core ML", "pass")
    assert call_json("check", result.path)["passed"]


def test_check_goes_on_after_a_unit_fails(mac, package):
    def spoil(units, policy):
        if units == "CPU_AND_NE":
            raise RuntimeError("no plan")
        return policy

    mac("15.1", spoil=spoil)
    report = call_json("check", package)
    assert list(report["device"]["errors"]) == ["ALL", "CPU_AND_GPU", "CPU_ONLY"]
    assert "no plan" in report["device"]["failures"]["CPU_AND_NE"] and not report["passed"]


def test_without_the_native_library_it_simulates(mac, package, monkeypatch):
    mac("15.1")
    monkeypatch.setattr(ct.models.model, "_MLModelProxy", None)
    result = call("verify", SE, package)
    assert result.exit_code == 0 and "lacks the native library" in result.stderr


def test_native_messages_stay_out_of_json():
    script = """
import atexit, ctypes, os
from netconv.cli.main import main
from netconv.cli import terminal
say_json = terminal.say_json
terminal.say_json = lambda result: (ctypes.CDLL(None).printf(b"from C"), say_json(result))
atexit.register(os.write, 1, b"at exit")
main()
"""
    result = subprocess.run([sys.executable, "-c", script, "info", SE, "--json"], capture_output=True)
    assert result.returncode == 0 and json.loads(result.stdout) and b"from C" in result.stderr
