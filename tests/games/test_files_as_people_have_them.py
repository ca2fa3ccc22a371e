"""Downloads, archives, titles and tables: the clean file's result, or a message with the true cause."""

import gzip
import io
import json
import zipfile

import pytest

import netconv
from helpers import PLAIN, assert_refused, call
from netconv.games.files import read_games
from netconv.games.lines import zstd

pytestmark = pytest.mark.filterwarnings("error::netconv.NetconvWarning")

FIRST = '[Event "a"]\n[Result "1-0"]\n\n1. e4 e5 {good} 2. Nf3 1-0\n\n'
SECOND = '[Event "b"]\n[Result "0-1"]\n\n1. d4 d5 {fair} 2. c4 0-1\n\n'
BOTH = [(1, "e2e4 e7e5 g1f3"), (2, "d2d4 d7d5 c2c4")]
EPD = "6k1/5ppp/8/8/8/8/5PPP/3R2K1 w - -"
FEN = f"{EPD} 0 1"
HEADER = "PuzzleId,FEN,Moves,Rating,Themes\n"
PUZZLE = f"00a1,{FEN},d1d2 g8f8,600,short\n"
SKIPPABLE = b"\x5e\x2a\x4d\x18\x02\0\0\0ab"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(*contents):
        paths = [tmp_path / f"file{index}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return paths

    return save


def read(paths):
    faults = []
    return list(read_games(paths, faults.append)), "\n".join(map(str, faults))


def moves_of(games):
    return [(game.number, " ".join(map(str, game.moves))) for game in games]


FORMS = {
    "two files": [FIRST, SECOND],
    "zip": [zipped({"README.txt": "1. Unpack", "a.PGN": FIRST, "__MACOSX/._a.pgn": "\0", "b/b.pgn": SECOND})],
    "frames": [b"".join(SKIPPABLE + zstd.compress(x.encode()) for x in (FIRST, SECOND))],
    "title": ["1. Runde, 26.12.2026\n[Club evening]\n----\n" + FIRST + SECOND],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_games_in_any_form(form, save):
    games, faults = read(save(*FORMS[form]))
    assert (moves_of(games), faults) == (BOTH, "")


@pytest.mark.parametrize("form", ["zip", "frames"])
def test_archives_on_standard_input(form, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS[form][0])))
    assert len(list(netconv.read_positions("-"))) == 8


def test_a_title_between_games_costs_no_game(save):
    with pytest.warns(netconv.NetconvWarning, match="line 6: passing over"):
        games, faults = read(save(f"{FIRST}Round 2\n{SECOND}"))
    assert (moves_of(games), faults) == (BOTH, "")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_a_cut_anywhere_keeps_the_whole_games_and_no_other(pack, save):
    first, second = pack(FIRST.encode()), pack(SECOND.strip().encode())
    for end in range(2, len(second) - 10):
        games, faults = read(save(first + second[:end]))
        assert moves_of(games) == BOTH[:1] and "ends early" in faults, end


@pytest.mark.parametrize(
    "text",
    [
        f"fen\n{FEN}\n",
        f"My endings\n{EPD}\t35\n",
        f"{FEN},#+3\n",
        f"```\n{EPD}\t35 # good\n```\n",
        f'note,fen,other\n"two\nlines",{FEN},"and\nmore"\n',
        f'id;score;FEN\n7;"0,3";{EPD}\n;;\n',
        f"fen\tscore\tdepth\n{EPD}\t35\t12\n",
    ],
)
def test_headers_and_scores_are_no_part_of_a_position(text, save):
    games, faults = read(save(text))
    assert ([game.start.fen() for game in games], faults) == ([FEN], "")


