"""`netconv uci` follows the protocol as GUIs use it."""

import gzip
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import chess
import chess.engine
import numpy as np
import pytest
from click.testing import CliRunner

import netconv
from helpers import DATA, NETCONV, PLAIN, SE, assert_refused, call, net_path
from netconv.cli.main import cli
from netconv.uci.choice import Draw

MAIA3 = DATA / "maia3" / "briefly-trained.pt"
ONE_NUMBER = net_path("classical-no-format")
FOR_ALL = {"Temperature", "TopP", "MinProbability", "Seed", "MultiPV", "UCI_AnalyseMode", "UCI_Chess960"}
RATINGS = {"Elo", "SelfElo", "OppoElo", "UCI_Elo", "UCI_LimitStrength", "UCI_Opponent"}
MATED = "position startpos moves f2f3 e7e5 g2g4 d8h4"


def talk(net, *commands, flags=("--temperature=0",)):
    """The lines that the engine prints. `Name=value` is short for `setoption`."""
    text = "\n".join(re.sub(r"^(\w+)=", r"setoption name \1 value ", command) for command in commands)
    result = CliRunner().invoke(cli, ["uci", str(net), *flags], input=text, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.splitlines()


def moves_in(lines):
    return [line.split()[1] for line in lines if line.startswith("bestmove")]


def offered(net):
    return {line.split()[2] for line in talk(net, "uci") if line.startswith("option")}


def wdl_in(line):
    return [int(x) / 1000 for x in re.search(r"wdl (\d+) (\d+) (\d+)", line).groups()]


@pytest.mark.parametrize(("net", "chess960"), [(SE, False), (MAIA3, True)], ids=["lc0", "maia3-chess960"])
def test_a_whole_game_through_python_chess(net, chess960):
    """Each move is the first choice with the game's history."""
    board, model = chess.Board.from_chess960_pos(100) if chess960 else chess.Board(), netconv.Model(net)
    with chess.engine.SimpleEngine.popen_uci([NETCONV, "uci", net], timeout=60) as engine:
        engine.configure({"Temperature": 0})
        while not board.is_game_over():
            move = engine.play(board, chess.engine.Limit(white_clock=60, black_clock=60), ponder=True).move
            assert [move.uci()] == model.predict(board).best_moves
            board.push(move)
        with engine.analysis(chess.Board(), multipv=3) as analysis:
            assert [analysis.get()["multipv"] for _ in range(3)] == [1, 2, 3]
    assert board.ply() > 10


def test_only_what_the_net_can_honour_is_offered():
    assert offered(SE) == FOR_ALL | {"UCI_ShowWDL"}
    assert offered(MAIA3) == offered("maia3-5m") == FOR_ALL | RATINGS | {"UCI_ShowWDL"}
    assert offered(ONE_NUMBER) == offered(net_path("classical-text-v2")) == FOR_ALL
    assert offered("maia-1500") == offered(SE)
    assert talk(SE, "Elo=1900") == ["info string this net has no option 'Elo'"]
    assert_refused(call("uci", SE, "--rating=1900"), "needs a Maia-3", code=2)


@pytest.mark.parametrize("command", ["onnx", "coreml", "keras", "savedmodel"])
@pytest.mark.sample("onnx")
def test_a_model_offers_and_plays_what_its_net_does(command, tmp_path):
    for net in (SE, ONE_NUMBER, DATA / "maia3" / "pooled.pt"):
        model = tmp_path / f"{net.name}.{command}"
        assert call(command, net, "-o", model, "--precision=fp32", "--no-verify").exit_code == 0
        assert offered(model) == offered(net)
        assert moves_in(talk(model, "go")) == moves_in(talk(net, "go"))


@pytest.mark.parametrize(
    ("net", "flag"), [(SE, "--interface=fen"), (MAIA3, "--interface=fen"), (MAIA3, "--interface=maia3")]
)
@pytest.mark.sample("net1-*")
def test_other_interfaces(net, flag, tmp_path):
    model = tmp_path / "model.onnx"
    assert call("onnx", net, flag, "-o", model, "--no-verify").exit_code == 0
    commands = ["MultiPV=3", "position fen r3k2r/8/8/8/8/8/8/R3K2R b KQkq - 0 1", "go"]
    assert offered(model) == offered(net)
    assert moves_in(talk(model, *commands)) == moves_in(talk(net, *commands))


def test_it_answers_uci_before_it_loads_the_net(tmp_path):
    (tmp_path / "cut").write_bytes(gzip.decompress(SE.read_bytes())[:5000])
    result = CliRunner().invoke(cli, ["uci", str(tmp_path / "cut")], input="uci\nisready\ngo\n")
    assert result.exit_code == 1 and "truncated" in result.stderr
    assert re.search(r"\nuciok\ninfo string error: .*truncated.*\n$", result.stdout)
    assert_refused(call("uci", tmp_path / "missing"), "no such file")


@pytest.mark.parametrize(
    ("settings", "own", "opponent"),
    [
        ("", 1500, 1500),
        ("UCI_Elo=900", 900, 900),
        ("UCI_Elo=900|UCI_LimitStrength=false", 900, 900),
        ("Elo=2400|UCI_Elo=1500|UCI_LimitStrength=false", 2400, 2400),
        ("elo=2400|SelfElo=800", 800, 2400),
        ("OppoElo=2400", 1500, 2400),
        ("Elo=2400|SelfElo=1500", 1500, 2400),
        ("Elo=2400|SelfElo=800|UCI_Elo=900|UCI_LimitStrength=true", 900, 900),
        ("OppoElo=1200|UCI_Opponent=GM 2700 human Ann", 1500, 1200),
        ("UCI_Opponent=GM 2700 human Ann Example|UCI_Elo=900", 900, 2700),
        ("Elo=900|UCI_Opponent=GM 2700 human Ann|UCI_Opponent=none none computer 2000", 900, 900),
        ("Elo=900|Elo=high|Elo=-1|Elo=nan|Elo=", 900, 900),
    ],
)
def test_ratings(settings, own, opponent):
    *_, info, _ = talk(MAIA3, *settings.split("|"), "UCI_ShowWDL=true", "position startpos moves e2e4", "go")
    expected = netconv.Model(MAIA3).predict("startpos moves e4", own, opponent)
    assert wdl_in(info) == pytest.approx(expected.wdl[0], abs=1.1e-3)
    assert info.endswith(expected.best_moves[0])


@pytest.mark.parametrize("name", ["Elo", "UCI_Elo", "SelfElo", "OppoElo"])
def test_a_gui_may_send_every_option_again_in_any_order(name):
    declared = re.findall(r"name (\w+) type \w+ default (\S+)", "\n".join(talk(MAIA3, "uci")))
    changed = {name: 900, "UCI_ShowWDL": "true"}
    every = [f"{key}={x}" for key, x in (dict(declared) | changed).items()]
    expected = talk(MAIA3, *(f"{key}={x}" for key, x in changed.items()), "go")
    assert expected != talk(MAIA3, "UCI_ShowWDL=true", "go")
    assert talk(MAIA3, *every, *every, "go") == talk(MAIA3, *every[::-1], "go") == expected


def test_commands_may_be_in_any_case():
    lines = ["SetOption NAME multipv VALUE 2", "Position StartPos Moves e2e4", "GO Infinite", "IsReady"]
    answers = talk(SE, *lines)
    assert answers == talk(SE, *map(str.lower, lines)) and answers[2] == "readyok"


def test_each_line_is_scored_by_the_position_after_its_move():
    *lines, _ = talk(MAIA3, "OppoElo=2400", "MultiPV=3", "UCI_ShowWDL=true", "go", flags=["--rating=900"])
    ranked = netconv.evaluate(MAIA3, "startpos", rating=900, opponent_rating=2400).moves[:3]
    after = netconv.Model(MAIA3).predict([f"startpos moves {move.uci}" for move in ranked], 2400, 900)
    assert [line.split()[-1] for line in lines] == [move.uci for move in ranked]
    assert np.array(list(map(wdl_in, lines))) == pytest.approx(after.wdl[:, ::-1], abs=1.1e-3)
    mate = talk(SE, "MultiPV=2", "position startpos moves f2f3 e7e5 g2g4", "go searchmoves d8h4")
    assert mate == ["info depth 1 nodes 1 multipv 1 score mate 1 pv d8h4", "bestmove d8h4"]


@pytest.mark.parametrize(
    ("draw", "weights"),
    [
        (Draw(), [0.6**1.25, 0.3**1.25, 0.08**1.25, 0]),
        (Draw(1, floor=0), [0.6, 0.3, 0.08, 0.02]),
        (Draw(1, floor=0, top_p=0.95), [0.6, 0.3, 0, 0]),
        *((draw, [1, 0, 0, 0]) for draw in (Draw(0), Draw(1e-300), Draw(floor=0.7), Draw(top_p=0))),
    ],
)
def test_the_draw(draw, weights):
    generator, logits = random.Random(0), np.log([0.6, 0.3, 0.08, 0.02])
    counts = Counter(draw.choose(logits, generator) for _ in range(4000))
    assert set(counts) == set(np.flatnonzero(weights))
    assert [counts[rank] / 4000 for rank in range(4)] == pytest.approx(weights / np.sum(weights), abs=0.02)


def test_moves_vary_unless_there_is_a_seed_or_an_analysis():
    def moves(*settings, go="go"):
        return moves_in(talk(MAIA3, *settings, *["ucinewgame", go] * 40, flags=()))

    assert moves("Seed=7") == moves("Seed=7") != moves("Seed=8")
    assert moves() != moves()
    for first_choices in (moves("Temperature=0,0"), moves("UCI_AnalyseMode=true"), moves(go="go infinite")):
        assert first_choices == netconv.Model(MAIA3).predict("startpos").best_moves * 40


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("go infinite|isready|ponderhit|isready|stop|stop|isready", "info readyok readyok bestmove readyok"),
        ("go ponder wtime 1000|isready|ponderhit|isready", "info readyok bestmove readyok"),
        ("go ponder|stop|isready", "info bestmove readyok"),
        ("go infinite|position startpos moves e2e4|go", "info bestmove info bestmove"),
        ("go infinite", "info bestmove"),
        ("stop|ponderhit|debug on|register later||  |quit|go", ""),
        ("\ufeffisready\r|\tjoho  isready|xboard|setoption", "readyok readyok info info"),
    ],
)
def test_the_order_of_answers(commands, expected):
    assert [line.split()[0] for line in talk(SE, *commands.split("|"))] == expected.split()


