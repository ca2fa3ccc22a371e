"""netconv replaces only what it could make again, unless it is forced to."""

import gzip
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import netconv
from helpers import DATA, HAS_CORE_AI, MULTIHEAD, PLAIN, SE, assert_refused, call, call_json, contents, zipped
from netconv.lc0.schema import new_net
from netconv.support import frameworks

SUFFIXES = {
    "coreml": ".mlpackage",
    "onnx": ".onnx",
    "wrap": ".onnx.pb.gz",
    "lc0": ".pb.gz",
    "keras": ".keras",
    "savedmodel": ".savedmodel",
    **({"coreai": ".aimodel"} if HAS_CORE_AI else {}),
}
FOLDERS = [command for command in ("coreml", "savedmodel", "coreai") if command in SUFFIXES]


def convert(command, output, *flags, net=SE):
    return call(command, net, "-o", output, *([] if command == "vectors" else ["--no-verify"]), *flags)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return tmp_path_factory.mktemp("originals")


@pytest.fixture
def own(originals, tmp_path):
    """Gives a copy of a command's output, of another net than the one that `convert` takes."""

    def copy(command):
        original = originals / f"model{SUFFIXES.get(command, '.json')}"
        assert original.exists() or convert(command, original, net=PLAIN).exit_code == 0
        return Path(
            (shutil.copytree if original.is_dir() else shutil.copy)(original, tmp_path / original.name)
        )

    return copy


def assert_replaced(command, output, *flags, net=SE):
    before = contents(output)
    result = convert(command, output, *flags, net=net)
    assert result.exit_code == 0, result.stderr
    assert contents(output) != before


def assert_kept_unless_forced(command, output, *words):
    before = contents(output)
    assert_refused(convert(command, output), output, "--force", *words)
    assert contents(output) == before
    assert_replaced(command, output, "--force")


