"""What `netconv info` says about a net or a model. The keys are public: add, but never rename."""

from pathlib import Path
from typing import Any

from netconv.errors import about
from netconv.lc0.reader import read_net_or_wrapped
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import INPUT_FORMATS
from netconv.model.describe import body_kind, describe_body, encoder_parts, policy_kind
from netconv.model.layers import AttentionPolicy
from netconv.model.net import Net
from netconv.targets.detect import model_kind, refuse_part_of_a_model
from netconv.targets.load import load_runnable
from netconv.targets.onnx.load import load_wrapped
from netconv.targets.runnable import Runnable


def describe(path: Path, policy_head: str | None = None, value_head: str | None = None) -> dict[str, Any]:
    with about(path):
        refuse_part_of_a_model(path)
    if model_kind(path):
        return {"path": str(path), **_model(path)}
    net = read_net_or_wrapped(path, policy_head, value_head)
    file = net.file
    return {
        "path": str(path),
        **(_wrapped(net) if isinstance(net, WrappedNet) else _net(net)),
        "input_format": net.input_format,
        "input_format_name": INPUT_FORMATS[net.input_format],
        "training": file.training,
        "min_version": file.min_version,
        "license": file.license or None,
        "sha256": file.sha256,
    }


def _net(net: Net) -> dict[str, Any]:
    tower, body = net.tower, net.transformer
    attention, feed_forward = encoder_parts(body.encoders[0]) if body else (None, None)
    return {
        "kind": "net",
        "architecture": describe_body(net),
        "body": body_kind(net),
        "blocks": len(tower.blocks) if tower else 0,
        "filters": tower.input.outputs if tower else None,
        "encoders": len(body.encoders) if body else 0,
        "embedding_size": body.embedding.outputs if body else None,
        "attention_heads": attention.heads if attention else None,
        "ffn_size": feed_forward.hidden.outputs if feed_forward else None,
        "smolgen": bool(attention and attention.smolgen),
        "activation": net.activation.name.lower(),
        "policy": policy_kind(net.policy),
        "policy_encoders": len(net.policy.encoders) if isinstance(net.policy, AttentionPolicy) else 0,
        "policy_heads": list(net.file.policy_heads),
        "value": "wdl" if net.has_wdl else "scalar",
        "value_heads": list(net.file.value_heads),
        "moves_left": net.moves_left is not None,
        "parameters": net.file.parameters,
    }


def _wrapped(net: WrappedNet) -> dict[str, Any]:
    with about(net.file.path):
        load_wrapped(net)  # to find any damage
    own = net.interface
    return {
        "kind": "wrapped",
        "precision": net.precision,
        "interface": net.interface_name,
        "input": own.planes,
        "outputs": list(filter(None, (own.policy, own.wdl, own.value, own.moves_left))),
        "value": "wdl" if own.wdl else "scalar",
        "moves_left": bool(own.moves_left),
    }


def _interface_name(model: Runnable) -> str:
    # A package has the engine's names only as converters respell them for Core ML.
    return "lc0" if model.kind == "coreml" and model.interface.softmaxed else model.interface.name


def _model(path: Path) -> dict[str, Any]:
    model = load_runnable(path)
    metadata = {key: value or None for key, value in vars(model.metadata).items()}
    input_format = int(model.metadata.input_format) if model.metadata.input_format.isdecimal() else None
    return {
        "kind": model.kind,
        "precision": model.precision,
        "compression": model.compression,
        "batches": list(model.batches),
        "interface": _interface_name(model),
        "input": model.interface.planes,
        "outputs": list(model.outputs),
        "input_format": input_format,
        "input_format_name": INPUT_FORMATS.get(input_format or 0),
        "metadata": metadata,
    }
