"""Nets on which Lc0's own back ends differ."""

import pytest

from helpers import call, edited, message_of
from random_nets import Shape, write_random_net

SELU, SWISH = 6, 7


def warnings_of(shape, tmp_path, command="info"):
    result = call(command, write_random_net(tmp_path / "net.pb.gz", shape))
    assert result.exit_code == 0
    return result.stderr.splitlines()


@pytest.mark.parametrize("command", ["info", "eval", "onnx", "lc0"])
def test_an_ffn_activation_on_a_towers_policy_encoders_gets_a_warning(command, tmp_path):
    (warning,) = warnings_of(Shape(blocks=1, policy_encoders=2, ffn_activation=SWISH), tmp_path, command)
    assert "net.pb.gz: Lc0's back ends disagree" in warning
    assert "ONNX converter uses swish and its BLAS back end SELU" in warning


def test_so_does_smolgen_there(tmp_path):
    donor = message_of(write_random_net(tmp_path / "donor", Shape(encoders=1, smolgen=(2, 8, 4)))).weights

    def add_smolgen(net):
        net.weights.smolgen_w.CopyFrom(donor.smolgen_w)
        net.weights.pol_encoder[0].mha.smolgen.CopyFrom(donor.encoder[0].mha.smolgen)

    tower = write_random_net(tmp_path / "tower", Shape(blocks=1, policy_encoders=1))
    warning = call("info", edited(tower, tmp_path / "net", add_smolgen)).stderr
    assert "in their smolgen, its ONNX converter uses ReLU and its BLAS back end linear" in warning


@pytest.mark.parametrize(
    "shape",
    [
        Shape(blocks=1, policy_encoders=1),
        Shape(blocks=1, policy_encoders=1, ffn_activation=SELU),
        Shape(blocks=1, ffn_activation=SWISH),
        Shape(encoders=1, policy_encoders=1, ffn_activation=SWISH),
    ],
)
def test_where_they_agree_there_is_none(shape, tmp_path):
    assert warnings_of(shape, tmp_path) == []
