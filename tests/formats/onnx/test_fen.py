"""Models that read FENs, run as an app runs them and held to `netconv eval`."""

import random
from functools import cache

import chess
import numpy as np
import onnx
import pytest
from fen_helpers import all_games, ask, assert_equals, board_of_line, feed, fens_of, positions_of

import netconv
from helpers import DATA, SE, assert_refused, call, call_json, net_path
from netconv.formats.onnx.fen import moves as fen_moves
from netconv.formats.onnx.fen import planes as fen_planes
from netconv.games.builtin import measuring_positions
from onnx_helpers import start_session

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
ONE_VALUE = net_path("classical-text-v2")
START = chess.STARTING_FEN
RATINGS = {"rating": 1130, "opponent_rating": 2210}


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    return cache(lambda net: netconv.to_onnx(net, tmp_path_factory.mktemp("fen"), interface="fen").path)


@pytest.fixture(scope="module")
def session(model_of):
    return start_session(model_of(SE))


@cache
def evaluated(net):
    """For each position of the games: the positions up to it, and what the net makes of it."""
    histories = [game[: ply + 1] for game in all_games() for ply in range(len(game))]
    results = netconv.evaluate(net, [x[-1] for x in histories], **(RATINGS if net == MAIA3 else {}))
    return list(zip(histories, results, strict=True))


def is_nan(results):
    return all(np.isnan(numbers).all() for numbers in results.values())


@pytest.mark.parametrize("net", [SE, ONE_VALUE, MAIA3], ids=lambda net: net.name)
def test_whole_games_equal_eval(net, model_of):
    session = start_session(model_of(net))
    for history, expected in evaluated(net):
        moves = [move.uci for move in expected.moves]
        assert_equals(ask(session, fens_of(history), moves, **(RATINGS if net == MAIA3 else {})), expected)


@pytest.mark.parametrize(
    "settings", [{"en_passant": "fen"}, {"en_passant": "xfen", "shredder": True}], ids=["always", "shredder"]
)
def test_other_spellings_equal_eval(settings, session):
    for history, expected in evaluated(SE):
        board = history[-1]
        onto_rook = [board.uci(board.parse_uci(move.uci), chess960=True) for move in expected.moves]
        assert_equals(ask(session, fens_of(history, **settings), onto_rook, padding=b"\0"), expected)


def test_the_fifty_move_count_comes_from_the_boards_if_there_are_no_counters(session):
    for history, expected in evaluated(SE):
        fens = [fen.rsplit(" ", 2)[0] for fen in fens_of(history)]
        if history[0].halfmove_clock:
            fens[0] += f" {history[0].halfmove_clock}"
        assert_equals(ask(session, fens, [move.uci for move in expected.moves]), expected)


@pytest.mark.parametrize("random_games", [0, pytest.param(30, marks=pytest.mark.repeat)])
def test_the_planes_are_exact(random_games, model_of):
    model = onnx.load(model_of(SE))
    planes = next(node.input[0] for node in model.graph.node if node.op_type == "Conv")
    model.graph.output.add(name=planes)
    session = start_session(model.SerializeToString())
    for game in all_games(random_games):
        fens = fens_of(game)
        for ply, board in enumerate(game):
            results = ask(session, fens[: ply + 1], [move.uci() for move in board.legal_moves])
            assert np.array_equal(results[planes][0], netconv.encode(board)), board.fen()
            assert np.isfinite(results["wdl"]).all(), board.fen()


