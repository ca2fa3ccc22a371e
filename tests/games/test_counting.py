"""Each game and move counts once, for the right player, at the right rating."""

import bz2
import io
import json
import lzma
import zipfile
from pathlib import Path

import chess
import pytest

import netconv
from helpers import DATA, PLAIN, assert_refused, call, call_json
from netconv.games import samples
from netconv.games.files import read_games
from netconv.games.lines import zstd
from netconv.games.positions import as_boards, kept_positions
from netconv.games.ratings import parse_rating
from netconv.games.selection import Selection

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
FEN = "r4rk1/pp2qppp/2n1pn2/2pp4/3P4/2PBPN2/PP2QPPP/R4RK1 w - -"
ITALIAN = ("e4", "e5", "Nf3", "Nc6", "Bc4", "Bc5", "c3", "Nf6")


def pgn(moves, **tags):
    return "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + f"\n{moves}\n\n"


def timed(clocks, **tags):
    """In `clocks`, - stands for a move without one."""
    pairs = zip(ITALIAN, clocks.split(), strict=False)
    return pgn("1. " + " ".join(m if x == "-" else f"{m} {{[%clk {x}]}}" for m, x in pairs) + " *", **tags)


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


def count(path, *players, **limits):
    return len(list(Selection(players, **limits).positions(read_games([path]))))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("result", ["0-0", "1/2-0", "0-1/2", "½-0", "0\u20130", "0:0", "+/-", "-:+", "0-0.5"])
def test_a_forfeit_is_a_result_also_where_castling_is_legal(result, save):
    played = pgn(f"1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 {result} {{forfeit}}", Result=result)
    assert count(save(played + pgn(result, Result=result) + pgn(f"1. d4 {result}", Result=result))) == 7


@pytest.mark.parametrize("result", ["0-0", "*"])
def test_castling_with_zeros_is_still_a_move(result, save):
    assert count(save(pgn(f"1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. 0-0 {result}", Result=result))) == 7


def test_names_match_in_windows_1252_also_when_joined_to_utf_8(save):
    old = pgn("1. e4 e5 *", White="Müller") + pgn("1. d4 d5 *", White="Möller")
    assert count(save(old.encode("cp1252") + pgn("1. c4 *", White="Müller").encode()), "müller") == 2


@pytest.mark.parametrize("packer", [lzma, bz2, zstd])
def test_what_follows_a_stream_is_read_or_refused(packer, save):
    first, second = packer.compress(b"1. e4 e5 *\n"), packer.compress(b"1. d4 *\n")
    assert count(save(first + bytes(200_000) + second + bytes(4))) == 3
    for rest in (b"X" + second[1:], b"1. d4 d5 2. c4 *\n", second[:3]):
        faults = []
        assert len(list(read_games([save(first + rest)], faults.append))) == len(faults) == 1


def test_several_accounts_of_one_player(save):
    path = save(pgn("1. e4 e5 2. Nf3 *", White="ann_online") + pgn("1. d4 d5 *", Black="Example,Ann"))
    line = call_json("score", PLAIN, "--positions", path, "--player=ann_online", "--player=Example, Ann")
    assert (line["games"], line["moves"]) == (2, 3)
    assert netconv.score(PLAIN, path, player=["ANN_online", "example ann"])[0].moves == 3
    assert len(list(netconv.read_positions(path, player="example,  ann"))) == 1
    with pytest.warns(netconv.NetconvWarning, match="no game of 'anne'"):
        assert count(path, "ann_online", "anne") == 2


def test_a_copy_counts_once(save):
    games = [
        pgn("1. e4 c5 *", White="a", Date="2026.01.05"),
        pgn("1. e2e4 {again} c5 1-0", White="A", UTCDate="2026-1-5", ECO="B20"),
        pgn("1. e4 c5 *", White="b", Date="2026.01.05"),
        pgn("1. e4 c5 *", White="a", Date="2026.01.06"),
    ]
    with pytest.warns(netconv.NetconvWarning, match="left out 1 copy"):
        assert count(save("".join(games))) == 6


def test_equal_short_games_without_names_or_dates_may_be_different_games(save):
    path = save("1. e4 e5 *\n" * 2 + ("1. " + "Nf3 Nf6 Ng1 Ng8 " * 5 + "*\n") * 2)
    with pytest.warns(netconv.NetconvWarning, match="left out 5 copies"):
        assert netconv.score(PLAIN, [path, path])[0].games == 3


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        (timed("0:03:00 0:03:00 0:02:50 0:00:25 0:02:40 0:00:33 0:02:30 0:00:40"), 5),
        (timed("- 1:30:20 1:30:40 - 1:29:10 1:28:00 - -"), 8),
        (timed("0:00:00.4 0:12:01.0 5:02:17.9 0:00:07.6", TimeControl="1/259200"), 4),
        (timed("0:25 0:25 0:24 0:23", TimeControl="1500"), 4),
        (timed("1:00 0:29 0:58 0:20", TimeControl="60+0"), 3),
        (timed("15:00 0:59 14:00 0:20 13:00 0:10"), 5),
        (timed("0:00:20 0:00:59 0:00:19", TimeControl="60"), 2),
    ],
    ids=["time trouble", "gaps", "daily", "hours", "minutes", "no time control", "slow first move"],
)
def test_min_clock_ends_a_game_at_the_first_move_in_time_trouble(text, moves, save):
    assert count(save(text), min_clock=30) == moves


