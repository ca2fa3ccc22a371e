"""Calibrated rounding, and the choice of bits."""

import numpy as np
import pytest

import netconv
from helpers import FEW_NETS, SE, cases, needs_reference, net_path
from netconv.encoding.batch import Batch
from netconv.encoding.encoding import CLASSICAL
from netconv.games.builtin import calibration_positions, measuring_positions
from netconv.games.samples import Samples, game_numbers, with_repetitions
from netconv.model.budget import Budget
from netconv.model.layers import Dense
from netconv.model.packed import Packed, unpack_bits
from netconv.model.scheme import PALETTE_BITS, Storage
from netconv.model.tensor import Tensor
from netconv.model.walk import layers_of
from netconv.passes.quantize.candidates import find_candidates, quantize, with_packed
from netconv.passes.quantize.cost import ValidationSet, upper_bound
from netconv.passes.quantize.grids import fit_grids
from netconv.passes.quantize.moments import _of_patches, describe_inputs
from netconv.passes.quantize.rounding import Inputs, round_weights
from netconv.runtime.numpy_batches import BatchOps
from netconv.runtime.numpy_math import patches
from netconv.runtime.runnable import runnable_net

KINDS = [Storage.INT8, Storage.INTEGER, *PALETTE_BITS]


def correlated_layer():
    random = np.random.default_rng(0)
    weights = random.normal(size=(24, 100)).astype(np.float32)
    weights[3] = 0
    x = (random.normal(size=(8000, 30)) @ random.normal(size=(30, 100))).astype(np.float32)
    return weights, Dense("layer", Tensor.of("weight", weights), None), x + 1


def rounded_to_the_nearest(weights, kind):
    [grid] = fit_grids([kind], weights, np.ones(weights.shape[1]))
    values = (grid.levels - grid.zeros[:, None]) * grid.scales[:, None]
    return np.take_along_axis(values, np.abs(weights[:, :, None] - values[:, None]).argmin(axis=2), axis=1)


def test_each_weight_gets_its_nearest_level_if_no_input_can_help_another():
    weights = np.random.default_rng(0).standard_t(3, size=(600, 20)).astype(np.float32)
    runs = [Inputs.of(np.eye(10), first) for first in (0, 10)]
    for kind, (packed, loss) in zip(KINDS, round_weights(weights, KINDS, runs), strict=True):
        least = np.square(rounded_to_the_nearest(weights, kind) - weights).sum()
        assert loss == pytest.approx(np.square(packed.values() - weights).sum(), rel=1e-3)
        assert loss == pytest.approx(least, rel=5e-3)


def test_the_loss_is_what_the_correlations_say_across_all_blocks():
    random = np.random.default_rng(0)
    weights, x = random.normal(size=(8, 300)).astype(np.float32), random.normal(size=(400, 300)) + 1
    for packed, loss in round_weights(weights, KINDS, [Inputs.of(x.T @ x, 0)]):
        assert loss == pytest.approx(np.square(x @ (packed.values() - weights).T).sum(), rel=1e-3)


