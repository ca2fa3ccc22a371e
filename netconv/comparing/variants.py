"""The usual ways to convert a net, for a user who has no models yet."""

import shlex
from dataclasses import dataclass
from typing import Any

from netconv.errors import require_choice
from netconv.formats.coreml.format import COREML
from netconv.formats.format import Format
from netconv.formats.onnx.format import ONNX
from netconv.formats.options import Options
from netconv.model.net import Net

FORMAT_NAMES = (COREML.command, ONNX.command)


@dataclass(frozen=True)
class Variant:
    format: Format
    own: dict[str, Any]  # These options tell it from the other variants.
    shared: dict[str, Any]

    @property
    def options(self) -> Options:
        """The conversion skips its own check, since `verify` follows."""
        return self.format.options(**self.own, **self.shared, verify=False)

    @property
    def name(self) -> str:
        return shlex.join([self.format.command, *self._flags(self.own)])

    def command(self, net: str) -> str:
        path = f"./{net}" if net.startswith("-") else net
        return shlex.join(["netconv", self.format.command, path, *self._flags(self.own | self.shared)])

    def _flags(self, options: dict[str, Any]) -> list[str]:
        words: list[str] = []
        for name, value in options.items():
            [([flag, _], _)] = self.format.options.flags(name)
            text = ",".join(map(str, value)) if isinstance(value, tuple) else value
            words += [flag] if value is True else [flag, text]
        return words


def usual_variants(format: str, net: Net | None, batch: int, heads: dict[str, str | None]) -> list[Variant]:
    """The first one is the plain model in float32."""
    require_choice("format", format, FORMAT_NAMES)
    shared: dict[str, Any] = {name: head for name, head in heads.items() if head}
    own: list[dict[str, Any]] = [{"precision": x} for x in ("fp32", "fp16", "int8")]
    if format == COREML.command:
        own += [{"compress": x} for x in ("int8", "palette8", "palette6", "palette4", "auto")]
        shared |= {"batch": (batch,)} if batch > 1 else {}  # An ONNX model takes any batch.
        return [Variant(COREML, x, shared) for x in own]
    own += [{"compress": x} for x in ("fp16", "int8", "auto")]
    own += [{"winograd": True}] if net and net.tower else []
    return [Variant(ONNX, x, shared) for x in own]
