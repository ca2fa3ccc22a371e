"""What `netconv swift` and `netconv vectors` write, as far as that shows without Swift."""

import hashlib
import json
import shutil

import numpy as np
import pytest

import netconv
from helpers import (
    MULTIHEAD,
    PLAIN,
    SE,
    Case,
    assert_refused,
    call,
    call_json,
    contents,
    edited,
    names_in,
    net_path,
    reference_positions,
)
from netconv.kits.swift.language import declare_systems
from netconv.output import staging

MODELS, VECTORS = "Sources/Lc0Kit/Models", "Sources/Lc0Proof/Vectors"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return netconv.to_swift(SE, tmp_path_factory.mktemp("swift") / "Nets").path


@pytest.fixture
def package(written, tmp_path):
    return shutil.copytree(written, tmp_path / "Nets")


def test_it_holds_the_models_and_vectors_of_the_other_commands(tmp_path):
    options = ["--batch", "1,4", "--value-head", "q"]
    result = call_json("swift", MULTIHEAD, "-o", tmp_path / "Nets", *options)
    model = tmp_path / "Nets" / MODELS / "transformer-multihead.mlpackage"
    assert (result["output"], result["name"], result["verification"]["verdict"]) == (
        str(model),
        model.stem,
        "pass",
    )
    call("coreml", MULTIHEAD, "-o", tmp_path / "a.mlpackage", *options)
    assert contents(model) == contents(tmp_path / "a.mlpackage")
    vectors = tmp_path / "Nets" / VECTORS / "transformer-multihead.json"
    assert vectors.read_text() == call("vectors", MULTIHEAD, "--value-head", "q").stdout


def test_the_same_input_gives_the_same_bytes(package):
    before = contents(package)
    assert call("swift", SE, "-o", package).exit_code == 0 and contents(package) == before
    assert str(package.parent).encode() not in b"".join(before.values())


def test_names_are_plain_and_distinct(tmp_path):
    names = ['a"); evil(\\(x)\n.pb.gz', "Maia-1900 (1).pb.gz", "maia-1900.pb", "象棋.pb.gz"]
    package = netconv.to_swift([shutil.copy(SE, tmp_path / name) for name in names], tmp_path / "Nets")
    assert list(package.nets) == ["a-evil-x", "Maia-1900-1", "maia-1900", "net"]
    assert all(conversion.path.is_dir() for conversion in package.nets.values())
    code = (package.path / "Sources/Lc0Kit/Nets.swift").read_text()
    assert r'fileName: "a\u{22}\u{29}\u{3b} evil\u{28}\u{5c}\u{28}x\u{29}\u{a}.pb.gz"' in code


def test_two_nets_that_would_share_a_name_are_refused(tmp_path):
    nets = [shutil.copy(SE, tmp_path / name) for name in ("Maia (1).pb.gz", "maia-1.pb")]
    assert_refused(call("swift", *nets, "-o", tmp_path / "Nets"), *nets, "both be called maia-1", code=2)
    assert not (tmp_path / "Nets").exists()


def test_the_notice_has_each_nets_source_hash_and_licence(tmp_path):
    net = edited(SE, tmp_path / "free.pb.gz", lambda net: setattr(net, "license", b"Use it.\n\x1b[2JFreely."))
    text = (netconv.to_swift([net, SE], tmp_path / "Nets", verify=False).path / "NOTICE.txt").read_text()
    assert "licence is its own" in text and "    | Use it.\n    | \\x1b[2JFreely.\n" in text
    for path in (net, SE):
        assert f"Source file: {path.name}\n  SHA-256: {hashlib.sha256(path.read_bytes()).hexdigest()}" in text


def test_vectors_are_a_compressed_models_own_and_never_the_users_games(tmp_path):
    positions = tmp_path / "games.pgn"
    positions.write_text("1. e4 e5 2. Nf3 *")
    package = netconv.to_swift(SE, tmp_path / "Nets", compress="palette4", positions=positions)
    vectors = (package.path / VECTORS / "se-conv-policy.json").read_text()
    assert vectors == call("vectors", package.nets["se-conv-policy"].path).stdout


@pytest.mark.parametrize("command", ["swift", "web"])
def test_a_rerun_drops_a_model_only_by_force(command, package):
    before = contents(package)
    assert_refused(call(command, PLAIN, "-o", package), package, "would lose its model of se-conv-policy")
    assert contents(package) == before


def test_a_rerun_can_add_a_net_or_leave_out_a_model_that_was_deleted(package):
    assert call("swift", SE, PLAIN, "-o", package, "--no-verify").exit_code == 0
    shutil.rmtree(package / MODELS / "transformer-plain.mlpackage")
    assert call("swift", SE, "-o", package, "--no-verify").exit_code == 0


ADDED = [
    "LICENSE",
    ".git/HEAD",
    ".build/debug/a.o",
    ".swiftpm/xcode/b",
    "Package.resolved",
    "Sources/Lc0Kit/Mine.swift",
    "Tests/Mine/Mine.swift",
]


