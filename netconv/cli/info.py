"""`netconv info`"""

from pathlib import Path
from typing import Any

import click

from netconv.cli import terminal
from netconv.cli.common import (
    PATH,
    command,
    head_options,
    json_option,
    showing_progress,
    speed_up_coremltools,
)
from netconv.targets.options import TITLES

Facts = dict[str, Any]

_VALUES = {
    "wdl": "win/draw/loss",
    "scalar": "one number",
    "wdl_logits": "win/draw/loss logits",
    "wdl_probabilities": "win/draw/loss probabilities",
    "tanh": "one number",
}


@command("info", "netconv info maia-1100.pb.gz\nnetconv info maia-1100.pb.gz.mlpackage --json")
@click.argument("path", metavar="NET|MODEL", type=PATH)
@head_options
@json_option("Print the facts as JSON.")
def info(path: Path, policy_head: str | None, value_head: str | None, as_json: bool) -> None:
    """Describe a net or a converted model."""
    from netconv.facts import describe

    speed_up_coremltools()
    with showing_progress():
        facts = describe(path, policy_head, value_head)
    if as_json:
        terminal.say_json(facts)
        return
    rows = _net_rows(facts) if facts["kind"] == "net" else _model_rows(facts)
    if facts["input_format"]:
        rows["Input format"] = f"{facts['input_format']} ({facts['input_format_name']})"
    if "sha256" in facts:
        rows |= _file_rows(facts)
    terminal.say(facts["path"])
    terminal.say_table([(label, text) for label, text in rows.items() if text], indent="  ")


def _net_rows(facts: Facts) -> dict[str, str]:
    def named(heads: list[str]) -> str:
        return f"; heads: {', '.join(heads)}" if len(heads) > 1 else ""

    encoders = f" with {facts['policy_encoders']} encoder(s)" if facts["policy_encoders"] else ""
    return {
        "Architecture": facts["architecture"],
        "Activation": {"relu": "ReLU", "mish": "Mish"}[facts["activation"]],
        "Policy": facts["policy"] + encoders + named(facts["policy_heads"]),
        "Value": _VALUES[facts["value"]] + named(facts["value_heads"]),
        "Moves left": "yes" if facts["moves_left"] else "no",
        "Parameters": f"{facts['parameters']:,}",
    }


def _model_rows(facts: Facts) -> dict[str, str]:
    rows = {
        "Kind": TITLES[facts["kind"]],
        "Precision": ", ".join(filter(None, (facts["precision"], facts.get("compression")))),
        "Batch": ", ".join(map(str, facts.get("batches", []))) or "any",
        "Interface": facts["interface"],
        "Input": facts["input"],
        "Outputs": ", ".join(facts["outputs"]),
    }
    if facts["kind"] == "wrapped":
        return rows | {"Value": _VALUES[facts["value"]]}
    made = facts["metadata"]
    return rows | {
        "Value": _VALUES.get(made["value"], ""),
        "Heads": made["policy_head"] and f"{made['policy_head']}, {made['value_head']}",
        "Source": made["source"] or "not recorded",
        "Source SHA-256": made["source_sha256"],
        "Written by": made["version"] and f"netconv {made['version']}",
    }


def _file_rows(facts: Facts) -> dict[str, str]:
    training = [
        f"{key.removeprefix('training_').replace('_', ' ')} {value}"
        for key, value in facts["training"].items()
    ]
    return {
        "Training": ", ".join(training) or "not recorded",
        "Needs Lc0": facts["min_version"],
        "License": " ".join((facts["license"] or "").replace("\r\n", "\n").split("\n")).strip(),
        "SHA-256": facts["sha256"],
    }
