"""Finds which tensor of an ONNX model is which: by name, or else by shape."""

from collections.abc import Mapping

from netconv.errors import NetconvError
from netconv.model.contract import CONTRACT, LC0, POLICY_SIZE, Interface


def find_interface(inputs: list[str], widths: Mapping[str, int | None]) -> Interface:
    """`widths` has each output's count of numbers for one position, where the model declares it."""
    if CONTRACT.matches(inputs, widths):
        return CONTRACT
    # `lc0 leela2onnx` can rename any one tensor, so a further single number may be its moves left.
    others = [name for name in widths if widths[name] == 1 and name != LC0.value]
    if LC0.matches(inputs, widths) and (LC0.moves_left in widths or len(others) != 1):
        return LC0

    policies, wdls, singles = ([x for x in widths if widths[x] == width] for width in (POLICY_SIZE, 3, 1))
    values = [name for name in singles if name in (LC0.value, CONTRACT.value)]
    moves_left = [name for name in singles if name in (LC0.moves_left, CONTRACT.moves_left)]
    unknown = [name for name in singles if name not in values + moves_left]
    if not wdls and not values:
        if len(unknown) > 1:
            raise _ambiguous("the value and which is moves left", unknown)
        values, unknown = unknown, []
    moves_left = moves_left or unknown

    if len(inputs) != 1 or not policies or not (wdls or values):
        found = ", ".join(f"{name} ({width or 'unknown size'})" for name, width in widths.items())
        raise NetconvError(
            f"found the input {', '.join(inputs) or '(none)'} and the outputs {found}; needed are one input, "
            f"a policy of {POLICY_SIZE} numbers, a value of 3 or 1 and, optionally, moves left"
        )
    for role, names in (("the policy", policies), ("the value", wdls or values), ("moves left", moves_left)):
        if len(names) > 1:
            raise _ambiguous(role, names)
    wdl, value, left = (names[0] if names else "" for names in (wdls, values, moves_left))
    return Interface(inputs[0], policies[0], wdl, value, left, softmaxed=wdl != CONTRACT.wdl)


def _ambiguous(role: str, names: list[str]) -> NetconvError:
    return NetconvError(
        f"the outputs {' and '.join(names)} have the same shape, so netconv cannot tell which is {role}; "
        f"use Lc0's names ({LC0.policy}, {LC0.wdl} or {LC0.value}, {LC0.moves_left}), "
        "or name them to `lc0 onnx2leela` and use the net that it writes"
    )
