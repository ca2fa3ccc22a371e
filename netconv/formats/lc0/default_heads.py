"""Makes the chosen heads the ones that the engine plays when it is not told which."""

from netconv.lc0 import enums
from netconv.lc0.heads import HEAD_NAMES
from netconv.lc0.schema import Message
from netconv.model.net import Net


def changed_heads(net: Net) -> dict[str, str]:
    """For "policy" and "value", the chosen head if it is not the default one."""
    chosen = {"policy": net.policy_head, "value": net.value_head}
    return {kind: name for kind, name in chosen.items() if name != HEAD_NAMES[kind][0]}


def make_default(message: Message, net: Net) -> None:
    """Copies each chosen head over the default one. It also stays under its own name."""
    for kind, name in changed_heads(net).items():
        group = getattr(message.weights, f"{kind}_heads")
        getattr(group, HEAD_NAMES[kind][0]).CopyFrom(getattr(group, name))
    message.format.network_format.value = enums.WDL if net.has_wdl else enums.ONE_NUMBER


def note_on_heads(net: Net) -> list[str]:
    changed = changed_heads(net)
    chosen, defaults = " and ".join(changed.values()), " and ".join(HEAD_NAMES[x][0] for x in changed)
    if len(changed) == 2:
        return [f"its heads, {chosen}, are now {defaults}, which Lc0 plays by default"]
    return [f"its {kind} head, {chosen}, is now {defaults}, which Lc0 plays by default" for kind in changed]
