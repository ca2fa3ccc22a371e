"""docs/languages.md as it is printed, and fen models in the oldest ONNX Runtime and in WebAssembly."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import chess
import numpy as np
import pytest
from fen_helpers import all_games, ask, assert_equals, fens_of

import netconv
from helpers import DATA, ROOT, SE, call
from onnx_helpers import start_session

pytestmark = pytest.mark.skipif(not os.environ.get("NETCONV_LANGUAGES"), reason="run `make test-languages`")

HERE, NET = Path(__file__).parent, ROOT / "examples" / "untrained.pb.gz"
OLDEST, NEWEST = "1.15.0", "1.29.0"
# The web kit pins the same two libraries.
NPM = json.loads((ROOT / "netconv/kits/web/package/package.json").read_text())["dependencies"]


def printed(language):
    [code] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/languages.md").read_text(), re.DOTALL)
    return code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    (folder / "examples").symlink_to(ROOT / "examples")
    shutil.copytree(HERE, folder, dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert call(*printed("sh").split()[1:]).exit_code == 0
    return folder


def run(folder, *command):
    result = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr
    return result.stdout.splitlines()


@cache
def program(folder, runtime):
    """The command that runs a source file with this ONNX Runtime."""
    if runtime == "web":
        (folder / "package.json").write_text(json.dumps({"dependencies": NPM}))
        run(folder, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
        return ["node"]
    artifact = f"com.microsoft.onnxruntime:onnxruntime:{runtime}"
    run(folder, "mvn", "-q", "-B", "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=.")
    return ["java", "-cp", f"onnxruntime-{runtime}.jar"]


@pytest.mark.parametrize("runtime", [OLDEST, NEWEST, "web"])
def test_the_examples_give_what_eval_does(runtime, folder):
    name, language = ("play.mjs", "js") if runtime == "web" else ("Play.java", "java")
    (folder / name).write_text(printed(language))
    lines = map(str.split, run(folder, *program(folder, runtime), name))
    game = "startpos moves e4 e5" if runtime == "web" else "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1 moves e4"
    [expected] = netconv.evaluate(NET, [game])
    assert {move: float(number) for move, number in lines} == pytest.approx(
        {move.uci: move.probability for move in expected.moves}, abs=1e-6
    )


@pytest.fixture(scope="module")
def models(folder):
    kinds = [(SE, {"compress": "int8"}), (DATA / "maia3" / "pooled.pt", {})]
    kinds += [(SE, {"precision": "fp16", "opset": 13}), (SE, {"winograd": True, "opset": 18})]
    return [
        netconv.to_onnx(net, folder / f"{number}.onnx", interface="fen", verify=False, **options).path
        for number, (net, options) in enumerate(kinds)
    ]


@pytest.mark.parametrize("runtime", [OLDEST, "web"])
def test_other_runtimes_agree_on_games_and_on_bad_text(runtime, folder, models):
    cases = [
        (fens_of(game[: ply + 1]), [move.uci() for move in board.legal_moves])
        for game in all_games(0)
        for ply, board in enumerate(game)
    ]
    start = chess.STARTING_FEN
    cases += [([start], ["Nf3"]), ([start], ["e7e5"]), ([start[1:]], []), ([start, start], ["e2e4"])]
    lines = (
        "".join(x.ljust(96) for x in fens) + "|" + "".join(x.ljust(5) for x in moves) for fens, moves in cases
    )
    (folder / "cases.txt").write_text("\n".join(lines))
    source = "answer.mjs" if runtime == "web" else "Answer.java"
    answers = iter(run(folder, *program(folder, runtime), source, *models))
    for model in models:
        session = start_session(model)
        ratings = {x.name: 1200 for x in session.get_inputs()[2:]}
        tolerance = (
            0.02 if session.get_modelmeta().custom_metadata_map["netconv.precision"] == "fp16" else 1e-4
        )
        for case in cases:
            expected = np.concatenate(list(ask(session, *case, **ratings).values()))
            actual = list(map(float, next(answers).split()))
            np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=tolerance, err_msg=str(case))


def test_the_text_of_chess_js_is_read(folder):
    boards = [board for game in all_games() for board in game if not board.chess960]
    games = [(x.root().fen(en_passant="fen"), [move.uci() for move in x.move_stack]) for x in boards]
    (folder / "games.json").write_text(json.dumps(games))
    lines = run(folder, *program(folder, "web"), "games.mjs")
    session = start_session(folder / "net.onnx")
    for (fens, moves), expected in zip(map(json.loads, lines), netconv.evaluate(NET, boards), strict=True):
        assert_equals(ask(session, fens, sorted(moves, key=[x.uci for x in expected.moves].index)), expected)


def test_the_recipe_for_litert(folder):
    *_, best, logits = run(folder, sys.executable, "-c", printed("py") + "print(logits.tolist())")
    [expected] = netconv.evaluate(NET, ["startpos"])
    weights = np.exp(np.take(json.loads(logits), [move.index for move in expected.moves]))
    assert best == expected.moves[0].uci
    np.testing.assert_allclose(weights / weights.sum(), [x.probability for x in expected.moves], atol=1e-6)