def test_the_sums_for_a_convolution_are_those_of_its_patches():
    board = np.random.default_rng(0).random((5, 4, 8, 8), np.float32)
    rows, sums = patches(board, (3, 3), [(1, 1)] * 2)[0], _of_patches(board.transpose(2, 3, 0, 1), 3)
    assert sums.samples == rows.shape[1]
    np.testing.assert_allclose(sums.inputs, rows.sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(sums.products, rows @ rows.T, rtol=1e-5)


@pytest.mark.parametrize("case", cases(every_head=False))
@pytest.mark.sample(*FEW_NETS)
def test_the_operations_for_batches_match_lc0(case):
    model = runnable_net(case.load(), BatchOps())
    for count in (8, 1):  # The second run takes the weights that the first has kept.
        case.assert_matches(model.run(case.planes[:count]))


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 6, 8])
@pytest.mark.parametrize("count", [24, 29])
def test_codes_fill_the_bytes_from_the_lowest_bit(bits, count):
    codes = np.random.default_rng(0).integers(2**bits, size=count, dtype=np.uint8)
    stream = Packed(Storage.PALETTE8, bits, codes).bit_stream()
    number = sum(int(code) << bits * place for place, code in enumerate(codes))
    assert stream.tobytes() == number.to_bytes(-(-count * bits // 8), "little")
    assert unpack_bits(stream, bits, (count,)).tolist() == codes.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_calibration_beats_rounding_to_the_nearest_on_other_inputs(kind):
    weights, layer, x = correlated_layer()
    inputs = describe_inputs(layer, x[:4000])
    [(packed, loss)] = round_weights(weights, [kind], inputs)
    nearest = rounded_to_the_nearest(weights, kind)
    ours, plain = (np.square(x[4000:] @ (w - weights).T).sum(1).mean() for w in (packed.values(), nearest))
    assert ours < 0.4 * plain and ours < 1.2 * loss


def test_an_output_of_zeros_gets_a_scale_and_stays_zero():
    weights, layer, x = correlated_layer()
    [(packed, _)] = round_weights(weights, [Storage.INT8], describe_inputs(layer, x))
    assert (packed.scales.astype(np.float16) >= np.finfo(np.float16).smallest_normal).all()
    assert not packed.values()[3].any()


def test_two_integer_products_fit_16_bits():
    weights, layer, x = correlated_layer()
    [(packed, _)] = round_weights(weights, [Storage.INTEGER], describe_inputs(layer, x))
    assert 2**14 < 2 * 255 * int(np.abs(packed.codes).max()) < 2**15 and not packed.zeros.any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_layer_of_zeros_with_inputs_of_zeros(kind):
    weights = np.zeros((8, 16), np.float32)
    inputs = describe_inputs(
        Dense("layer", Tensor.of("weight", weights), None), np.zeros((9, 16), np.float32)
    )
    assert not round_weights(weights, [kind], inputs)[0][0].values().any()


def test_a_named_kind_leaves_the_first_layer_and_small_ones():
    net = quantize(netconv.load(SE), Storage.INT8, Batch.of(calibration_positions(32), CLASSICAL).planes)
    packed = {x.name: x.weight.size for x in layers_of(net) if hasattr(x, "weight") and x.weight.packed}
    assert packed and "input_conv" not in packed and min(packed.values()) > 2048


@needs_reference
def test_a_quantized_first_layer_holds_at_a_high_fifty_move_count():
    net, boards = netconv.load(net_path("meangirl-8")), measuring_positions(64)
    for board in boards:
        board.halfmove_clock = 90
    [first] = find_candidates(net, [Storage.INT8], Batch.of(calibration_positions(128), CLASSICAL).planes)[
        "input_conv"
    ]
    validation = ValidationSet(runnable_net(net), Batch.of(boards, CLASSICAL), range(len(boards)))
    kl, _ = validation.mean_errors(validation.run(with_packed(net, {"input_conv": first.packed})))
    assert kl < Budget().max_kl  # it is 0.06 if the plane is rounded like the others


def test_the_upper_bound_covers_the_true_mean_though_a_games_positions_are_alike():
    random, games = np.random.default_rng(0), np.repeat(np.arange(40), 25)
    samples = [random.normal(1, 0.3, 40)[games] + random.normal(0, 0.1, len(games)) for _ in range(400)]
    assert 0.95 < np.mean([upper_bound(errors, games) > 1 for errors in samples]) < 0.995


def test_a_single_game_still_gets_a_margin():
    assert upper_bound(np.array([1.0, 3.0]), [7, 7]) == pytest.approx(4)
    assert upper_bound(np.array([1.0]), [7]) == 1


def test_the_built_in_positions_are_told_apart_by_game():
    assert len(set(game_numbers(measuring_positions()))) in range(150, 161)


def test_repetitions_are_added_by_legal_moves_and_the_given_boards_stay():
    boards = calibration_positions(240)
    extended = with_repetitions(boards)
    added = extended[len(boards) :]
    assert extended[: len(boards)] == calibration_positions(240) and len(added) == 20
    assert all(board.is_valid() for board in added)
    repetition_planes = Batch.of(added, CLASSICAL).planes[:, 12:104:13, 0, 0]
    assert repetition_planes.any(axis=1).all() and repetition_planes.any(axis=0)[:3].all()


def test_a_users_games_are_shared_out_whole():
    ends = sorted(measuring_positions(400), key=lambda board: -board.ply())
    games = list({tuple(board.move_stack[:12]): board for board in reversed(ends)}.values())[-24:]
    boards = []
    for game in games:
        board = game.root()
        for move in game.move_stack:
            boards.append(board.copy())
            board.push(move)
    samples = Samples.of(boards)
    parts = [part(10_000) for part in (samples.calibrating, samples.choosing, samples.measuring)]
    openings = [{tuple(x.move_stack[:12]) for x in part if x.ply() >= 12} for part in parts]
    assert not samples.notes and sum(map(len, openings)) == len(set.union(*openings)) == 24
    assert sum(board.ply() == 0 for part in parts for board in part) == 1

    few = Samples.of(boards[:50])
    assert few.notes and len(few.measuring(10_000)) == 50 and few.calibrating is calibration_positions
