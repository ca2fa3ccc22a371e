"""What users' programs and Makefiles rely on. Each removal needs an upgrade step in CHANGELOG.md."""

import inspect
import os
import pty
import subprocess
import sys
import tomllib
from typing import get_args

import pytest

import netconv
from helpers import HAS_CORE_AI, NETCONV, ROOT, SE, assert_refused, call, call_json, run
from netconv.cli.main import cli

SWITCHES = "verify rescale"
BUDGET = "positions max_kl max_value_error"
FUNCTIONS = {
    "load": "path policy_head value_head",
    "to_coreml": f"net output precision batch compress target via input_format {SWITCHES} {BUDGET} force "
    "fixed_batches",
    "to_swift": f"nets output precision batch compress target via input_format {SWITCHES} {BUDGET} force "
    "fixed_batches",
    "to_coreai": f"net output precision batch compress input_format {SWITCHES} {BUDGET} force",
    "to_onnx": "net output precision batch opset interface via winograd input_format "
    f"{SWITCHES} compress {BUDGET} force",
    "to_web": "nets output precision batch opset interface via winograd input_format "
    f"{SWITCHES} compress {BUDGET} force",
    "wrap": f"net output precision winograd input_format {SWITCHES} {BUDGET} force",
    "to_lc0": "net output verify force",
    "to_savedmodel": f"net output precision {SWITCHES} force",
    "to_keras": "net precision rescale",
    "evaluate": "model positions input_format rating opponent_rating",
    "verify": "net model positions max_kl max_value_error",
    "score": "models positions player from_ply min_clock rating by csv plot input_format force",
    "compare": "net models format positions batch plot force",
    "tune": "net positions output player rating epochs rate seed force",
    "read_positions": "path player",
    "encode": "board input_format history_fill rating opponent_rating",
    "move_to_index": "board move input_format",
    "index_to_move": "board index input_format",
}
CLASSES = {
    "ComparedModel",
    "Conversion",
    "Evaluation",
    "Model",
    "Net",
    "NetconvError",
    "NetconvWarning",
    "Prediction",
    "Report",
    "Score",
    "SwiftPackage",
    "Tuning",
    "WebPackage",
}

HEADS = "--policy-head --value-head"
CONVERTER = f"-o --output --precision {HEADS} --no-verify --no-rescale --force -j --jobs -q --quiet"
TRAINER = "--cfg -e --ignore-errors --start"
MEASURED = "--positions --max-kl --max-value-error"
FLAGS = {
    "coreml": f"{CONVERTER} --batch --compress --target --fixed-batches --via --input-format "
    f"{TRAINER} {MEASURED}",
    "onnx": f"{CONVERTER} --winograd --batch --opset --interface --via --input-format --compress {MEASURED}",
    "coreai": f"{CONVERTER} --batch --compress --input-format {MEASURED}",
    "savedmodel": CONVERTER,
    "keras": CONVERTER,
    "wrap": f"{CONVERTER} --winograd --input-format {MEASURED}",
    "lc0": f"-o --output {HEADS} --no-verify --force -j --jobs -q --quiet",
    "swift": f"{CONVERTER} --batch --compress --target --fixed-batches --via --input-format {MEASURED}",
    "web": f"{CONVERTER} --winograd --batch --opset --interface --via --input-format --compress {MEASURED}",
    "vectors": f"-o --output --force --positions {HEADS} --input-format",
    "score": f"--positions --player --from-ply --min-clock --rating --by --csv --plot --force {HEADS} "
    "--input-format",
    "nets": "",
    "uci": f"--rating --temperature --launcher --force {HEADS} --input-format",
    "info": HEADS,
    "eval": f"--fen --moves --positions --rating --opponent-rating {HEADS} --input-format",
    "verify": f"{MEASURED} {HEADS} -q --quiet",
    "compare": f"--format --positions --batch --plot --force {HEADS}",
    "tune": "--positions --player --rating -o --output --epochs --rate --seed --force -q --quiet",
    "check": "-q --quiet",
}


def test_public_names():
    assert set(netconv.__all__) == {*FUNCTIONS, *CLASSES}
    for name, parameters in FUNCTIONS.items():
        named = dict(inspect.signature(getattr(netconv, name)).parameters)
        keywords = get_args(named.pop("options").annotation)[0].__annotations__ if "options" in named else {}
        assert list(named) == parameters.split()[: len(named)]
        assert {*named, *keywords} == set(parameters.split())
    assert all(inspect.isclass(getattr(netconv, name)) for name in CLASSES)


