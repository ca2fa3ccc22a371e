"""Finds the policy and value heads of a file, which may have several of each."""

from netconv.errors import NetconvError
from netconv.lc0.fields import Fields

# The first of each is the default.
HEAD_NAMES = {"policy": ("vanilla", "optimistic", "soft", "opponent"), "value": ("winner", "q", "st")}
_UNNAMED_HEAD_FIELDS = {"policy": ("policy", "ip2_pol_w"), "value": ("ip1_val_w", "ip2_val_w")}


def find_heads(weights: Fields, kind: str, wanted: str | None) -> tuple[dict[str, Fields], str]:
    """Returns the heads that have tensors, and the name of the chosen one."""
    names, group = HEAD_NAMES[kind], weights.child(f"{kind}_heads")
    heads = {name: group.child(name) for name in names if group.has(name)}
    if not heads or any(weights.has(field) for field in _UNNAMED_HEAD_FIELDS[kind]):
        heads = {names[0]: weights, **heads}  # An unnamed head goes by the default name.
    chosen = names[0] if wanted is None else wanted
    if chosen not in heads:
        raise NetconvError(f"has no {kind} head {chosen!r}; its {kind} heads are: {', '.join(heads)}")
    return heads, chosen


def has_wdl(name: str, head: Fields, declared: bool) -> bool:
    """The net's enum speaks for the default head. The others may differ, and their own size decides."""
    if name != HEAD_NAMES["value"][0] and head.size("ip2_val_b") in (1, 3):
        return head.size("ip2_val_b") == 3
    return declared
