"""The reference nets with Lc0's own results, and ways to call netconv."""

import gzip
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from itertools import zip_longest
from pathlib import Path
from unittest import mock

import chess
import numpy as np
import pytest
from click.testing import CliRunner

import netconv
from netconv.cli.main import cli
from netconv.formats.opening import open_source
from netconv.lc0.schema import new_net
from netconv.support import frameworks
from netconv.support.wire import Stream

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
NETCONV = str(Path(sys.executable).with_name("netconv"))
# A folder with trained/, foreign/ and inputs/, which belong to others or are better made afresh.
REFERENCE = Path(os.environ["NETCONV_REFERENCE"]) if os.environ.get("NETCONV_REFERENCE") else None
needs_reference = pytest.mark.skipif(REFERENCE is None, reason="NETCONV_REFERENCE is not set")

# Not `find_spec`, which would take the tests' own folder of that name for the library.
HAS_CORE_AI = any(distributions(name="coreai-core"))

TRAINED = ["maia-1100", "maia-2200", "meangirl-8"]
# For `pytest.mark.sample`: every kind of body and of policy, and the newer trainer's layers.
FEW_NETS = (
    "classical-text-v2",
    "se-conv-policy",
    "se-policy-encoder",
    "transformer-multihead",
    "transformer-rpe-smolgen",
    "trainer-rms-no-qkv-bias",
    "hybrid-conv-transformer",
)
# The largest differences from Lc0 that a right implementation shows: policy, value, moves left.
TOLERANCES = {
    (False, "fp32"): (1e-4, 1e-5, 1e-3),
    (False, "fp16"): (0.04, 0.005, 0.25),
    (True, "fp32"): (4e-3, 3e-4, None),
    (True, "fp16"): (0.15, 0.015, None),
}


def net_path(name):
    if name in TRAINED:
        return REFERENCE / "trained" / f"{name}.pb.gz"
    return next((DATA / "nets").glob(f"{name}.*.gz"))


PLAIN = net_path("transformer-plain")
SE = net_path("se-conv-policy")
MULTIHEAD = net_path("transformer-multihead")
OVERFLOWING = net_path("transformer-overflows-fp16")


@dataclass(frozen=True)
class Case:
    name: str
    policy_head: str | None = None
    value_head: str | None = None

    def __str__(self):
        return "-".join(filter(None, (self.name, self.policy_head, self.value_head)))

    def load(self):
        return netconv.load(net_path(self.name), policy_head=self.policy_head, value_head=self.value_head)

    @property
    def expected(self):
        return _results(net_path(self.name).with_name(f"{self.name}.npz"))

    @property
    def planes(self):
        return self.expected["planes"].astype(np.float32)

    def assert_matches(self, outputs, precision="fp32"):
        """Takes the policy, the value as probabilities, and moves left, for the first positions."""
        policy = f"policy_{self.policy_head}" if self.policy_head else "policy"
        value = f"value_{self.value_head}" if self.value_head else "value"
        tolerances = TOLERANCES[self.name in TRAINED, precision]
        for actual, key, tolerance in zip(outputs, (policy, value, "moves_left"), tolerances, strict=True):
            assert (actual is not None) == (key in self.expected)
            if actual is not None:
                expected = self.expected[key][: len(actual)].reshape(len(actual), -1)
                assert actual.shape == expected.shape
                assert np.abs(actual - expected).max() <= tolerance, key

    def assert_contract_matches(self, named, precision="fp32"):
        """Takes a model's raw outputs by name, so that nothing of netconv stands between them and Lc0's."""
        named = {name: np.asarray(x) for name, x in named.items()}
        assert {x.dtype for x in named.values()} == {np.dtype(np.float32)}
        value = named.pop("output_value")
        if value.shape[1] == 3:
            value = np.exp(value) / np.exp(value).sum(axis=1, keepdims=True)
        self.assert_matches(
            (named.pop("output_policy"), value, named.pop("output_moves_left", None)), precision
        )
        assert not named


@cache
def _results(path):
    return dict(np.load(path))


def cases(every_head=True):
    found = []
    for path in sorted((DATA / "nets").glob("*.npz")):
        found.append(Case(path.stem))
        if every_head:
            results = _results(path)
            policies = [x for x in ("optimistic", "soft", "opponent") if f"policy_{x}" in results]
            values = [x for x in ("q", "st") if f"value_{x}" in results]
            found += [Case(path.stem, *pair) for pair in zip_longest(policies, values)]
    params = [pytest.param(case, id=str(case)) for case in found]
    return params + [pytest.param(Case(name), id=name, marks=needs_reference) for name in TRAINED]


def sample_cases(*names):
    """For a slow test: these nets, or with NETCONV_ALL_NETS every one."""
    every = cases(every_head=False)
    return [x for x in every if x.id in names or os.environ.get("NETCONV_ALL_NETS")]


@cache
def reference_positions():
    return json.loads((DATA / "positions.json").read_text())


def board_of(position):
    board = chess.Board(position["fen"], chess960=position["chess960"])
    for move in position["moves"]:
        board.push_uci(move)
    return board


def message_of(path):
    return type(new_net()).FromString(gzip.decompress(path.read_bytes()))


def edited(source, destination, edit):
    """A copy of a net whose protobuf message `edit` has changed."""
    message = message_of(source)
    edit(message)
    destination.write_bytes(gzip.compress(message.SerializeToString(), compresslevel=0))
    return destination


def amplify(layer, factor):
    layer.min_val, layer.max_val = layer.min_val * factor, layer.max_val * factor


def foreign_package(name, folder):
    with tarfile.open(REFERENCE / "foreign" / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return next(folder.glob("*.mlpackage"))


def contents(path):
    """The bytes of a file, or of every file of a folder."""
    if path.is_file():
        return path.read_bytes()
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


def call(*arguments):
    """Runs the command line in this process, which has the frameworks loaded."""
    # As in the real command, workers then start without TensorFlow. This process must keep it.
    hidden = list(frameworks.FRONT_ENDS) if "coremltools" in sys.modules else []
    with mock.patch.object(frameworks, "HIDDEN_FROM_COREMLTOOLS", hidden):
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def call_json(*arguments):
    return json.loads(call(*arguments, "--json").stdout)


def run(*arguments, **settings):
    """Runs the installed command. Progress lines are left out, since they come only on a slow machine."""
    result = subprocess.run([NETCONV, *map(str, arguments)], capture_output=True, text=True, **settings)
    result.stderr = re.sub(r"(?m)^\[\d+:\d\d\] .*\n", "", result.stderr)
    return result


def assert_refused(result, *words, code=1):
    assert getattr(result, "exit_code", getattr(result, "returncode", None)) == code, result.stderr
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert "unexpected" not in result.stderr.partition(": ")[2].replace("unexpected text", "")
    for word in words:
        assert str(word) in result.stderr


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def field(number, data):
    return b"".join(Stream.of(data).as_field(number).chunks)


TEXT = gzip.decompress(net_path("classical-text-v2").read_bytes())


def load_runnable(path):
    return open_source(path).runnable


def tuned(model):
    """Changes every weight of a Keras model a little, as training would."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        values = weight.numpy()
        weight.assign(values * random.normal(1, 0.05, values.shape))
    return model
