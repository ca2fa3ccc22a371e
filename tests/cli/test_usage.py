"""The help, repeated options, and progress in a log."""

import os
import re
import time
from contextlib import nullcontext
from types import SimpleNamespace

import click
import pytest

from helpers import SE, call
from netconv.cli import progress_bar
from netconv.cli.main import cli
from netconv.support import frameworks


def sections(*command):
    found = re.findall(r"(?m)^(\w[\w ]*):\n((?:  .*\n)+)", call(*command, "--help").stdout)
    return {title: re.findall(r"(?m)^  (?:-\w, )?(\S+)", rows) for title, rows in found}


def test_help_lists_the_commands_by_job():
    shown = sections()
    assert list(shown) == ["Options", "Get", "Convert", "Check", "Play", "Study", "Examples"]
    assert "onnx" in shown["Convert"] and "verify" in shown["Check"]


@pytest.mark.parametrize("name", cli.commands)
def test_help_shows_each_option_once(name):
    shown = [flag for title, flags in sections(name).items() if title != "Examples" for flag in flags]
    options = [x for x in cli.commands[name].params if isinstance(x, click.Option) and not x.hidden]
    assert sorted(shown) == sorted(["--help", *(max(x.opts, key=len) for x in options)])


def test_only_a_long_list_of_options_is_grouped():
    assert "--target" in sections("coreml")["Model"]
    assert list(sections("check")) == ["Options", "Examples"]


@pytest.mark.parametrize("name", cli.commands)
def test_no_option_drops_a_repeat(name):
    parameters = cli.commands[name].params
    required = [word for x in parameters if x.required for word in (*x.opts[: x.opts[0][0] == "-"], "x")]
    for option in parameters:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            values = list(getattr(option.type, "choices", ["17", "18"]))
            if len(values) > 1:
                flag = max(option.opts, key=len)
                result = call(name, *required, option.opts[0], values[0], f"{flag}={values[1]}")
                assert result.exit_code == 2 and f"{flag} takes one value" in result.stderr


def test_the_same_value_twice_is_no_error(tmp_path):
    result = call("onnx", SE, "-o", tmp_path, "--output", tmp_path, "--opset=17", "--opset=017", "-q", "-q")
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_log_gets_lines_while_a_framework_is_silenced(capfd, monkeypatch):
    monkeypatch.setattr(progress_bar, "SECONDS_BETWEEN_LINES", 0.01)
    log = os.dup(2)
    with progress_bar.progress_bar() as show, frameworks.quiet():
        show("a\x1b.pb: converting", 0.25)
        for _ in range(3000):
            if b"converting" in os.pread(log, 2**16, 0):
                break
            time.sleep(0.01)
    os.close(log)
    assert re.search(r"(?m)^\[0:\d\d] a\\x1b.pb: converting \(25% done\)$", capfd.readouterr().err)


@pytest.mark.parametrize(
    ("seconds", "flags", "has_lines"), [(0.001, [], True), (0.001, ["--quiet"], False), (1000, [], False)]
)
def test_only_long_work_that_is_not_quiet_logs(seconds, flags, has_lines, capfd, monkeypatch, tmp_path):
    monkeypatch.setattr(progress_bar, "SECONDS_BETWEEN_LINES", seconds)
    assert call("onnx", SE, "-o", tmp_path, *flags).exit_code == 0
    assert bool(capfd.readouterr().err) == has_lines


def test_the_time_left_ignores_a_slow_first_step(monkeypatch):
    shown, clock = [], iter([0, 100, 110])
    monkeypatch.setattr(progress_bar, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(
        progress_bar, "_log_lines", lambda _: nullcontext(lambda label, _: shown.append(label))
    )
    with progress_bar.progress_bar() as show:
        for fraction in (0, 0.1, 0.2):
            show("training", fraction)
    assert shown == ["training", "training", "training, 1:20 left"]
