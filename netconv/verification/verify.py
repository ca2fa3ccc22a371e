"""`verify`: opens a model and its net, makes sure that they belong together, and has them checked."""

from collections.abc import Iterable
from dataclasses import replace

import chess

from netconv.encoding.encoding import settle_encoding
from netconv.errors import NetconvError, OptionError, about, warn
from netconv.formats.opening import SourceLike, open_source
from netconv.formats.source import NetSource, Source, WrappedSource
from netconv.model.budget import Budget
from netconv.model.net import Net
from netconv.verification.reference import Original
from netconv.verification.report import Report
from netconv.verification.verdict import check_budget, full_check


def verify(
    net: SourceLike,
    converted: SourceLike | Source,
    boards: Iterable[chess.Board] | None = None,
    max_kl: float | None = None,
    max_value_error: float | None = None,
    policy_head: str | None = None,
    value_head: str | None = None,
) -> Report:
    """The heads come from the model's metadata. They need naming only for another converter's model."""
    model = converted if isinstance(converted, Source) else open_source(converted, policy_head, value_head)
    made = model.runnable.metadata
    heads = (made.policy_head, made.value_head)
    if isinstance(net, Net) and all(heads) and heads != (net.policy_head, net.value_head):
        net = net.file.path  # to be read again, with the model's heads
    source = open_source(net, policy_head or made.policy_head or None, value_head or made.value_head or None)
    is_of_a_model = not isinstance(source, NetSource | WrappedSource)
    if isinstance(model, NetSource) and source.path and is_of_a_model:
        raise OptionError(
            f"the net comes first, and then the model: {model.name} is a net, and {source.path} a model"
        )
    own = source.runnable.metadata
    hashes = {made.source_sha256, own.source_sha256}
    if not isinstance(model, NetSource) and all(hashes) and len(hashes) > 1:
        warn(
            f"{model.name}: was made from another file, {made.source} (SHA-256 {made.source_sha256[:12]}...)"
        )

    with about(model.name):
        made.require_heads(policy_head, value_head)
        # A net that was made from a model has that model's heads under the default names.
        if not (isinstance(model, NetSource) and is_of_a_model):
            made.require_heads(own.policy_head, own.value_head)
        encoding = settle_encoding(own if own.input_format else made, None, source.name)
        if made.input_format not in ("", str(encoding.number)):
            raise NetconvError(
                f"is for the input format {made.input_format}, but the net has {encoding.number}"
            )
        if not made.takes_history:  # The model can be held only to what its net makes of the bare position.
            encoding = replace(encoding, has_history=False)
        original = Original(
            source.runnable, encoding, None if is_of_a_model else source.net, source.parameters
        )
        if (max_kl, max_value_error) != (None, None):
            budget = Budget.of(model.as_model.scheme, max_kl, max_value_error)
            report = check_budget(original, model.as_model, boards, budget)
        else:
            report = full_check(original, model.as_model, model.name, boards)
    return replace(report, simulated=True) if source.runnable.simulated else report