@pytest.mark.parametrize(
    "fen",
    [
        *("", "startpos", f" {START}", f"{START}\n", f"{START} moves e2e4", f"{START} 1", f'"{START}"'),
        *(START[:length] for length in (20, 42, 43, 45, 48, 50)),
        START.ljust(95) + "1",
        START + "1" * 50,
        *(START.replace(field, f" {field}") for field in (" w", " KQkq", " -", " 0", " 1")),
        START.replace("/pppppppp/", "/ppppppp/"),
        START.replace("/pppppppp/", "/ppppppppp/"),
        START.replace("/pppppppp/8", "/ppppppp/p8"),
        *(START.replace("/8/", f"/{rank}/", 1) for rank in ("7", "9", "44", "08", "8/8", "7x", "7\xe9", "")),
        START.replace("/8/", "/", 1),
        *(START.replace("NR w", new) for new in ("N w", "NRR w", "NR/ w", "NR[] w", "NR W", "NR wb", "NR -")),
        *(START.replace("KQkq", new) for new in ("KQkx", "KK", "KH", "-K", "K-", "B", "KQkq -")),
        *(START.replace("- 0", f"{new} 0") for new in ("e6", "e3", "e4", "e", "i6", "6", "--", "e66")),
        *(START.replace("0 1", new) for new in ("-1 1", "0.5 1", "x 1", "0 x", "1000 1", "3+3 0 1", " 5")),
        "8/8/8/8/8/8/P7/K7 w - - 0 1",
        "k7/8/8/8/8/8/P7/8 w - - 0 1",
        "k7/8/8/8/8/8/P7/K6K w - - 0 1",
        "k6P/8/8/8/8/8/P7/K7 w - - 0 1",
        "k7/8/8/8/8/8/P7/K6p w - - 0 1",
        "k7/8/8/8/8/8/P7/4K3 w K - 0 1",
        "k7/8/8/8/8/8/P3K3/7R w K - 0 1",
    ],
)
def test_a_bad_fen_gives_nan(fen, session):
    assert not is_nan(ask(session, [START], ["a2a3"]))
    assert is_nan(ask(session, [fen], ["a2a3"]))


@pytest.mark.parametrize(
    "move",
    [
        *("", "e4", "Nf3", "O-O", "0000", "E2E4", "e2-e4", " e2e4", "e2e9", "i2i4", "e2e4+", "Q@e4"),
        *("e8d8", "h7h6", "d4d5"),  # the other side's pieces, and an empty square
        *("b7b8", "b7b8k", "b7b8Q", "e2e4q", "a1a2q", "b7c8q", "b7a8"),
        *("e1c1", "e1a1", "e1e3", "e1h2"),  # White may castle only on the kingside.
        *("e2e5", "e2d3", "e2e1", "g2g3", "c3c5", "a1b2", "e1e2", "e2e2", "h1e1"),
        *("e1h1", "e1g1"),  # Castling is in the list already.
    ],
)
def test_a_bad_move_gives_nan(move, session):
    fens, good = ["r3k3/1P5p/8/8/8/2P3p1/4P1P1/R3K2R w K - 0 1"], ["e1g1", "b7a8n"]
    assert not is_nan(ask(session, fens, good))
    assert is_nan(ask(session, fens, [*good, move]))


def test_fens_that_are_not_one_game_give_nan(session):
    # No capture or pawn move comes before the last eight positions, so the net depends on all the FENs.
    game = board_of_line(START, "Nf3 Nc6 Ng1 Nb8 Nf3 Nc6 Nc3 Nf6 e4 e5 Bb5 a6 Ba4 b5")
    fens = fens_of(positions_of(game))
    bare = [fen.rsplit(" ", 2)[0] for fen in fens]
    for own in (fens, bare):
        assert not is_nan(ask(session, own, ["a2a3"])) and not is_nan(ask(session, own[5:], ["a2a3"]))
        assert is_nan(ask(session, own[::-1], ["a2a3"]))
        assert is_nan(ask(session, own[::2], ["a2a3"]))
        assert is_nan(ask(session, [*own, own[-1]], ["a2a3"]))
        assert is_nan(ask(session, [*own, START], ["a2a3"]))
        for first in range(1, len(own) - 2):
            assert is_nan(ask(session, own[:first] + own[first + 1 :], ["a2a3"]))
        assert is_nan(ask(session, own[:10] + own[12:], ["a2a3"]))
    # Only the fifty-move count shows that a repetition is missing.
    assert is_nan(ask(session, fens[:1] + fens[5:9], ["a2a3"]))