@pytest.mark.parametrize(
    "first",
    [
        FEN.replace("/", "", 1),
        FEN.replace("k", "x"),
        "stratpos moves e4 e5",
        f"{FEN};{FEN}",
        f"{EPD}\t35\t12",
    ],
)
def test_a_bad_first_line_is_no_title(first, save):
    games, faults = read(save(f"{first}\n{FEN}\n"))
    assert len(games) == 1 and "line 1: " in faults


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{FEN};{FEN}", "line 1: positions are joined by ;"),
        (f"{EPD} bm Rd8#; {EPD}", "line 1: positions are joined by ;"),
        (f"{FEN}\0{FEN}\0", "line 1: has a NUL"),
        (json.dumps({"games": [{"pgn": FIRST}]}, indent=1), "JSON, not PGN"),
        (json.dumps([{"pgn": FIRST}], indent=1), "JSON, not PGN"),
        (json.dumps({"fen": FEN}), "JSON, not PGN"),
        ("<!DOCTYPE html>", "web page"),
        (FORMS["zip"][0][:40], "ends early"),
        (zipped({"[Content_Types].xml": ""}), "save it as CSV"),
    ],
    ids=range(9),
)
def test_a_message_names_the_cause(content, cause, save):
    faults = []
    with pytest.raises(netconv.NetconvError, match=cause):
        list(read_games(save(content), faults.append))
    assert not faults


@pytest.mark.parametrize("text", [PUZZLE, HEADER + PUZZLE, (HEADER + PUZZLE).replace(",", ";")])
def test_puzzles(text, save):
    (game,), faults = read(save(text + PUZZLE.replace(",", text[text.index("6k1") - 1])[:-11]))
    assert (game.is_puzzle, game.start.fen(), moves_of([game])) == (True, FEN, [(1, "d1d2 g8f8")])
    assert "the row ends early" in faults


def test_solutions_of_a_test_suite(save):
    paths = save(f'{EPD} bm Rd8# Rd7!; am h3; c0 "x; bm g3";\n{FEN}; bm Rd8#\n{EPD} bm Qd8;\n')
    games, faults = read(paths)
    assert [sorted(map(str, game.best_moves)) for game in games] == [["d1d7", "d1d8"], ["d1d8"]]
    assert [list(map(str, game.avoided_moves)) for game in games] == [["h2h3"], []]
    assert "line 3: bm: illegal move 'Qd8'" in faults
    assert len(list(netconv.read_positions(paths))) == 3


@pytest.mark.parametrize("command", ["eval", "vectors", "onnx"])
def test_commands_read_every_file_and_fail_only_afterwards(command, save, tmp_path):
    first, second = save(f"{FEN}\nhello\n{FEN}\n", SECOND)
    flags = {"eval": ["--json"], "vectors": [], "onnx": ["--json", "-o", tmp_path / "net.onnx"]}[command]
    result = call(command, PLAIN, "--positions", first, "--positions", second, *flags)
    assert result.exit_code == 1 and result.stderr.count(f"{first}: line 2: ") == 1
    if command == "onnx":
        assert json.loads(result.stdout)["verification"]["positions"] == 6
    else:
        assert result.stdout.count('"fen"') == 6


@pytest.mark.parametrize("command", ["vectors", "onnx"])
def test_no_output_replaces_any_of_the_files(command, save, tmp_path):
    first, second = save(FIRST, SECOND)
    second = second.rename(tmp_path / "games.onnx")
    result = call(command, PLAIN, "--positions", first, "--positions", second, "-o", second, "--force")
    assert result.exit_code and "input" in result.stderr and second.read_text() == SECOND


def test_a_list_of_paths_in_python(save):
    assert len(list(netconv.evaluate(PLAIN, save(FIRST, SECOND)))) == 8


@pytest.mark.parametrize("name", ["run-9.index", "run-9.data-00000-of-00001", "run-9", ".", "training.1.gz"])
def test_what_the_trainer_leaves_is_no_net(name, tmp_path):
    for part in ("checkpoint", "run-9.index", "run-9.data-00000-of-00001"):
        (tmp_path / part).write_bytes(b"\0\0\x06\x08\x01")
    (tmp_path / "training.1.gz").write_bytes(gzip.compress(b"\x06\0\0\0\x01\0\0\0"))
    assert_refused(call("eval", tmp_path / name), "training data" if "gz" in name else "training checkpoint")
