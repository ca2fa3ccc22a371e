"""Runs a generated package under Node, and holds it to its vectors, to the engine and to python-chess."""

import io
import json
import random
import shutil

import chess
import chess.pgn
import numpy as np
import pytest
from node_helpers import in_node, npm

import netconv
from helpers import DATA, PLAIN, REFERENCE, SE, edited, needs_reference, net_path, reference_positions
from netconv.encoding.encoding import ENCODINGS
from netconv.games.positions import builtin_positions
from netconv.kits.names import file_name
from netconv.model.contract import LC0_INPUT_FORMATS

MAIA3 = DATA / "maia3/briefly-trained.pt"
HOSTILE = "a\"'`${1}<script>\\\n*\u2028.pb.gz"


@pytest.fixture(scope="module")
def kit(make_kit, tmp_path_factory):
    """With every input format, a net that gives only a value, and a hostile file name."""
    folder = tmp_path_factory.mktemp("nets")

    def with_format(number):
        path = folder / f"format-{number}.pb.gz"
        return edited(SE, path, lambda net: setattr(net.format.network_format, "input", number))

    old = shutil.copy(net_path("classical-no-format"), folder / HOSTILE)
    # Measuring fp16 on the built-in games would take most of the time.
    return make_kit([*map(with_format, LC0_INPUT_FORMATS), MAIA3, old], positions=builtin_positions())


def test_types_and_linter(kit):
    npm(kit, "run", "typecheck")
    npm(kit, "run", "lint")


def test_its_install_fits_this_node_and_has_no_linter(kit, tmp_path):
    shutil.copy(kit / "package.json", tmp_path)
    npm(tmp_path, "install", "--package-lock-only", "--engine-strict", "--ignore-scripts", "--no-audit")
    packages = json.loads((tmp_path / "package-lock.json").read_text())["packages"]
    assert "node_modules/vite" in packages and not any("eslint" in name for name in packages)


def test_its_tests_pass_with_every_input_format(kit):
    npm(kit, "test")
    formats = {json.loads(path.read_text())["input_format"] for path in kit.glob("test/vectors/*")}
    assert formats == set(ENCODINGS)
    maia3 = json.loads((kit / "test/vectors/briefly-trained.json").read_text())["positions"]
    assert any(x["rating"] != x["opponent_rating"] for x in maia3)


@pytest.mark.parametrize(
    ("nets", "options"),
    [
        ([SE, net_path("classical-text-v2")], {"interface": "lc0", "precision": "fp16", "batch": 4}),
        ([SE], {"precision": "int8"}),
        ([PLAIN], {"compress": "int8", "interface": "lc0"}),
    ],
    ids=["lc0-fp16-batch", "int8", "compressed"],
)
def test_its_tests_pass_with_the_options_of_onnx(nets, options, make_kit):
    npm(make_kit(nets, **options, positions=builtin_positions()), "test")


