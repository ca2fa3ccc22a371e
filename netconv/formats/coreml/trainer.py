"""Accepts the YAML of the trainer's `net_to_coreml.py`. netconv needs none of it, but uses its folder."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from netconv.errors import NetconvError, about, warn
from netconv.model.describe import encoder_parts, policy_kind
from netconv.model.layers import Activation, AttentionPolicy, Readout
from netconv.model.net import Net

_INPUT_TYPES = {
    1: "classic",
    2: "frc_castling",
    3: "canonical",
    4: "canonical_100",
    5: "canonical_v2",
    132: "canonical_armageddon",
    133: "canonical_v2_armageddon",
}


def read_config(path: Path, needs_folder: bool) -> tuple[str | None, Mapping[str, object]]:
    """Returns the folder that the trainer writes to, and the `model` section."""
    with about(path):
        try:
            # Every value stays text, as it was typed: a run called 007 or 1.10 keeps its name.
            config = yaml.load(path.read_bytes(), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
            if "\u00a0".encode() in path.read_bytes():  # as text from a web page has
                problem = f"{problem}; the file has no-break spaces, which YAML does not take for spaces"
            raise NetconvError(
                f"not valid YAML{f' at line {mark.line + 1}' if mark else ''}: {problem}"
            ) from error

        def lookup(*keys: str) -> Any:
            value = config
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            return value

        model = lookup("model") if isinstance(lookup("model"), dict) else {}
        if not needs_folder:
            return None, model
        for keys in (("training", "path"), ("name",)):
            if not lookup(*keys) or not isinstance(lookup(*keys), str):
                raise NetconvError(f"has no {'.'.join(keys)}, so the output has no folder; add it, or use -o")
        return _local_folder(lookup("training", "path"), lookup("name")), model


def _local_folder(path: str, name: str) -> str:
    """A config often comes from another machine, whose path would make an odd folder here."""
    folder = os.path.expanduser(Path(path, name))  # noqa: PTH111, since pathlib raises for an unknown user
    foreign = r"^\w\w+:/|^~|\$|\0" + ("" if os.name == "nt" else r"|^\w:|\\")
    if re.search(foreign, folder):
        raise NetconvError(f"{path}/{name} is no folder on this machine; name the output with -o")
    try:
        os.fsencode(folder)
    except UnicodeEncodeError:
        raise NetconvError(
            f"{folder} cannot be a folder's name in this locale; use a UTF-8 locale, or -o"
        ) from None
    return f"{folder}/"


def warn_of_disagreements(model: Mapping[str, object], net: Net) -> None:
    if net.input_format not in _INPUT_TYPES:  # that trainer cannot have made it
        return
    for key, actual in _settings_of(net).items():
        stated = model.get(key)
        if isinstance(stated, str) and _normalized(stated) != _normalized(str(actual)):
            warn(f"{net.file.path}: the config has model.{key}: {stated}, but the net has {actual}")


def _normalized(text: str) -> str | float:
    text = {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(text.lower(), text.lower())
    try:
        return float(text)
    except ValueError:
        return text


def _settings_of(net: Net) -> dict[str, object]:
    """Finds the trainer's settings that would have made this net."""
    tower, body, policy = net.tower, net.transformer, net.policy
    settings: dict[str, object] = {
        "residual_blocks": len(tower.blocks) if tower else 0,
        "encoder_layers": len(body.encoders) if body else 0,
        "policy": "classical" if isinstance(policy, Readout) else policy_kind(policy),
        "value": "wdl" if net.has_wdl else "classical",
        "moves_left": "v1" if net.moves_left else "none",
        "input_type": _INPUT_TYPES[net.input_format],
        "default_activation": net.activation.name.lower(),
    }
    if tower:
        settings["filters"] = tower.input.outputs
        if se := next((block.se for block in tower.blocks if block.se), None):
            settings["se_ratio"] = tower.input.outputs // se.squeeze.outputs
    if body and isinstance(net.value, Readout):
        attention, feed_forward = encoder_parts(body.encoders[0])
        settings |= {
            "embedding_size": body.embedding.outputs,
            "encoder_heads": attention.heads,
            "encoder_d_model": attention.query.outputs,
            "encoder_dff": feed_forward.hidden.outputs,
            "square_relu_ffn": feed_forward.activation is Activation.RELU_SQUARED,
            "input_gate": body.gates is not None,
            "use_smolgen": attention.smolgen is not None,
            "value_embedding_size": net.value.embedding.outputs,
        }
        if (smolgen := attention.smolgen) and smolgen.compress:
            settings |= {
                "smolgen_hidden_channels": smolgen.compress.outputs,
                "smolgen_hidden_sz": smolgen.dense1.outputs,
                "smolgen_gen_sz": smolgen.shared.weight.shape[1],
            }
    if isinstance(policy, Readout):
        settings["policy_channels"] = policy.embedding.outputs
    if isinstance(policy, AttentionPolicy):
        settings |= {
            "pol_embedding_size": policy.embedding.outputs,
            "pol_encoder_layers": len(policy.encoders),
            "policy_d_model": policy.query.outputs,
        }
        if policy.encoders:
            attention, feed_forward = encoder_parts(policy.encoders[0])
            settings |= {
                "pol_encoder_heads": attention.heads,
                "pol_encoder_d_model": attention.query.outputs,
                "pol_encoder_dff": feed_forward.hidden.outputs,
            }
    return settings