def test_searchmoves():
    lines = talk(
        SE, "go searchmoves a2a3 e2e5 wtime 10", "go depth 1 searchmoves h2h3", "go searchmoves e2e5"
    )
    assert moves_in(lines) == ["a2a3", "h2h3", "0000"]


def test_no_legal_move():
    lines = talk(SE, MATED, "go", "position fen 7k/5Q2/6K1/8/8/8/8/8 b - - 0 1", "go")
    assert lines == ["info depth 0 score mate 0", "bestmove 0000", "info depth 0 score cp 0", "bestmove 0000"]


@pytest.mark.parametrize(
    "position",
    [
        "startpos moves e2e4 e7e5 e1e3",
        "startpos moves e2e4 0000",
        "fen 8/8/8/8/8/8/8/8 w - - 0 1",
        "fen \x1b\u00e9",
        "",
    ],
)
def test_an_illegal_position_gets_no_move(position):
    good = "position startpos moves e2e4"
    lines = talk(SE, good, "go", f"position {position}", "go", good, "go")
    first, none, again = moves_in(lines)
    assert (none, again) == ("0000", first) and lines[2].startswith("info string ")
    assert all(line.isascii() and line.isprintable() for line in lines)


def test_a_position_that_the_model_cannot_read_does_not_end_the_engine(tmp_path):
    model = netconv.to_onnx(PLAIN, tmp_path, interface="fen", verify=False).path
    lines = talk(model, "position fen 4k3/8/8/8/8/8/4P3/4K3 w - - 12000 1", "go", "position startpos", "go")
    assert moves_in(lines) == ["0000", *moves_in(talk(PLAIN, "go"))] and "not finite" in lines[0]


