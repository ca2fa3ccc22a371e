"""The built-in positions, which the test vectors hold."""

import hashlib
import json

import pytest

from helpers import call
from netconv.games.positions import builtin_positions
from random_nets import Shape, write_random_net

# Castling as squares leaves 106 and 107 empty, and only the Armageddon formats use 110.
NEVER_SET = {1: {110}, 132: {106, 107}, 133: {106, 107}} | {x: {106, 107, 110} for x in (2, 3, 4, 5)}


@pytest.mark.parametrize("input_format", NEVER_SET)
def test_the_vectors_set_every_plane_that_the_format_can(input_format, tmp_path):
    net = write_random_net(tmp_path / "net.pb.gz", Shape(blocks=1, input_format=input_format))
    vectors = json.loads(call("vectors", net).stdout)["positions"]
    empty = {plane for plane in range(112) if not any(int(x["planes"][plane], 16) for x in vectors)}
    assert empty == NEVER_SET[input_format]


def test_the_first_64_stay_as_they_were_released():
    """They decide which layers are rescaled, and so a model's bytes."""
    games = [(x.root().fen(), [move.uci() for move in x.move_stack]) for x in builtin_positions(64)]
    assert hashlib.sha256(json.dumps(games).encode()).hexdigest()[:16] == "2591f67d650d1109"