def test_never_replaces_what_is_not_its_output(tmp_path):
    net, other = Path(shutil.copy(SE, tmp_path)), shutil.copy(PLAIN, tmp_path)
    (tmp_path / "link").symlink_to(net)
    for folder in ("photos.mlpackage", "project"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.txt").write_text("mine")
    (tmp_path / "project" / "saved_model.pb").write_text("saved here by accident")
    package = netconv.to_coreml(SE, tmp_path / "a.mlpackage").path
    inside = shutil.copy(SE, package)
    (tmp_path / "nets.zip").write_bytes(zipped(a=SE.read_bytes(), b=PLAIN.read_bytes()))
    wrapped = netconv.wrap(SE, tmp_path).path
    before = contents(tmp_path)

    assert_refused(call("onnx", net, "-o", wrapped), "another kind")
    assert_refused(call("onnx", net, "-o", tmp_path / "nets.zip"), "holds one")
    assert_refused(call("wrap", net, "-o", net), "is the input")
    assert_refused(call("onnx", net, "-o", tmp_path / "link"), "is the input")
    assert_refused(call("coreml", inside, "-o", package), "holds it")
    assert_refused(call("wrap", net, "-o", other), "is an Lc0 net")
    assert_refused(call("coreml", net, "-o", tmp_path / "photos.mlpackage"), "is a folder")
    assert_refused(call("savedmodel", net, "-o", tmp_path / "project"), "did not write")
    assert_refused(call("savedmodel", net, "-o", package), "another kind")
    assert_refused(call("onnx", net, "-o", os.devnull, "--force"), "not a regular file")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", [*SUFFIXES, "vectors"])
def test_a_rerun_with_another_net_replaces_its_own_output(command, own):
    assert_replaced(command, own(command))


@pytest.mark.parametrize("flags", [["--via", "keras"], ["--precision", "fp16", "--interface", "lc0"]])
def test_a_rerun_with_other_options_does_too(flags, tmp_path):
    assert convert("onnx", tmp_path / "a.onnx", *flags).exit_code == 0
    assert_replaced("onnx", tmp_path / "a.onnx")


@pytest.mark.parametrize("archive", sorted((DATA / "released").glob("*.zip")), ids=lambda path: path.stem)
@pytest.mark.sample("0.3.0")
def test_a_rerun_replaces_the_outputs_of_a_release(archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    for output in sorted(tmp_path.iterdir()):
        commands = [command for command, suffix in SUFFIXES.items() if output.name.endswith(suffix)]
        if commands or output.name == "swift":  # Core AI may not be installed
            # These two cannot show that they are unchanged.
            is_unsure = not commands or (commands == ["savedmodel"] and archive.stem < "0.3.0")
            flags = ["--force"] if is_unsure else []
            assert_replaced((commands or ["swift"])[0], output, *flags, net=MULTIHEAD)


@pytest.mark.parametrize("command", [command for command in [*SUFFIXES, "vectors"] if command != "keras"])
def test_a_rerun_mends_an_output_that_was_cut_short(command, own):
    output = own(command)
    largest = max([output] if output.is_file() else output.rglob("*"), key=os.path.getsize)
    os.truncate(largest, largest.stat().st_size // 2)
    assert_replaced(command, output)


@pytest.mark.parametrize("missing", ["Manifest.json", "model.mlmodel"])
def test_a_rerun_mends_a_package_that_lacks_a_file(missing, own):
    output = own("coreml")
    next(output.rglob(missing)).unlink()
    assert_replaced("coreml", output)


def test_a_build_tools_placeholder_is_replaced(tmp_path):
    (tmp_path / "a.mlpackage" / "Data").mkdir(parents=True)
    assert_replaced("coreml", tmp_path / "a.mlpackage")
    (tmp_path / "a.mlpackage" / ".snakemake_timestamp").touch()
    assert_replaced("coreml", tmp_path / "a.mlpackage", "--precision", "fp32")
    for command in ("coreml", "onnx", "vectors", "swift"):
        (tmp_path / command).touch()
        assert_replaced(command, tmp_path / command)


@pytest.mark.parametrize("command", [*SUFFIXES, "vectors", "swift"])
def test_a_users_file_is_kept(command, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert_kept_unless_forced(command, tmp_path / "notes", "is a file")


@pytest.mark.parametrize("command", FOLDERS)
def test_a_users_file_inside_a_model_is_kept(command, own):
    output = own(command)
    deepest = max((path for path in output.rglob("*") if path.is_file()), key=lambda path: len(path.parts))
    deepest.with_name("notes.txt").write_text("mine")
    assert_kept_unless_forced(command, output, "notes.txt was added")


def train(path):
    model = frameworks.load("keras").models.load_model(path)
    model.weights[0].assign(model.weights[0] * 2)
    model.save(path)


def train_saved_model(path):
    tf = frameworks.load("tensorflow")
    model = tf.saved_model.load(str(path))
    model.weights[0].assign(model.weights[0] * 2)
    tf.saved_model.save(model, str(path), signatures=model.signatures)


def edit_onnx(path):
    onnx = frameworks.load("onnx")
    model = onnx.load(path)
    model.graph.node[0].name = "mine"
    onnx.save(model, path)


def edit_package(path):
    copy = shutil.move(path, path.with_name("copy.mlpackage"))
    model = frameworks.load("coremltools").models.MLModel(str(copy), skip_model_load=True)
    model.author = "me"
    model.save(str(path))


def edit_wrapped_net(path):
    net = new_net()
    net.ParseFromString(gzip.decompress(path.read_bytes()))
    net.license = b"mine"
    path.write_bytes(gzip.compress(net.SerializeToString()))


def edit_core_ai_model(path):
    asset = frameworks.load("coreai.authoring").AIModelAsset.load(
        shutil.move(path, path.with_name("b.aimodel"))
    )
    asset.program.save_asset(path, asset.metadata)


EDITS = {
    "keras": train,
    "savedmodel": train_saved_model,
    "onnx": edit_onnx,
    "coreml": edit_package,
    "wrap": edit_wrapped_net,
    "coreai": edit_core_ai_model,
}


@pytest.mark.parametrize("command", [command for command in EDITS if command in SUFFIXES])
def test_a_model_that_was_saved_again_is_kept(command, own):
    output = own(command)
    EDITS[command](output)
    assert_kept_unless_forced(command, output, "changed since")


def test_a_saved_model_without_hashes_is_kept_since_it_may_be_trained(tmp_path):
    zipfile.ZipFile(DATA / "released" / "0.1.0.zip").extractall(tmp_path)
    [output] = tmp_path.glob("*.savedmodel")
    assert_kept_unless_forced("savedmodel", output, "changed since")


def test_another_tools_model_can_be_extracted_twice(own, tmp_path):
    wrapped, model, net = own("wrap"), own("onnx"), new_net()
    edit_onnx(model)
    net.ParseFromString(gzip.decompress(wrapped.read_bytes()))
    net.onnx_model.model = model.read_bytes()
    wrapped.write_bytes(gzip.compress(net.SerializeToString()))
    for _ in range(2):
        assert convert("onnx", tmp_path / "out.onnx", net=wrapped).exit_code == 0
    (tmp_path / "out.onnx").write_bytes(model.read_bytes().replace(b"mine", b"ours"))
    assert_refused(convert("onnx", tmp_path / "out.onnx", net=wrapped), "--force")


@pytest.mark.parametrize(
    "line",
    [
        "onnx -o a.onnx",
        "onnx -o model.mlpackage",
        "wrap -o .",
        "vectors -o a.onnx",
        "score --positions g.pgn --csv a.onnx/",
    ],
)
def test_not_even_force_lets_a_file_replace_a_folder(line, own, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own("coreml")
    Path("g.pgn").write_text("1. e4 *")
    for folder in (Path("a.onnx"), Path(f"{SE.name}.onnx.pb.gz")):
        folder.mkdir()
        (folder / "notes").write_text("mine")
    before = contents(tmp_path)
    assert_refused(call(*line.split(), SE, "--force"), "is a folder")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "flag", "old"), [("score", "--csv", b"e2e4"), ("vectors", "-o", b"fp16")]
)
def test_a_table_or_vectors_with_one_edit_are_kept(command, flag, old, tmp_path):
    games, output = tmp_path / "games.pgn", tmp_path / "output"
    arguments = [command, SE, "--positions", games, flag, output]
    for moves in ("1. d4 *", "1. e4 e5 *"):
        games.write_text(moves)
        assert call(*arguments).exit_code == 0
    output.write_bytes(edited := output.read_bytes().replace(old, b"mine"))
    assert_refused(call(*arguments), output, "--force")
    assert output.read_bytes() == edited
    assert call(*arguments, "--force").exit_code == 0 and output.read_bytes() != edited


def test_force_in_python_and_over_a_model_of_another_kind(own):
    package = own("wrap")
    with pytest.raises(netconv.NetconvError, match="another kind"):
        netconv.to_onnx(SE, package)
    with pytest.warns(netconv.NetconvWarning, match="is named like"):
        netconv.to_onnx(SE, package, force=True, verify=False)
    assert call_json("info", package)["kind"] == "onnx"


@pytest.mark.parametrize("command", ["coreml", "onnx", "wrap", "swift", "vectors"])
def test_not_even_force_replaces_an_input(command, tmp_path):
    net, positions = shutil.copy(SE, tmp_path), tmp_path / "games.pgn"
    positions.write_text("1. e4 e5 *")
    before = contents(tmp_path)
    for output in (net, positions):
        assert_refused(convert(command, output, "--positions", positions, "--force", net=net), "is the input")
    assert contents(tmp_path) == before


def test_not_even_force_replaces_the_trainers_configuration(tmp_path):
    config = tmp_path / "net.yaml"
    config.write_text("name: net\nmodel: {}\n")
    assert_refused(convert("coreml", config, "--cfg", config, "--force"), "is the input")
    assert config.read_text().startswith("name")


@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} NET -o LOOP" for command in [*SUFFIXES, "swift", "vectors"]),
        *(f"{command} NET -o LOOP/inside" for command in ("onnx", "swift", "vectors")),
        *(f"{command} LOOP -o OUT" for command in ("onnx", "keras", "swift", "vectors")),
        *(f"{command} NET -o OUT --positions LOOP" for command in ("onnx", "swift", "vectors")),
        *(f"{command} LOOP" for command in ("info", "eval", "check", "verify NET", "eval NET --positions")),
        "verify LOOP NET",
        "coreml NET -o OUT --cfg LOOP",
        "onnx NET OTHER -o LOOP/ --jobs 2",
    ],
)
def test_links_that_lead_in_a_circle_are_named(line, tmp_path):
    (tmp_path / "loop").symlink_to("back")
    (tmp_path / "back").symlink_to("loop")
    paths = {"NET": SE, "OTHER": PLAIN, "OUT": tmp_path / "out"}
    result = call(*(paths.get(word, word.replace("LOOP", str(tmp_path / "loop"))) for word in line.split()))
    assert result.exit_code == 1 and "unexpected" not in result.stderr
    assert str(tmp_path / "loop") in result.stderr and "symbolic links" in result.stderr
