"""Position files as people save and type them: read rightly, or reported with their line."""

import bz2
import gzip
import json
import lzma
import random

import chess
import pytest

import netconv
from helpers import PLAIN, REFERENCE, assert_refused, call, call_json, needs_reference, run
from netconv.games.lines import zstd
from netconv.games.positions import as_boards

START = chess.STARTING_FEN
ENDING = "8/8/8/4k3/8/8/4P3/4K3 w - - 7 50"

LINES = f"""# Müller's positions

{START}
  {ENDING}  # a comment
8/8/8/4k3/8/8/4P3/4K3 w - -
8/8/8/4k3/8/8/4P3/4K3 w - - bm Kd2; id "hmvc 3"; hmvc 7; fmvn 50;
position startpos moves e2e4
"""
GAMES = """% exported
[White "Müller"]

[Result "1-0"]

1. e4 {a comment

over lines} e5 $1 (1... c5 2. Nf3 (2. c3)) ; and another

2. Nf3 1-0
[SetUp "1"]
[FEN "8/8/8/4k3/8/8/4P3/4K3 w - - 7 50"]
50. Kd2 *
1. d4
1. c4
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_files_as_people_save_them(encoding, newline, tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text, encoding, newline=newline)
        return list(as_boards([tmp_path / "file"]))

    boards = read(LINES)
    assert [x.fen() for x in boards[:4]] == [START, ENDING, ENDING.replace("7 50", "0 1"), ENDING]
    assert [len(x.move_stack) for x in boards] == [0, 0, 0, 0, 1]
    histories = [" ".join(move.uci() for move in x.move_stack) for x in read(GAMES)]
    assert histories == ["", "e2e4", "e2e4 e7e5", "e2e4 e7e5 g1f3", "", "e1d2", "", "d2d4", "", "c2c4"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{START}\n\nhello\n", ["line 3", "not a FEN"]),
        (f"{START} moves e4 Ke2\n", ["line 1", "illegal move 'Ke2'"]),
        ("4k3/8/8/8/8/8/8/K3R3 w - - 0 1\n", ["line 1", "illegal position"]),
        ("8/8/8/4k3/8/8/4P3/4K3 w - - x 1\n", ["line 1", "unexpected text"]),
        ('[Event "x"]\n\n1. e4 e5\n2. Ke3 Nf6\n3. d4 *\n', ["line 4", "Ke3"]),
        ('[Event "x"]\n\n1. e4 e5\n2. Sf3 *\n', ["line 4", "'Sf3' is not a move"]),
        ('[Variant "Atomic"]\n\n1. e4 *\n', ["does not play Atomic"]),
        ('[Event "x"]\n\n1. e4 {oops *\n', ["line 3", "never closed"]),
        ("4k3/8/8/8/8/8/8/4K3 w KQkq - 0 1\n", ["line 1", "w KQkq"]),
        ("\x1f\x8b\0", ["not a text file"]),
        ("# nothing\n", ["no positions"]),
    ],
)
def test_a_bad_line_is_reported_with_its_number(text, words, tmp_path):
    (tmp_path / "file").write_text(text)
    result = call("eval", PLAIN, "--positions", tmp_path / "file", "--json")
    assert result.exit_code == 1
    assert all(word in result.stderr for word in [str(tmp_path / "file"), *words]), result.stderr
    assert len(result.stdout.splitlines()) == text.startswith(f"{START}\n")


@pytest.fixture
def games_of(tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text)
        games = [entry.game for entry in as_boards([tmp_path / "file"]) if not entry.played]
        return [
            " ".join(x for x in game.start.variation_san(game.moves).split() if "." not in x)
            for game in games
        ]

    return read


CASTLED = "e4 e5 Nf3 Nf6 Bc4 Bc5 O-O O-O"
PROMOTING = '[FEN "8/P6k/8/8/8/8/8/K7 w - - 0 1"] '


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("1. e4 e5 2. ♘f3 ♞f6 3. ♗c4 ♝c5 4. 0\u20130 O\u2014O ½\u2013½", [CASTLED]),
        ("1.e2-e4 e7e5 2.Ng1\u2011f3 g8f6 3 Bc4 3\u2026Bc5 4.o-o 4. ... 0\u22120 1:0", [CASTLED]),
        (
            "1. e4! d5?! 2. e\u00d7d5± Q:d5 +/- 3. Nc3 Qe5† (=) 4. Be2 $14 N ∞ 0.5-0.5",
            ["e4 d5 exd5 Qxd5 Nc3 Qe5+ Be2"],
        ),
        ("1. e4, a6 2. e5\u00a0d5 3. exd6e.p. *\x1a", ["e4 a6 e5 d5 exd6"]),
        (f"{PROMOTING}1. a8(R) * {PROMOTING}a8=♘ * {PROMOTING}23. a8/B", ["a8=R", "a8=N", "a8=B"]),
        ("1. e4 e5 1-0 1. d4 d5 0-1 1. c4 1. f4", ["e4 e5", "d4 d5", "c4", "f4"]),
        ('{header}\n[Event "a"] [Site "1-0 ; { "b""] 1. e4 1-0 {won} $1 1-0 [Event "c"]1.d4', ["e4", "d4"]),
        (f'[Event "a"]\n{PROMOTING}\n\n{{diagram}}\n\n[White "b"]\n1. d4 *', ["", "d4"]),
        (f'{PROMOTING}\n{{note}}\n[White "b"]\n\n1. a8=Q *', ["a8=Q"]),
        (
            "1. e4 {1. d4 *\n[%clk 0:01] ; } 1... e5 (1... -- 2. d4 *) (1... c5 (1... c6)) 2. Nf3 ; }{\nNc6",
            ["e4 e5 Nf3 Nc6"],
        ),
        (
            "[Variant \u201cOdds Chess\u201d]\n"
            '[fen "rnbqkbnr/pppppppp/8/8/8/N7/PPPPPPPP/RNBQKBNR w KQkq - 0 1"]\n1. Nc4',
            ["Nc4"],
        ),
        ('[Variant "Freestyle Chess"] [FEN "1k6/8/8/8/8/8/8/1K1R4 w D - 0 1"] 1. O-O', ["O-O"]),
    ],
)
def test_pgn_as_people_type_it(text, games, games_of):
    assert games_of(text) == games


@pytest.mark.parametrize(
    ("text", "games", "warning"),
    [
        (
            '1. e4 *\n[Variant "Crazyhouse"]\n1. N@f3 *\n1. d4',
            ["e4", "d4"],
            "line 2: .* does not play Crazyhouse",
        ),
        ("1. e4 e5\n2. -- Nc6 *\n1. d4", ["e4 e5", "d4"], "line 2: .* null move"),
        ("1. e4 e5\n3. Nf3", ["e4 e5 Nf3"], "line 2: move 2 is numbered 3"),
        (
            '[FEN "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/1NBQKBNR w KQkq - 0 1"] 1. e4',
            ["e4"],
            "line 1: ignoring",
        ),
    ],
)
def test_what_is_passed_over_gets_a_warning(text, games, warning, games_of):
    with pytest.warns(netconv.NetconvWarning, match=warning):
        assert games_of(text) == games


@pytest.mark.parametrize(
    "fault",
    [
        "2. ¤f3",
        "2. N f3",
        "2. ♘ f3",
        "2. ±f3",
        "2. \u041af3",
        "2. Ke3",
        "2. Nf3 )",
        "(1... c5",
        "2. Nf3 wins",
        "2. f3 {oh",
    ],
)
def test_a_fault_costs_only_its_game(fault, tmp_path):
    path = tmp_path / "games.pgn"
    path.write_text(f'1. c4 *\n1. e4 e5\n{fault} *\n\n[Event "b"]\n1. d4 *\n')
    result = call("eval", PLAIN, "--positions", path, "--json")
    assert result.exit_code == 1 and result.stderr.startswith(f"error: {path}: line 3: ")
    assert [json.loads(line)["played"] for line in result.stdout.splitlines()] == ["c2c4", None, "d2d4", None]
    positions = netconv.read_positions(path)
    assert [str(next(positions)[1]) for _ in range(4)] == ["c2c4", "None", "d2d4", "None"]
    with pytest.raises(netconv.NetconvError, match="line 3"):
        next(positions)


def test_no_stray_character_changes_a_game_in_silence(games_of, recwarn):
    text, choose = "1. e4 e5 2. Nf3 Nf6 3. Bc4 Bc5 4. O-O O-O *", random.Random(0)
    for _ in range(600):
        place, stray = choose.randrange(len(text)), choose.choice("¤£§S<>[]&~|@_'\"\u0421\ufffd")
        with pytest.raises(netconv.NetconvError, match="line 1"):
            games_of(text[:place] + stray + text[place + choose.randrange(2) :])


@needs_reference
def test_the_reference_cases(recwarn):
    folder = REFERENCE / "position-files"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        result = call("eval", PLAIN, "--positions", folder / name, "--json")
        if line := expected.get("error_in_line"):
            assert_refused(result, f"line {line}:")
            continue
        assert (result.exit_code, bool(result.stderr)) == (0, "warns" in expected), name
        ends = [entry for entry in as_boards([folder / name]) if not entry.played]
        for board, game in zip(ends, expected["games"], strict=True):
            right = chess.Board(game.get("fen", START), chess960=board.chess960)
            assert board.move_stack == [right.push_san(move) for move in game["moves"].split()], name
            assert board == right


@pytest.mark.parametrize("packer", [zstd, gzip, bz2, lzma])
def test_compressed_files(packer, tmp_path):
    path = tmp_path / "games.pgn.gz"
    path.write_bytes(packer.compress(GAMES.encode()))
    assert len(list(as_boards([path]))) == len(list(as_boards([path.rename(tmp_path / "bare")]))) == 10
    path.write_bytes((tmp_path / "bare").read_bytes()[:30])
    assert_refused(call("eval", PLAIN, "--positions", path), path, "ends early")


def test_standard_input(tmp_path):
    assert len(run("eval", PLAIN, "--positions", "-", "--json", input=GAMES).stdout.splitlines()) == 10
    assert_refused(run("eval", PLAIN, "--positions", "-", input="1. e5"), "standard input: line 1")
    result = run("onnx", PLAIN, "-o", tmp_path, "--positions", "-", "--json", input=GAMES)
    assert json.loads(result.stdout)["verification"]["positions"] == 10


@pytest.mark.parametrize(
    "text",
    ["startpos Moves e4 e5;", "startpos; moves: 1. e4 e5 # open", f"\u201c{START} MOVES e2\u2013e4 e5\u201d"],
)
def test_moves_behind_a_position(text):
    assert call_json("eval", PLAIN, "--fen", text) == call_json("eval", PLAIN, "--moves", "e4 e5")


@pytest.mark.parametrize(
    "text",
    [
        "startpos e4 e5;",
        f"{START} e4 e5;",
        "startpos moves e4; e5",
        f"{START} id 1; moves e4;",
        f"{START} hmvc x;",
        "startpos mvoes e4;",
    ],
)
def test_moves_are_never_dropped(text):
    assert_refused(call("eval", PLAIN, "--fen", text), "--fen")