def test_a_fault_early_in_a_long_game_gives_nan_or_changes_nothing(session):
    game = board_of_line(START, "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 d3 Bc5")
    fens = fens_of(positions_of(game))
    (expected,) = netconv.evaluate(SE, [game])
    moves = [move.uci for move in expected.moves]
    for row, fen in enumerate(fens):
        before, after = fens[:row], fens[row + 1 :]
        for misspelt in ("", fen.replace("P", "", 1), fen.replace("k", "x", 1), "p" + fen[1:]):
            assert is_nan(ask(session, [*before, misspelt, *after], moves))
        # A wrong count must not hide the earlier occurrence of a position.
        recounted = [[f"{fen.rsplit(' ', 2)[0]} {count} 1"] for count in range(15)]
        for changed in ([], [fen, fen], [START], *recounted):
            if after and not is_nan(results := ask(session, [*before, *changed, *after], moves)):
                assert_equals(results, expected)
    assert_equals(ask(session, fens, moves), expected)


@pytest.mark.parametrize("count", [0, 9, 10, 99, 100, 149, 999])
def test_the_fifty_move_count_is_read(count, session):
    fen = f"k7/8/8/8/8/8/P7/K7 w - - {count} 600"
    (expected,) = netconv.evaluate(SE, [fen])
    assert_equals(ask(session, [fen], [move.uci for move in expected.moves]), expected)


@pytest.mark.parametrize("cases", [400, pytest.param(2000, marks=pytest.mark.repeat)])
def test_a_changed_byte_gives_nan_or_what_eval_makes_of_it(cases, session):
    draw, boards, results = random.Random(0), [], []
    for _ in range(cases):
        fen = draw.choice(draw.choice(all_games())).fen(en_passant="fen")
        place = draw.randrange(len(fen))
        new = draw.choice(["", chr(draw.randrange(1, 256)), *draw.sample(fen, 3)])
        fen = fen[:place] + new + fen[place + draw.randrange(2) :]
        if not is_nan(ask(session, [fen], [])):
            board = board_of_line(fen, "")
            if not board.was_into_check():
                boards.append(board)
                results.append(fen)
    assert cases / 20 < len(boards) < cases / 2
    for fen, expected in zip(results, netconv.evaluate(SE, boards), strict=True):
        assert_equals(ask(session, [fen], [move.uci for move in expected.moves]), expected)


def test_any_bytes_give_nan_and_no_error(session):
    draw = np.random.default_rng(0)
    for alphabet in (range(256), b"8", b"Kk/ 1-", b"wb6h \0", b"abh18qn "):
        for count in (1, 2, 30):
            given = {"fens": (count, 96), "moves": (count, 5)}
            given = {name: draw.choice(list(alphabet), shape).astype("u1") for name, shape in given.items()}
            for inputs in (given, given | {"fens": feed([START], [])["fens"]}):
                assert all(np.isnan(x).all() for x in session.run(None, inputs))


@pytest.mark.parametrize("rating", [np.nan, np.inf, -np.inf])
def test_a_rating_that_is_no_number_gives_nan(rating, model_of):
    session = start_session(model_of(MAIA3))
    for name in RATINGS:
        assert is_nan(ask(session, [START], ["e2e4"], **RATINGS | {name: rating}))


