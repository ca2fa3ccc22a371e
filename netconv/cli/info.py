"""`netconv info`"""

from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, terminal

Rows = dict[str, str | None]  # A row without a text is not shown.

_VALUES = {
    "wdl": "win/draw/loss",
    "scalar": "one number",
    "wdl_logits": "win/draw/loss logits",
    "wdl_probabilities": "win/draw/loss probabilities",
    "tanh": "one number",
}


@common.command("info", "netconv info maia-1100.pb.gz\nnetconv info maia-1100.pb.gz.mlpackage --json")
@click.argument("paths", metavar="NET|MODEL...", nargs=-1, required=True, type=common.NET)
@common.head_options
@common.json_option("Print one line of JSON for each input.")
def info(paths: tuple[Place, ...], as_json: bool, **heads: str | None) -> None:
    """Describe nets or converted models. A folder stands for the nets in it."""
    from netconv.formats.folders import with_nets_of_folders
    from netconv.formats.opening import open_source
    from netconv.inspection.facts import describe, describe_tuning

    def show(path: Place) -> bool:
        with common.showing_progress():
            facts = describe(source := open_source(path, **heads))
        if as_json:
            terminal.say_json(facts)
        else:
            rows = _rows(facts, source.title, describe_tuning(source))
            terminal.say(facts["path"])
            terminal.say_table([(label, text) for label, text in rows.items() if text], indent="  ")
        return True

    common.for_each(with_nets_of_folders(paths), show)


def _rows(facts: dict[str, Any], title: str, tuning: str | None) -> Rows:
    rows = _metadata_rows(facts["metadata"]) if "metadata" in facts else {}
    if "architecture" in facts:
        rows = _net_rows(facts) | {key: text for key, text in rows.items() if key not in ("Value", "Heads")}
    else:
        rows = _model_rows(facts, title) | rows
    rows["Tuned"] = tuning
    rows.setdefault("Value", _VALUES.get(facts.get("value", "")))
    rows["Input format"] = facts["input_format"] and f"{facts['input_format']} ({facts['input_format_name']})"
    if origin := facts["origin"]:
        rows["Origin"] = f"{origin['name']}, from {origin['url']}"
        rows["License"] = origin["license"] or "not known; ask the net's authors"
    return (
        rows | {key: text for key, text in _file_rows(facts).items() if text} if "sha256" in facts else rows
    )


def _net_rows(net: dict[str, Any]) -> Rows:
    def named(heads: list[str]) -> str:
        return f"; heads: {', '.join(heads)}" if len(heads) > 1 else ""

    # The heads that give one number are marked only if other heads do not.
    marked = net["one_number_heads"] if len(net["one_number_heads"]) < len(net["value_heads"]) else ()
    values = [f"{x} (one number)" if x in marked else x for x in net["value_heads"]]
    encoders = f" with {net['policy_encoders']} encoder(s)" if net["policy_encoders"] else ""
    return {
        "Architecture": net["architecture"],
        "Activation": {"relu": "ReLU", "mish": "Mish", "gelu": "GELU"}[net["activation"]],
        "Relative positions": ", ".join(net["relative_positions"]),
        "Policy": net["policy"] + encoders + named(net["policy_heads"]),
        "Value": _VALUES[net["value"]] + named(values),
        "Moves left": "yes" if net["moves_left"] else "no",
        "Parameters": f"{net['parameters']:,}",
    }


def _model_rows(model: dict[str, Any], title: str) -> Rows:
    return {
        "Kind": title,
        "Precision": ", ".join(filter(None, (model["precision"], model.get("compression")))),
        "Batch": ", ".join(map(str, model.get("batches", ()))) or "any",
        "Interface": model["interface"],
        "Input": ", ".join(model.get("inputs") or [model["input"]]),
        "Outputs": ", ".join(model["outputs"]),
    }


def _metadata_rows(made: dict[str, str | None]) -> Rows:
    same = made["same_top_move"] or f"or a near tie {made.get('top_move_agreement')}"
    cost = f"mean KL {made['mean_kl']}, mean value error {made['mean_value_error']}, same top move {same}"
    return {
        "Value": _VALUES.get(made["value"] or ""),
        "Heads": made["policy_head"] and f"{made['policy_head']}, {made['value_head']}",
        "Cost": made["mean_kl"] and cost,
        "Convolutions": made["winograd"] and "by Winograd's method",
        "Source": made["source"] or "not recorded",
        "Source SHA-256": made["source_sha256"],
        "Written by": made["version"] and f"netconv {made['version']}",
    }


def _file_rows(file: dict[str, Any]) -> Rows:
    training = [f"{k.removeprefix('training_').replace('_', ' ')} {x}" for k, x in file["training"].items()]
    return {
        "Training": ", ".join(training) or "not recorded",
        "Needs Lc0": file["min_version"],
        "License": " ".join((file["license"] or "").replace("\r\n", "\n").split("\n")).strip(),
        "SHA-256": file["sha256"],
    }
