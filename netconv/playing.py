"""Runs nets and models on positions: alone, or one against the other."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import chess

from netconv.errors import NetconvError, OptionError, about, warn
from netconv.lc0.reader import net_kind, read_net
from netconv.model.net import Net
from netconv.sources import Source, settle_input_format, source_name, source_path
from netconv.targets.detect import model_kind
from netconv.targets.load import load_runnable
from netconv.targets.runnable import Runnable, runnable_net
from netconv.targets.tensorflow.model import from_keras
from netconv.verification.evaluation import Evaluation, evaluations
from netconv.verification.positions import parse_position, read_positions, require_legal
from netconv.verification.proof import judge, prove
from netconv.verification.reference import Original
from netconv.verification.report import Report
from netconv.verification.thresholds import Budget


def is_one_position(positions: object) -> bool:
    return isinstance(positions, chess.Board | str)


def as_boards(positions: Any) -> Iterator[chess.Board]:
    if isinstance(positions, os.PathLike):
        yield from read_positions(Path(positions))
        return
    for position in [positions] if is_one_position(positions) else positions:
        board = parse_position(position) if isinstance(position, str) else position
        if not isinstance(board, chess.Board):
            raise OptionError(f"a position must be a chess.Board or a FEN, not {type(board).__name__}")
        require_legal(board)
        yield board


def evaluate(
    source: Source,
    boards: Iterable[chess.Board],
    input_format: int | None = None,
    policy_head: str | None = None,
    value_head: str | None = None,
) -> Iterator[tuple[chess.Board, Evaluation]]:
    model = _open(source, policy_head, value_head)
    with about(source_name(source)):
        _require_heads(model, policy_head, value_head)
        input_format = settle_input_format(model.metadata, input_format, source_name(source))
    return evaluations(model, boards, input_format, source_name(source))


def verify(
    source: Source,
    converted: Source,
    boards: Iterable[chess.Board] | None = None,
    budget: Budget | None = None,
    policy_head: str | None = None,
    value_head: str | None = None,
) -> Report:
    """The heads come from the model's metadata. They need naming only for another converter's model."""
    model, name = _open(converted, policy_head, value_head), source_name(converted)
    if model.kind == "net" and (path := source_path(source)) and model_kind(path):
        raise OptionError(f"the net comes first, and then the model: {name} is a net, and {path} a model")
    made = model.metadata
    heads = (made.policy_head, made.value_head)
    if isinstance(source, Net) and all(heads) and heads != (source.policy_head, source.value_head):
        source = source.file.path  # to be read again, with the model's heads
    wanted = (policy_head or made.policy_head or None, value_head or made.value_head or None)
    if not isinstance(source, Net) and (path := source_path(source)) and net_kind(path) == "net":
        source = read_net(path, *wanted)
    reference = _open(source, *wanted)
    own = reference.metadata
    hashes = {made.source_sha256, own.source_sha256}
    if model.kind != "net" and all(hashes) and len(hashes) > 1:
        warn(f"{name}: was made from another file, {made.source} (SHA-256 {made.source_sha256[:12]}...)")

    with about(name):
        _require_heads(model, policy_head, value_head)
        _require_heads(model, own.policy_head, own.value_head)
        input_format = settle_input_format(own if own.input_format else made, None, source_name(source))
        if made.input_format not in ("", str(input_format)):
            raise NetconvError(f"is for the input format {made.input_format}, but the net has {input_format}")
        net = source if isinstance(source, Net) else None
        original = Original(reference, input_format, net, net.file.parameters if net else 0)
        report = judge(original, model, boards, budget) if budget else prove(original, model, boards, name)
    return replace(report, simulated=True) if reference.simulated else report


def _open(source: Source, policy_head: str | None, value_head: str | None) -> Runnable:
    if isinstance(source, Net):
        return runnable_net(source)
    path = source_path(source)
    return load_runnable(path, policy_head, value_head) if path else from_keras(source).runnable()


def _require_heads(model: Runnable, policy_head: str | None, value_head: str | None) -> None:
    recorded = model.metadata
    for kind, wanted, own in (
        ("policy", policy_head, recorded.policy_head),
        ("value", value_head, recorded.value_head),
    ):
        if wanted and own and wanted != own:
            raise NetconvError(f"was made with the {kind} head {own}, not {wanted}")