@pytest.mark.parametrize(
    ("net", "options"),
    [
        (SE, "--opset=13"),
        (SE, "--opset=21 --winograd"),
        (SE, "--precision=fp16"),
        (SE, "--compress=int8"),
        (SE, "--precision=int8 --max-kl=0.1 --max-value-error=0.1"),
        (MAIA3, "--precision=int8"),
    ],
    ids=lambda x: getattr(x, "name", x),
)
@pytest.mark.sample("se-*opset*", "se-*fp16")
def test_options(net, options, tmp_path):
    done = call_json("onnx", net, "--interface=fen", *options.split(), "-o", tmp_path)
    assert (done["verification"]["verdict"], done["warnings"]) == ("pass", [])
    assert bool(done["quantization"]) == ("compress" in options or "int8" in options)
    model = onnx.load(done["output"])
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    session, ratings = start_session(done["output"]), RATINGS if net == MAIA3 else {}
    assert is_nan(ask(session, [START], ["e7e5"], **ratings))
    for history, expected in evaluated(net)[:40]:
        moves = [move.uci for move in expected.moves]
        assert_equals(ask(session, fens_of(history), moves, **ratings), expected, tolerance=0.1)


@pytest.mark.parametrize("net", [SE, MAIA3], ids=lambda net: net.name)
@pytest.mark.sample("se-*")
def test_the_commands_open_it(net, model_of, tmp_path):
    path = model_of(net)
    facts = call_json("info", path)
    assert (facts["interface"], facts["metadata"]["interface"], facts["input"]) == ("fen", "fen", "fens")
    assert facts["inputs"][:2] == ["fens", "moves"]
    assert netconv.verify(net, path).passed
    assert netconv.verify(path, netconv.to_onnx(net, tmp_path).path, measuring_positions(8)).passed

    boards, ratings = [history[-1] for history, _ in evaluated(net)], RATINGS if net == MAIA3 else {}
    own, expected = (netconv.Model(x).predict(boards, **ratings) for x in (path, net))
    np.testing.assert_allclose(own.policy, expected.policy, atol=1e-5)
    np.testing.assert_allclose(own.wdl, expected.wdl, atol=1e-5)

    (tmp_path / "game.pgn").write_text('[WhiteElo "900"]\n[BlackElo "2400"]\n\n1. e4 e5 2. Nf3 Nc6 3. Bb5 *')
    own, expected = (call_json("score", x, "--positions", tmp_path / "game.pgn") for x in (path, net))
    assert own["mean_log_probability"] == pytest.approx(expected["mean_log_probability"], abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*was made from another file")
def test_verify_tells_another_net(model_of):
    assert netconv.verify(net_path("se-mish-attention-policy"), model_of(SE)).verdict == "broken"


@pytest.mark.parametrize("fault", ["promotions", "history"])
def test_a_conversion_runs_the_graph_that_reads_the_text(fault, monkeypatch, tmp_path):
    if fault == "promotions":
        right_indices = fen_moves._indices()
        swapped = np.select([right_indices == x for x in (1792, 1793)], [1793, 1792], right_indices)
        monkeypatch.setattr(fen_moves, "_indices", lambda: swapped)
    else:
        right = fen_planes.PLANES_OF[1]

        def without_repetitions(arrays, game, *others):
            return right(arrays, game._replace(is_repetition=game.is_repetition * 0), *others)

        monkeypatch.setitem(fen_planes.PLANES_OF, 1, without_repetitions)
    result = call("onnx", SE, "--interface=fen", "-o", tmp_path)
    assert "broken" in result.stderr or "drifts" in result.stderr


def test_refusals(tmp_path):
    def refused(*arguments):
        return call(*arguments, "--interface=fen", "-o", tmp_path / "out")

    assert_refused(refused("onnx", net_path("se-canonical-input")), "input format", "canonical")
    assert_refused(refused("onnx", SE, "--via=keras"), "leave out --via keras")
    assert_refused(refused("onnx", netconv.wrap(SE, tmp_path).path), "use the original net")
    assert_refused(refused("onnx", SE, "--batch=4"), "one position at a time", code=2)
    assert "'fen' is not one of 'netconv', 'lc0'" in refused("web", SE).stderr
    assert "No such option" in refused("wrap", SE).stderr
    with pytest.raises(netconv.NetconvError, match="interface"):
        netconv.to_web(SE, tmp_path / "out", interface="maia3")
    assert not (tmp_path / "out").exists()
