"""`netconv info`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.cli import terminal
from netconv.cli.common import (
    PATH,
    command,
    for_each,
    head_options,
    json_option,
    showing_progress,
    speed_up_coremltools,
)

if TYPE_CHECKING:
    from netconv.inspection.facts import Architecture, Facts, File, Model, Tensors

_VALUES = {
    "wdl": "win/draw/loss",
    "scalar": "one number",
    "wdl_logits": "win/draw/loss logits",
    "wdl_probabilities": "win/draw/loss probabilities",
    "tanh": "one number",
}


@command("info", "netconv info maia-1100.pb.gz\nnetconv info maia-1100.pb.gz.mlpackage --json")
@click.argument("paths", metavar="NET|MODEL...", nargs=-1, required=True, type=PATH)
@head_options
@json_option("Print one line of JSON for each input.")
def info(paths: tuple[Path, ...], policy_head: str | None, value_head: str | None, as_json: bool) -> None:
    """Describe nets or converted models. A folder stands for the nets in it."""
    from netconv.formats.folders import with_nets_of_folders
    from netconv.formats.opening import open_source
    from netconv.inspection.facts import describe

    def show(path: Path) -> bool:
        with showing_progress():
            facts = describe(open_source(path, policy_head, value_head))
        if as_json:
            terminal.say_json(facts.to_json())
        else:
            terminal.say(facts.path)
            terminal.say_table([(label, text) for label, text in _rows(facts).items() if text], indent="  ")
        return True

    speed_up_coremltools()
    for_each(with_nets_of_folders(paths), show)


def _rows(facts: "Facts") -> dict[str, str | None]:
    rows: dict[str, str | None] = {}
    if facts.architecture and facts.file:
        rows |= _net_rows(facts.architecture, facts.file)
    if facts.tensors:
        rows |= {"Kind": facts.title} | _tensor_rows(facts.tensors, facts.model)
    if facts.model:
        rows |= _metadata_rows(facts.model.metadata)
    if facts.provenance:
        rows |= {
            key: text
            for key, text in _metadata_rows(facts.provenance.metadata).items()
            if key not in (*rows, "Heads")
        }
    rows["Tuned"] = facts.tuning
    if facts.file:
        rows.setdefault("Value", _VALUES[facts.file.value])
    if facts.input_format:
        rows["Input format"] = f"{facts.input_format} ({facts.input_format_name})"
    return rows | (_file_rows(facts.file) if facts.file else {})


def _net_rows(net: "Architecture", file: "File") -> dict[str, str]:
    def named(heads: tuple[str, ...]) -> str:
        return f"; heads: {', '.join(heads)}" if len(heads) > 1 else ""

    marks_numbers = len(net.one_number_heads) < len(net.value_heads)
    values = tuple(
        f"{x} (one number)" if marks_numbers and x in net.one_number_heads else x for x in net.value_heads
    )
    encoders = f" with {net.policy_encoders} encoder(s)" if net.policy_encoders else ""
    return {
        "Architecture": net.architecture,
        "Activation": {"relu": "ReLU", "mish": "Mish", "gelu": "GELU"}[net.activation],
        "Relative positions": ", ".join(net.relative_positions),
        "Policy": net.policy + encoders + named(net.policy_heads),
        "Value": _VALUES[file.value] + named(values),
        "Moves left": "yes" if file.moves_left else "no",
        "Parameters": f"{net.parameters:,}",
    }


def _tensor_rows(tensors: "Tensors", model: "Model | None") -> dict[str, str]:
    return {
        "Precision": tensors.precision + (f", {model.compression}" if model and model.compression else ""),
        "Batch": ", ".join(map(str, model.batches if model else ())) or "any",
        "Interface": tensors.interface,
        "Input": tensors.input,
        "Outputs": ", ".join(tensors.outputs),
    }


def _metadata_rows(made: dict[str, str | None]) -> dict[str, str | None]:
    return {
        "Value": _VALUES.get(made["value"] or ""),
        "Heads": made["policy_head"] and f"{made['policy_head']}, {made['value_head']}",
        "Convolutions": made["winograd"] and "by Winograd's method",
        "Cost": made["mean_kl"]
        and f"mean KL {made['mean_kl']}, mean value error {made['mean_value_error']}, "
        + (
            f"same top move {made['same_top_move']}"
            if made["same_top_move"]
            else f"same top move or a near tie {made.get('top_move_agreement')}"
        ),
        "Source": made["source"] or "not recorded",
        "Source SHA-256": made["source_sha256"],
        "Written by": made["version"] and f"netconv {made['version']}",
    }


def _file_rows(file: "File") -> dict[str, str | None]:
    training = [f"{key.removeprefix('training_').replace('_', ' ')} {x}" for key, x in file.training.items()]
    return {
        "Training": ", ".join(training) or "not recorded",
        "Needs Lc0": file.min_version,
        "License": " ".join((file.license or "").replace("\r\n", "\n").split("\n")).strip(),
        "SHA-256": file.sha256,
    }