def test_a_move_can_be_taken_back():
    games = ["e2e4 e7e5 g1f3", "e2e4", "d2d4 d7d5", "d2d4 d7d5 c2c4"]
    lines = talk(PLAIN, *(x for game in games for x in (f"position startpos moves {game}", "go")))
    assert moves_in(lines) == netconv.Model(PLAIN).predict([f"startpos moves {x}" for x in games]).best_moves


def test_castling_is_spelled_as_the_gui_expects():
    position = "position fen 4k3/8/8/8/8/8/8/4K2R w K - 0 1"
    lines = talk(SE, position, "go searchmoves e1g1", "UCI_Chess960=true", position, "go searchmoves e1h1")
    assert moves_in(lines) == ["e1g1", "e1h1"]


def test_the_launcher_works_from_any_folder_and_keeps_paths_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = shutil.copy(MAIA3, "it's $(touch x) `touch x` 100%\n.pt")
    for _ in range(2):
        assert call("uci", net, "--rating=900", "--temperature=0", "--launcher", "my engine").exit_code == 0
    (tmp_path / "gui").mkdir()
    (tmp_path / "gui" / "chess.py").write_text("raise SystemExit(3)")
    environment = {name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}
    result = subprocess.run(
        [tmp_path / "my engine"],
        cwd="gui",
        env=environment,
        input="uci\ngo\n",
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines() == talk(net, "uci", "go", flags=["--rating=900", "--temperature=0"])
    assert not list(tmp_path.rglob("x"))


def test_the_launcher_replaces_nothing_of_the_users(tmp_path):
    net, script = shutil.copy(SE, tmp_path), tmp_path / "engine.sh"
    script.write_text("mine")
    assert_refused(call("uci", net, "--launcher", script), "--force")
    assert_refused(call("uci", net, "--launcher", net, "--force"), "is the input")
    assert script.read_text() == "mine"


def test_a_batch_file(tmp_path):
    net = shutil.copy(SE, tmp_path / "100% & more!")
    assert call("uci", net, "--launcher", tmp_path / "a.bat").exit_code == 0
    assert (tmp_path / "a.bat").read_bytes().endswith(f'"uci" "{tmp_path}/100%% & more!"\r\n'.encode())
    assert_refused(call("uci", shutil.copy(SE, tmp_path / 'a"b'), "--launcher", tmp_path / "b.bat"), "rename")