def test_the_opponents_time_trouble_ends_a_game_too(save):
    text = timed("0:03:00 0:00:10 0:02:50 0:00:40 0:02:40 0:00:50", White="a", TimeControl="180+30")
    assert count(save(text), "a", min_clock=30) == 2


def test_an_ambiguous_clock_is_not_guessed(save):
    with pytest.raises(netconv.NetconvError, match="1:30 is ambiguous"):
        count(save(timed("1:30 1:30 0:20")), min_clock=30)


@pytest.mark.parametrize("counters", ["0 16", "0 1", ""])
def test_from_ply_goes_by_the_move_numbers(counters, save):
    path = save(pgn("16. Rad1 Rad8 17. h3 h6 *", FEN=f"{FEN} {counters}"))
    assert [count(path, from_ply=ply) for ply in (10, 31)] == [4, 3]


def test_ratings_as_people_write_them():
    for text in ("2500", " 2,500", "2.500", "2 500", "2500P", "2500P12", "2500 (FIDE)", "2500?", "2.5E+03"):
        assert parse_rating(text) == 2500, text
    for text in ("", "?", "-", "0", "-1500", "1", "25000", "9999", "1500-1600", "unrated"):
        assert parse_rating(text) is None, text


def test_a_rating_is_the_games_own_or_the_given_one(save):
    def score(rating, *flags):
        path = save(pgn("1. e4 e5 *", WhiteElo=rating, BlackElo=rating))
        result = call("score", MAIA3, "--positions", path, "--json", *flags)
        return json.loads(result.stdout)["mean_log_probability"], "1 of 1 game(s)" in result.stderr

    assert score("2,500") == score("?", "--rating=2500") == score("900", "--rating=2500") != score("1500")
    assert score("25000") == (score("1500")[0], True)
    refusal = call("score", PLAIN, "--positions", save("1. e4 *"), "--rating=1900")
    assert_refused(refusal, "--rating needs a Maia-3 net", code=2)


def test_the_rows_of_maias_test_sets_have_their_own_ratings(save):
    path = save("board,move,active_elo,opponent_elo\n" + f"{FEN},a1d1,900,950\n" * 2)
    assert call_json("score", MAIA3, "--positions", path)["moves"] == 2
    first, _ = map(json.loads, call("eval", MAIA3, "--positions", path, "--json").stdout.splitlines())
    right = call_json("eval", MAIA3, "--fen", FEN, "--rating=900", "--opponent-rating=950")
    assert first["wdl"] == pytest.approx(right["wdl"], abs=1e-5)


def test_a_table_of_games(save):
    assert count(save("eco\tname\tpgn\nC20\tOne\t1. e4 e5\nC44\tTwo\t1. e4 e5 2. Nf3\n")) == 5
    assert count(save("white,black,moves\nann,bo,e4 e5 Nf3\nbo,cy,d4 d5\n"), "ann") == 2


def test_a_sample_covers_all_games_of_a_file_or_a_pipe(save, monkeypatch):
    monkeypatch.setattr(samples, "_SAMPLE_SIZE", 120)
    text = "1. e4 e5 *\n" * 400
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    piped = kept_positions([Path("-")])
    assert len(piped.boards) == 120
    numbers = [board.game.number for board in samples.sample_of_games(as_boards(save(text)))]
    assert numbers == [board.game.number for board in samples.sample_of_games(piped)]
    assert {(number - 1) // 100 for number in numbers} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[Event "a" ' * 10_000, "line 1"),
        ("Nf3 Nf6 Ng1 Ng8 " * 1001, "limit of 4,000 plies"),
        (f"{chess.STARTING_FEN} id {'x' * 40_000};", "limit of 40,000 characters"),
        (f"fen,note\n{FEN},{'x' * 140_000}", "limit of 131,072 characters"),
    ],
    ids=range(4),
)
def test_limits(text, cause, save):
    with pytest.raises(netconv.NetconvError, match=cause):
        count(save(text))


def test_a_zip_archive_that_is_cut_off_is_an_error(save):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.pgn", "1. e4 *")
    with pytest.raises(netconv.NetconvError, match="ends early"):
        count(save(packed.getvalue()[:-30]))