@pytest.mark.parametrize("keyword", ["batch", "precison"])
def test_an_unknown_keyword_is_refused(keyword, tmp_path):
    with pytest.raises(TypeError, match=keyword):
        netconv.wrap(SE, tmp_path, **{keyword: 1})


@pytest.mark.parametrize("command", FLAGS)
def test_flags_and_help(command):
    flags = {flag for parameter in cli.commands[command].params for flag in parameter.opts if flag[0] == "-"}
    assert flags == {
        *FLAGS[command].split(),
        *([] if command in ("vectors", "uci") else ["--json"]),
        "--debug",
    }
    assert f"Examples:\n  netconv {command} " in call(command, "--help").stdout


def test_json_keys(tmp_path):
    package, wrapped = tmp_path / "net.mlpackage", netconv.wrap(SE, tmp_path).path
    tensors = "path kind precision interface input outputs input_format input_format_name origin"
    file = "training min_version license sha256"
    for arguments, keys in (
        (
            ["coreml", SE, "-o", package],
            "source output ok error bytes seconds verification quantization rescaled notes warnings",
        ),
        (
            ["info", SE],
            "path kind architecture body blocks filters encoders embedding_size attention_heads "
            "ffn_size smolgen relative_positions rms_norm qkv_biases one_number_heads "
            "activation policy policy_encoders policy_heads value value_heads moves_left "
            f"parameters input_format input_format_name origin {file}",
        ),
        (["info", package], f"{tensors} inputs compression batches metadata"),
        (["info", wrapped], f"{tensors} value moves_left {file}"),
        (["eval", SE], "fen moves wdl moves_left"),
        (
            ["verify", SE, package],
            "passed verdict reasons positions budget kl logit_error value_error "
            "moves_left_error worst_fen precision compression runtime simulated probes weights_compared "
            "same_top_move other_top_moves",
        ),
        (
            ["check", package],
            "path passed verdict precision compression findings operations positions headroom "
            "softplus_policy_error device",
        ),
    ):
        assert set(call_json(*arguments)) == set(keys.split())


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        (["--help"], ""),
        (["coreml", "--help"], ""),
        (["--version"], ""),
        (["info", SE], "numpy"),
        (["eval", SE], "numpy chess"),
        (["onnx", SE, "-o", ".", "--no-verify"], "numpy chess"),
        (["coreml", SE, "-o", "."], "numpy chess coremltools"),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, allowed, tmp_path):
    script = """if True:
        import atexit, sys
        atexit.register(lambda: print(*sys.modules))
        from netconv.cli.main import main; main()
    """
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    heavy = {"numpy", "chess", "coremltools", "tensorflow", "keras", "onnx", "onnxruntime", "tf2onnx"}
    assert heavy & set(result.stdout.splitlines()[-1].split()) == set(allowed.split())


def test_a_traceback_needs_debug():
    assert "Traceback" not in run("info", "missing").stderr
    assert "Traceback" in run("info", "missing", "--debug").stderr
    assert "Traceback" in run("--debug", "onnx", "missing").stderr


def test_shell_completion():
    request = {
        "_NETCONV_COMPLETE": "bash_complete",
        "COMP_WORDS": "netconv coreml --compress i",
        "COMP_CWORD": "3",
    }
    assert run(env=os.environ | request).stdout == "plain,int8\n"


def test_progress_shows_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    subprocess.run([NETCONV, "coreml", SE, "-o", tmp_path], stderr=terminal, check=True)
    os.set_blocking(screen, False)
    shown = os.read(screen, 2**16).decode()
    os.close(screen)
    os.close(terminal)
    assert f"{SE.name}: converting" in shown and "Running MIL" not in shown


def test_a_type_checker_sees_the_public_functions(tmp_path):
    (tmp_path / "user.py").write_text(
        """if True:
        import netconv
        netconv.verify(netconv.load("a"), netconv.to_coreml("a", batch=[1, 2]), ["startpos"]).kl.mean
        netconv.evaluate("a", "startpos").moves
        netconv.to_onnx(42, precision="fp61")
        netconv.convert_all
        """
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in errors if "error:" in line] == ["5", "5", "6"], errors


@pytest.mark.skipif(HAS_CORE_AI, reason="it is installed")
def test_without_core_ai_its_command_names_the_pinned_version(tmp_path):
    [pin] = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["coreai"]
    assert_refused(call("coreai", SE, "-o", tmp_path), f"pip install {pin}")