# The list in docs/contract.md: the file, what is right, and the mistake.
MISTAKES = {
    "count over 99": ("encoding/planes", "? 100 : 1", "? 100 : 99"),
    "value as probabilities": ("net/evaluation", "isSoftmaxed ? values : softmax(values)", "values"),
    "value as White's": (
        "net/evaluation",
        ": softmax(values)",
        ': softmax(board.sideToMove === "white" ? values : values.toReversed())',
    ),
    "softmax over all": (
        "net/evaluation",
        "probabilities = softmax(logits)",
        "all = softmax([...prediction.policy]), probabilities = indices.map((index) => all[index])",
    ),
    "rotated for Black": ("encoding/orientation", "whitesView.map(mirrorRanks)", "whitesView.toReversed()"),
    "slots by their own mover": (
        "encoding/planes",
        "slot.pieces, us, view",
        'slot.pieces, ...(age % 2 ? us === "white" ? ["black", viewOfSide.black]'
        ' : ["white", viewOfSide.white] : [us, view])',
    ),
    "empty history": ("encoding/history", "shown.length === slotCount", "true"),
    "castling as e1g1": ("encoding/policy", "board.destination(legal)", "legal.to"),
    "queen as the plain move": ("encoding/policy", '["q", "r", "b"]', '["n", "r", "b"]'),
    "format ignored": ("encoding/encoding", "lc0Planes(board, this.format,", "lc0Planes(board, {},"),
    "the engine's temperature": ("net/evaluation", "= softmax(logits)", "= softmax(logits, 1.359)"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_porting_mistake_fails_its_tests(mistake, kit):
    name, right, wrong = MISTAKES[mistake]
    path = kit / f"src/{name}.ts"
    original = path.read_text()
    assert original.count(right) == 1
    try:
        path.write_text(original.replace(right, wrong))
        result = npm(kit, "test", "--", "--bail=1", "vectors", check=False)
    finally:
        path.write_text(original)
    assert result.returncode and "AssertionError" in result.stdout, result.stdout


def test_a_hostile_file_name_stays_text(kit):
    script = "({ bundledNets }) => bundledNets.at(-1).fileName"
    assert in_node(kit, script) == file_name(HOSTILE)
    assert "<script" not in (kit / "src/nets.ts").read_text()


def test_planes_are_the_engines_with_every_history_fill(kit):
    script = """({ bundledNet, Encoding, Position }, games) => {
        const encoding = Encoding.of(bundledNet("format-1"));
        return ["no", "always"].map((historyFill) => games.map(({ fen, moves }) =>
            [...encoding.planes(new Position(fen, moves), { historyFill })]));
    }"""
    usual = [not position["chess960"] for position in reference_positions()]
    games = [position for position in reference_positions() if not position["chess960"]]
    for fill, planes in zip(("no", "always"), in_node(kit, script, games), strict=True):
        expected = np.load(DATA / "planes.npz")[f"format_1_fill_{fill}"][usual]
        assert np.array_equal(np.reshape(planes, expected.shape), expected)


def reason_of(board):
    reasons = {
        "checkmate": board.is_checkmate(),
        "insufficientMaterial": board.is_insufficient_material(),
        "stalemate": board.is_stalemate(),
        "fiftyMoves": board.halfmove_clock >= 100,
        "threefoldRepetition": board.is_repetition(),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def test_random_games_follow_the_rules_of_python_chess(kit):
    chance, boards = random.Random(0), [chess.Board() for _ in range(20)]
    for board in boards:
        while not reason_of(board):
            board.push(chance.choice(list(board.legal_moves)))
    script = """({ Position }, games) => games.map((moves) => {
        const position = new Position();
        const steps = moves.map((move) => {
            position.play(move);
            return [position.legalMoves().map(({ uci }) => uci).sort(), position.outcome?.reason ?? null];
        });
        const pgn = position.pgn({}, { 3: "a } b" });
        return [steps, pgn, Position.fromPGN(pgn).toJSON().moves];
    })"""
    answers = in_node(kit, script, [[move.uci() for move in board.move_stack] for board in boards])
    for board, (steps, pgn, reread) in zip(boards, answers, strict=True):
        assert reread == [move.uci() for move in board.move_stack]
        assert list(chess.pgn.read_game(io.StringIO(pgn)).mainline_moves()) == board.move_stack
        for step in reversed(steps):
            assert step == [sorted(move.uci() for move in board.legal_moves), reason_of(board)]
            board.pop()


@needs_reference
def test_pgn_files_give_their_games_or_the_line_of_their_fault(kit):
    folder = REFERENCE / "position-files"
    expected = json.loads((folder / "expected.json").read_text())
    # A Position holds one game of ordinary chess, and cannot warn, so it refuses what Python passes over.
    expected["freestyle.pgn"] = {"error_in_line": 2}
    expected["null-move.pgn"]["games"][0] = 3
    expected["one-game-of-another-variant.pgn"]["games"].insert(1, 6)
    script = """({ Position }, [text, count]) => Array.from({ length: count }, (_, index) => {
        try {
            return Position.fromPGN(text, count > 1 ? { game: index + 1 } : {}).fen;
        } catch ({ message }) {
            return Number(/^line (\\d+)/.exec(message)[1]);
        }
    })"""

    def last_fen(game):
        board = chess.Board(game.get("fen", chess.STARTING_FEN))
        for move in game["moves"].split():
            board.push_san(move)
        return board.fen()

    for name, file in expected.items():
        games = file.get("games") or [file["error_in_line"]]
        answers = in_node(kit, script, [(folder / name).read_text(encoding="utf-8"), len(games)])
        assert answers == [last_fen(game) if isinstance(game, dict) else game for game in games], name


def test_a_search_keeps_each_players_rating_and_its_memory_limit(kit):
    script = """async ({ Net, Position }) => {
        const net = Object.assign(await Net.load("briefly-trained"), { rating: 900, opponentRating: 2400 });
        const { moves: [{ move, value }] } = await net.search(new Position(), { nodes: 2 });
        Object.assign(net, { rating: 2400, opponentRating: 900 });
        const reply = await net.evaluation(new Position(Position.startFEN, [move]));
        const small = await Net.load();
        const { nodes } = await small.search(new Position(), { nodes: 2000, megabytes: 1 });
        small.rating = 1500;
        return [value, reply.value, nodes, await small.evaluation(new Position()).catch(String)];
    }"""
    searched, reply, nodes, refusal = in_node(kit, script)
    assert searched == -reply and 300 < nodes < 800 and "a rating needs a Maia-3 net" in refusal


@needs_reference
def test_the_search_is_the_engines(make_kit):
    searches = json.loads((DATA / "search.json").read_text())
    script = """async ({ Net, Position }, searches) => {
        const [net, results] = [await Net.load(), []];
        for (const { fen, moves, nodes } of searches) {
            const result = await net.search(new Position(fen, moves), { nodes });
            results.push(Object.fromEntries(result.moves.map(({ move, visits }) => [move.uci, visits])));
        }
        return results;
    }"""
    results = in_node(make_kit(net_path("maia-1100"), positions=builtin_positions()), script, searches)
    assert len(results) == 20
    for search, visits in zip(searches, results, strict=True):
        expected = search["visits"]
        elsewhere = sum(max(count - expected.get(move, 0), 0) for move, count in visits.items())
        assert next(iter(visits)) == max(expected, key=expected.get) and elsewhere <= 2, search


def test_a_rerun_leaves_what_npm_wrote(tmp_path):
    kit = netconv.to_web(SE, tmp_path / "kit", positions=builtin_positions()).path
    theirs = [kit / "package-lock.json", kit / "node_modules/chess.js/package.json"]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in theirs]
    netconv.to_web(PLAIN, kit, positions=builtin_positions(), force=True)
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in theirs] == before
    assert [path.name for path in (kit / "models").iterdir()] == ["transformer-plain.onnx"]
