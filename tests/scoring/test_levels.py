"""`score` by groups, at several ratings, and which of them fits best."""

import csv
import json
import sys
from xml.etree import ElementTree

import chess
import numpy as np
import pytest

import netconv
from helpers import DATA, SE, assert_refused, call
from netconv.games.builtin import measuring_positions
from netconv.runtime.intervals import GameSums
from netconv.scoring.figures import Score, with_fits

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
ANNS_RATINGS = [1499, 1500, 1599, 1550, 1520, 1530, "?"]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """Ann has White, and her first game is the longest."""
    path = tmp_path_factory.mktemp("games") / "games.pgn"
    histories = (board.move_stack for board in measuring_positions(60) if len(board.move_stack) >= 24)
    with path.open("w") as file:
        for rating, moves in zip(ANNS_RATINGS, histories, strict=False):
            file.write(f'[White "Ann"]\n[Black "{rating}"]\n[WhiteElo "{rating}"]\n[BlackElo "2000"]\n\n')
            file.write(f"{chess.Board().variation_san(moves[: 24 if rating == 1499 else 12])} *\n\n")
    return path


def lines(*arguments):
    return [json.loads(line) for line in call("score", *arguments, "--json").stdout.splitlines()]


@pytest.mark.parametrize(
    ("by", "width", "counts"),
    [
        ("rating", 100, {1400: (1, 12), 1500: (5, 30), 2000: (7, 48), None: (1, 6)}),
        ("ply", 10, {0: (7, 70), 10: (7, 22), 20: (1, 4)}),
    ],
)
def test_each_group_has_the_figures_of_its_moves(by, width, counts, games, tmp_path):
    [line] = lines(SE, "--positions", games, "--by", by, "--csv", tmp_path / "moves.csv")
    assert [(x["from"], (x["games"], x["moves"])) for x in line["groups"]] == list(counts.items())
    with (tmp_path / "moves.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for group in line["groups"]:
        own = [x for x in rows if (float(x[by]) // width * width if x[by] else None) == group["from"]]
        logs = np.array([float(x["log_probability"]) for x in own])
        assert group["mean_log_probability"] == pytest.approx(logs.mean(), abs=1e-5)
        assert group["top_3"] == pytest.approx(np.mean([int(x["rank"]) <= 3 for x in own]))
        assert group["top_1_interval"][0] <= group["top_1"] <= group["top_1_interval"][1]
        if group["games"] == 7:
            by_game = np.bincount([int(x["game"]) for x in own], logs - logs.mean())
            half = 2.447 * np.sqrt((by_game**2).sum() * 7 / 6) / len(own)  # Student's t for seven games
            assert np.ptp(group["mean_log_probability_interval"]) == pytest.approx(2 * half, rel=0.01)
    assert (
        f"to {2 * width - 1 if by == 'ply' else 1599}"
        in call("score", SE, "--positions", games, "--by", by).stdout
    )


def test_a_maia3_gets_a_row_for_each_rating(games):
    arguments = [MAIA3, SE, "--positions", games, "--player=ann", "--rating=800,2400"]
    rows = lines(*arguments)
    assert [(x["model"], x.get("rating")) for x in rows] == [
        (str(MAIA3), 800),
        (str(MAIA3), 2400),
        (str(SE), None),
    ]
    for row in rows[:2]:
        positions = [x for x in netconv.read_positions(games, player="Ann") if x[1]]
        policy = netconv.Model(MAIA3).predict([board for board, _ in positions], rating=row["rating"]).policy
        chances = [own[netconv.move_to_index(*x)] for own, x in zip(policy, positions, strict=True)]
        assert row["mean_log_probability"] == pytest.approx(np.log(chances).mean(), abs=1e-4)
    best = max(rows, key=lambda row: row["mean_log_probability"])
    assert best["fit"] == "best" and rows[2]["fit"] == "worse"
    assert best["mean_rating"] == pytest.approx(np.mean(ANNS_RATINGS[:-1]))
    table = call("score", *arguments).stdout
    assert f"{MAIA3} at {best['rating']} fits best" in table and "own mean rating is 1533" in table


def test_noise_is_judged_on_the_same_games():
    """The games differ far more than the models. One is always a little worse, and one by turns."""
    sums, random = GameSums(3), np.random.default_rng(0)
    for game, level in enumerate(random.normal(-2, 1, 20)):
        for _ in range(50):
            sums.add(game, [level - 0.01, level, level - 0.05 + (-1) ** game / 2])
    scores = with_fits([Score(name) for name in "abc"], sums)
    assert [x.fit for x in scores] == ["worse", "best", "within noise"]
    assert [x.behind_best for x in scores] == [pytest.approx(0.01), None, pytest.approx(0.05)]


def test_the_plot_names_each_line_as_text(games, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = r"_a $\b{$.pt"
    (tmp_path / name).write_bytes(MAIA3.read_bytes())
    scores = netconv.score(name, games, rating=np.array([1100, 1900]), plot="curves.svg")
    assert [group.from_ for group in scores[0].groups] == [1400, 1500, 2000, None]
    texts = set(ElementTree.parse("curves.svg").getroot().itertext())
    assert {f"{name} at 1100", f"{name} at 1900"} <= texts


@pytest.mark.parametrize(
    ("net", "flags", "cause"),
    [
        (MAIA3, "--rating=1,500", "write 1500"),
        (MAIA3, "--rating=1100,,1500", "not a number"),
        (MAIA3, "--rating=15000,1100", "from 0 to 5000"),
        (SE, "--rating=1100,1500", "needs a Maia-3"),
        (SE, "--csv=a.png --plot=a.png", "the same file"),
    ],
)
def test_a_wrong_call_names_its_cause(net, flags, cause, games):
    result = call("score", net, "--positions", games, *flags.split())
    assert result.exit_code == 2 and cause in result.stderr


def test_puzzles_have_no_groups_and_a_plot_needs_matplotlib(tmp_path, monkeypatch):
    (tmp_path / "suite.epd").write_text(f"{chess.Board().epd()} bm e4;\n")
    assert_refused(call("score", SE, "--positions", tmp_path / "suite.epd", "--by=ply"), "puzzles", code=2)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_refused(call("score", SE, "--positions", "missing", "--plot=a.png"), "pip install matplotlib")
