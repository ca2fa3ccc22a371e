"""`netconv score`"""

import csv
import json
import math

import chess
import numpy as np
import pytest

import netconv
from helpers import DATA, PLAIN, REFERENCE, SE, assert_refused, call, needs_reference, net_path
from netconv.games.builtin import measuring_positions
from netconv.games.game import Game
from netconv.runtime.intervals import GameSums
from netconv.scoring.score import _verdict

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
CANONICAL = net_path("se-canonical-input")


def lines(*arguments):
    return [json.loads(line) for line in call("score", *arguments, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "games.pgn"
    histories = [board.move_stack[:30] for board in measuring_positions(60) if len(board.move_stack) >= 30][
        :8
    ]
    tags = '[White "=1+1"]\n[Black "Tal,  Mihaíl"]\n[WhiteElo "900"]\n[BlackElo "2500"]'
    path.write_text("".join(f"{tags}\n\n{chess.Board().variation_san(x)} *\n\n" for x in histories), "utf-8")
    return path


@needs_reference
@pytest.mark.parametrize(
    ("flags", "hits", "moves"),
    [
        ("", 16, 22),
        ("--player pLAYER", 10, 11),
        ("--from-ply 10", 5, 6),
        ("--from-ply 10 --min-clock 30", 5, 5),
    ],
)
def test_the_counts_are_the_engines(flags, hits, moves):
    [line] = lines(net_path("maia-1100"), "--positions", REFERENCE / "scoring/two-games.pgn", *flags.split())
    assert (line["moves"], line["top_1"]) == (moves, pytest.approx(hits / moves))


@needs_reference
@pytest.mark.parametrize(("name", "count"), [("best-moves.epd", 2), ("puzzles.csv", 1)])
def test_maia_solves_the_reference_puzzles(name, count):
    net = net_path("maia-1100")
    assert lines(net, "--positions", REFERENCE / "scoring" / name) == [
        {"model": str(net), "puzzles": count, "solved": count}
    ]


def test_several_models_in_one_pass_agree_with_eval(games):
    models = [SE, CANONICAL, MAIA3]
    for model, line in zip(models, lines(*models, "--positions", games), strict=True):
        low, high = line.pop("top_1_interval")
        assert line.pop("model") == str(model) and low < line["top_1"] < high
        output = call("eval", model, "--positions", games, "--json").stdout
        played = [x for x in map(json.loads, output.splitlines()) if x["played"]]
        ranks = np.array([[move["uci"] for move in x["moves"]].index(x["played"]) for x in played])
        chances = [x["moves"][rank]["probability"] for x, rank in zip(played, ranks, strict=True)]
        right = {"games": 8, "moves": 240, "top_1": np.mean(ranks == 0), "top_3": np.mean(ranks < 3)}
        right["mean_log_probability"] = np.log(chances).mean()
        assert {key: line[key] for key in right} == pytest.approx(right, abs=1e-4)
    table = call("score", *models, "--positions", games).stdout
    assert f"{MAIA3} fits best" in table and "is more than noise" in table
    assert f"Within the noise of it: {SE}" in call("score", SE, SE, "--positions", games).stdout


def test_the_rows_add_up_and_text_stays_text(games, tmp_path):
    [score] = netconv.score(MAIA3, games, player="tal, MIHAI\u0301L", from_ply=10, csv=tmp_path / "moves.csv")
    with (tmp_path / "moves.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == score.moves == 80 and rows[0]["ply"] == "11"
    assert {(row["white"], row["rating"]) for row in rows} == {("'=1+1", "2500.0")}
    assert np.mean([row["first_choice"] == row["played"] for row in rows]) == pytest.approx(score.top_1)
    assert np.mean([float(row["log_probability"]) for row in rows]) == pytest.approx(
        score.mean_log_probability, abs=1e-5
    )


def test_the_rows_have_the_opponent_the_game_and_the_value(tmp_path):
    tags = '[WhiteElo "900"]\n[BlackElo "2500"]\n[TimeControl "=60+0"]\n[Result "0-1"]'
    (tmp_path / "games.pgn").write_text(f"{tags}\n\n1. e4 e5 0-1\n\n1. d4 1-0\n")
    netconv.score(MAIA3, tmp_path / "games.pgn", rating=[1100, 1900], csv=tmp_path / "moves.csv")
    with (tmp_path / "moves.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["opponent_rating"], row["time_control"], row["result"]) for row in rows] == [
        ("2500.0", "'=60+0", "0-1"),
        ("900.0", "'=60+0", "0-1"),
        ("", "", "1-0"),
    ]
    for rating in (1100, 1900):
        win, _, loss = netconv.evaluate(MAIA3, "startpos moves e4", rating=rating).wdl
        assert float(rows[1][f"{MAIA3} at {rating}: value"]) == pytest.approx(win - loss, abs=1e-5)


def test_the_rows_replace_only_their_own_kind(games, tmp_path):
    arguments = ["score", SE, "--positions", games, "--from-ply=29", "--csv"]
    assert [call(*arguments, tmp_path / "moves.csv").exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "moves.csv").write_text("game,ply,my notes\n")
    assert_refused(call(*arguments, tmp_path / "moves.csv"), "--force")
    assert_refused(call(*arguments, games, "--force"), "is the input")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--player=tal", "the likeliest are 'Tal,  Mihaíl', '=1+1'"),
        ("--min-clock=30", "needs games with clocks"),
        ("--from-ply=30", "no move is left"),
    ],
)
def test_a_choice_that_leaves_nothing_names_the_cause(flags, cause, games):
    assert_refused(call("score", SE, "--positions", games, flags), games, cause)


def test_a_bad_game_costs_only_itself(games, tmp_path):
    (tmp_path / "bad.pgn").write_text("1. e4 e4 *\n\n1. d4 *")
    result = call("score", SE, "--positions", tmp_path / "bad.pgn", "--positions", games, "--json")
    assert (result.exit_code, json.loads(result.stdout)["games"]) == (1, 9) and "line 1" in result.stderr


def test_a_suite_counts_best_and_avoided_moves(tmp_path):
    board = chess.Board()
    first, second = (board.san(chess.Move.from_uci(x.uci)) for x in netconv.evaluate(PLAIN, board).moves[:2])
    operations = [f"bm {second} {first};", f"am {second};", f"bm {second};", f"am {first};", 'id "none";']
    (tmp_path / "suite.epd").write_text("".join(f"{board.epd()} {x}\n" for x in operations))
    with pytest.warns(netconv.NetconvWarning, match="left out 1 position"):
        [score] = netconv.score(PLAIN, tmp_path / "suite.epd")
    assert (score.puzzles, score.solved) == (4, 2)


def test_a_puzzle_needs_every_move_or_a_mate(tmp_path):
    def line(fen, *ranks):
        """The moves that the net ranks so."""
        board = chess.Board(fen)
        for rank in ranks:
            board.push_uci(netconv.evaluate(PLAIN, board).moves[rank].uci)
        return f"id,{fen},{' '.join(map(str, board.move_stack))},1500,80,90,100,short,,\n"

    start = chess.STARTING_FEN
    rows = [line(start, 3, 0, 2, 0), line(start, 3, 0, 2, 1), line(start, 3, 1, 2, 0)]
    header = "PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes,GameUrl,OpeningTags\n"
    (tmp_path / "puzzles.csv").write_text(header + "".join(rows))
    [score] = netconv.score(PLAIN, tmp_path / "puzzles.csv")
    assert (score.puzzles, score.solved) == (3, 1)


def test_another_mate_solves_a_puzzle():
    start = chess.Board("6k1/p4ppp/8/8/8/8/8/1R1R2K1 b - - 0 1")
    game = Game(start, [chess.Move.from_uci(x) for x in ("a7a6", "b1b8")], is_puzzle=True)
    position = list(game.positions())[1]
    verdicts = [_verdict(position, chess.Move.from_uci(x)) for x in ("b1b8", "d1d8", "d1d7")]
    assert verdicts == [None, True, False]


def test_the_intervals_hold_the_truth_although_a_games_moves_are_alike():
    random, shares, differences = np.random.default_rng(0), [], []
    for _ in range(200):
        sums = GameSums(2)
        for game in range(12):
            for hits in random.random((10, 2)) < random.beta(2, 2, 2):
                sums.add(game, hits)
        shares.append(math.prod(end - 0.5 for end in sums.share_interval(0)) < 0)
        differences.append(math.prod(sums.difference_interval(0, 1)) < 0)
    assert 0.91 < np.mean(shares) < 0.99 and 0.91 < np.mean(differences) < 0.99