def add_files(folder, names=ADDED):
    """Returns a check that the very same files are there later, and no copies."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    inodes = [(folder / name).stat().st_ino for name in names]
    return lambda: (
        [((folder / x).read_text(), (folder / x).stat().st_ino) for x in names]
        == list(zip(names, inodes, strict=True))
    )


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_rerun_keeps_what_was_added(can_swap, package, tmp_path, monkeypatch):
    if not can_swap:
        monkeypatch.setattr(staging, "_exchange", lambda *_: False)
    are_kept = add_files(package)
    (package / "link").symlink_to("Sources")
    (package / MODELS / "se-conv-policy.mlpackage" / ".DS_Store").write_text("Finder's")
    (package / VECTORS / "se-conv-policy.json").unlink()
    net = shutil.copy(PLAIN, package)
    assert call("swift", net, "-o", package, "--force").exit_code == 0
    assert names_in(package / MODELS) == ["transformer-plain.mlpackage"] and names_in(tmp_path) == ["Nets"]
    assert are_kept() and (package / "link").is_symlink() and (package / PLAIN.name).is_file()
    assert "LICENSE" not in (package / "netconv.json").read_text()


def test_added_files_come_back_after_a_kill_just_after_the_swap(package, tmp_path, monkeypatch):
    are_kept = add_files(package)
    with monkeypatch.context() as killed:
        killed.setattr(staging, "_discard", lambda folder: None)
        netconv.to_swift(PLAIN, package, force=True)
    assert not (package / "LICENSE").exists()
    netconv.to_onnx(SE, tmp_path / "a.onnx", verify=False)
    assert are_kept() and names_in(tmp_path) == ["Nets", "a.onnx"]


def test_it_can_be_written_into_a_new_repository(tmp_path):
    are_kept = add_files(tmp_path / "Nets", [".git/HEAD"])
    assert call("swift", SE, "-o", tmp_path / "Nets").exit_code == 0 and are_kept()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Package.swift", "Package.swift was changed"),
        ("netconv.json", "not a kit that netconv wrote"),
        (f"{VECTORS}/transformer-plain.json", "needs its place"),
        (f"{MODELS}/transformer-plain.mlpackage", "needs its place"),
    ],
)
@pytest.mark.sample("Package.swift-*", "*.mlpackage-*")
def test_a_rerun_replaces_the_users_work_only_by_force(name, words, package):
    are_kept = add_files(package)
    (package / name).write_text("[]")
    before = contents(package)
    assert_refused(call("swift", SE, PLAIN, "-o", package), package, words, "--force")
    assert contents(package) == before
    assert call("swift", PLAIN, "-o", package, "--force").exit_code == 0
    assert contents(package / name) != b"[]" and are_kept()


def test_not_even_force_replaces_an_input_among_its_files(package):
    (package / "README.md").write_text("startpos\n")
    result = call("swift", SE, "-o", package, "--positions", package / "README.md", "--force")
    assert_refused(result, "README.md: is the input")


def test_one_bad_net_leaves_the_old_package(package, tmp_path):
    (tmp_path / "bad.pb.gz").write_bytes(SE.read_bytes()[:2000])
    before = contents(package)
    assert_refused(call("swift", SE, PLAIN, tmp_path / "bad.pb.gz", "-o", package), "bad.pb.gz")
    assert contents(package) == before and names_in(tmp_path) == ["Nets", "bad.pb.gz"]


def test_the_working_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_refused(call("swift", SE, "-o", "."), "working folder")


@pytest.mark.parametrize("name", ["se-canonical-input", "classical-text-v2"])
def test_vectors_are_the_engines_numbers(name, tmp_path):
    case = Case(name)
    positions = reference_positions()[: len(case.planes)]
    (tmp_path / "fens").write_text("".join(f"{x['fen']} moves {' '.join(x['moves'])}\n" for x in positions))
    call("vectors", net_path(name), "--positions", tmp_path / "fens", "-o", tmp_path / "vectors.json")
    vectors = json.loads((tmp_path / "vectors.json").read_text())
    assert (
        " ".join(vectors)
        == "source source_sha256 policy_head value_head input_format positions tolerances checksum"
    )
    assert len(vectors["positions"]) == len(positions)
    for row, vector in enumerate(vectors["positions"]):
        planes = np.array(
            [[int(x, 16) >> square & 1 for square in range(64)] for x in vector["planes"]], np.float32
        )
        planes[109] *= vector["fifty_move_value"]
        np.testing.assert_allclose(planes.reshape(112, 8, 8), case.planes[row], rtol=1e-3)
        for move in vector["legal_moves"]:
            assert move["logit"] == pytest.approx(case.expected["policy"][row, move["index"]], abs=1e-4)
        value = vector.get("wdl") or [vector["value"]]
        assert value == pytest.approx(case.expected["value"][row].ravel(), abs=1e-5)


def test_vectors_replace_no_input_and_appear_whole(tmp_path):
    net, positions = shutil.copy(SE, tmp_path / "net"), tmp_path / "fens"
    positions.write_text("startpos\nnonsense\n")
    for output in (
        net,
        positions,
        shutil.copy(PLAIN, tmp_path / "other"),
        tmp_path,
    ):
        before = contents(tmp_path)
        assert_refused(call("vectors", net, "--positions", positions, "-o", output))
        assert contents(tmp_path) == before
    # A bad line costs only itself, but a file with nothing else gives no output.
    output = tmp_path / "vectors.json"
    assert_refused(call("vectors", net, "--positions", positions, "-o", output), "line 2")
    assert len(json.loads(output.read_text())["positions"]) == 1
    positions.write_text("nonsense\n")
    before = contents(tmp_path)
    assert_refused(call("vectors", net, "--positions", positions, "-o", output), "line 1")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("versions", "ios", "macos"), [([6], 15, 12), ([6, 9, 7], 18, 15), ([10], 26, 26)])
def test_it_declares_what_its_newest_model_needs(versions, ios, macos, package):
    declare_systems(package, versions)
    assert f'[.iOS("{ios}.0"), .macOS("{macos}.0")]' in (package / "Package.swift").read_text()
    assert f"iOS {ios} or macOS {macos} and later" in (package / "README.md").read_text()
