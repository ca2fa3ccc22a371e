"""What `netconv info` says about a net or a model, under the keys of its JSON."""

from contextlib import suppress
from typing import Any

from netconv.formats.source import NetSource, Source, WrappedSource
from netconv.model import describe as parts
from netconv.model.contract import INPUT_FORMAT_NAMES, Metadata
from netconv.model.layers import AttentionPolicy
from netconv.model.net import Net, NetFile

Facts = dict[str, Any]


def describe(source: Source) -> Facts:
    model = source.runnable  # Loading the model finds any damage.
    facts: Facts = {"path": str(source.path), "kind": source.kind}
    if isinstance(source, NetSource):
        net = source.net
        facts |= _architecture(net) | _file(net.file, net.has_wdl, net.moves_left is not None)
        if net.file.provenance:
            facts["metadata"] = _metadata(_recorded(source))
    elif isinstance(source, WrappedSource):
        own = source.wrapped.interface
        outputs = tuple(filter(None, (own.policy, own.wdl, own.value, own.moves_left)))
        facts |= {"precision": model.scheme.precision, "interface": own.name, "input": own.planes}
        facts |= {"outputs": outputs} | _file(source.wrapped.file, bool(own.wdl), bool(own.moves_left))
    else:
        facts |= {
            "precision": model.scheme.precision,
            "interface": model.interface.name,
            "input": model.interface.planes,
            "inputs": model.inputs or (model.interface.planes,),
            "outputs": model.outputs,
            "compression": model.scheme.compression,
            "batches": model.batches,
            "metadata": _metadata(model.metadata),
        }
    found = model.metadata.find_origin()
    origin = {"name": found.origin, "url": found.origin_url, "license": found.origin_license or None}
    facts["origin"] = origin if found.origin else None
    if "license" in facts:
        facts["license"] = facts["license"] or origin["license"]
    number = int(model.metadata.input_format) if model.metadata.input_format.isdecimal() else None
    return facts | {"input_format": number, "input_format_name": INPUT_FORMAT_NAMES.get(number or 0)}


def describe_tuning(source: Source) -> str | None:
    made = _recorded(source)
    with suppress(ValueError):  # The figures are missing unless `tune` recorded them.
        return (
            f"from {made.tuned_from}, on {made.tuned_games} games; top-1 on held-out games went from "
            f"{float(made.tuned_top_1_before):.1%} to {float(made.tuned_top_1_after):.1%}"
        )
    is_trained = made.is_trained and source.kind in ("net", "keras")
    return "yes, or trained in Keras; no details are recorded" if is_trained else None


def _recorded(source: Source) -> Metadata:
    """Gives the metadata that netconv wrote into the file."""
    if isinstance(source, NetSource):
        return Metadata.from_entries(source.net.file.provenance)
    return source.runnable.metadata


def _metadata(metadata: Metadata) -> dict[str, str | None]:
    # Only old models have `top_move_agreement`, so it is not listed as unknown for the others.
    return {
        key: value or None for key, value in vars(metadata).items() if value or key != "top_move_agreement"
    }


def _architecture(net: Net) -> Facts:
    tower, body = net.tower, net.transformer
    attention, feed_forward = parts.encoder_parts(body.encoders[0]) if body else (None, None)
    encoders = parts.encoders_of(net)  # These include the policy's.
    return {
        "architecture": parts.describe_body(net),
        "body": parts.body_kind(net),
        "blocks": len(tower.blocks) if tower else 0,
        "filters": tower.input.outputs if tower else None,
        "encoders": len(body.encoders) if body else 0,
        "embedding_size": body.embedding.outputs if body else None,
        "attention_heads": attention.heads if attention else None,
        "ffn_size": feed_forward.hidden.outputs if feed_forward else None,
        "smolgen": bool(attention and attention.smolgen),
        "relative_positions": parts.relative_positions(encoders),
        "rms_norm": any(not encoder.attention.norm.beta for encoder in encoders),
        "qkv_biases": any(parts.encoder_parts(encoder)[0].query.bias for encoder in encoders),
        "one_number_heads": net.file.one_number_heads,
        "activation": net.activation.name.lower(),
        "policy": parts.policy_kind(net.policy),
        "policy_encoders": len(net.policy.encoders) if isinstance(net.policy, AttentionPolicy) else 0,
        "policy_heads": net.file.policy_heads,
        "value_heads": net.file.value_heads,
        "parameters": net.file.parameters,
    }


def _file(file: NetFile, has_wdl: bool, has_moves_left: bool) -> Facts:
    """An Lc0 file records these, whether it has weights or wraps a model."""
    return {
        "value": "wdl" if has_wdl else "scalar",
        "moves_left": has_moves_left,
        "training": file.training,
        "min_version": file.min_version,
        "license": file.license or None,
        "sha256": file.sha256,
    }
