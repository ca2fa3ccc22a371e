"""A net or a model, opened once: what a conversion starts from, and what `eval` and `verify` run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.errors import NetconvError, about, require_choice, warn
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import INPUT_FORMATS, Metadata
from netconv.model.net import Net
from netconv.runtime.runnable import Runnable, runnable_net

if TYPE_CHECKING:
    from netconv.formats.tensorflow.model import TensorFlowModel

UNSAVED_MODEL = "the Keras model"


class Departure(Exception):
    """Why a model cannot be read back into a net."""


@dataclass(frozen=True)
class Source:
    kind: str  # its format's name, or "net"
    title: str
    path: Path | None  # None for a model in memory
    load: Callable[[], Runnable]
    # What a writer can work from. A finished model, such as a Core ML package, has none of these.
    find_net: Callable[[], Net] | None = None  # called when first needed, and may raise `Departure`
    tensorflow: "TensorFlowModel | None" = None
    wrapped: WrappedNet | None = None

    @staticmethod
    def of_net(net: Net) -> "Source":
        return Source("net", "Lc0 net", net.file.path, lambda: runnable_net(net), lambda: net)

    def with_net(self, net: Net | None) -> "Source":
        return replace(self, find_net=(lambda: net) if net else None)

    @property
    def net(self) -> Net | None:
        """The net itself, or the one that a Keras model holds if its graph is still netconv's."""
        return self._net_and_departure[0]

    @property
    def departure(self) -> str:
        """Why a TensorFlow model has no `net`; otherwise empty."""
        return self._net_and_departure[1]

    @cached_property
    def _net_and_departure(self) -> tuple[Net | None, str]:
        try:
            return self.find_net() if self.find_net else None, ""
        except Departure as departure:
            return None, str(departure)

    @property
    def name(self) -> Path | str:
        """What messages call it."""
        return self.path or UNSAVED_MODEL

    @cached_property
    def runnable(self) -> Runnable:
        with about(self.name):
            return self.load()

    @property
    def as_model(self) -> Runnable:
        """To be compared with its source. A net that netconv wrote may differ from that by its rounding."""
        if self.is_net and self.require_net().file.provenance:
            return replace(self.runnable, precision="linear16")
        return self.runnable

    @property
    def is_net(self) -> bool:
        """Whether it is an Lc0 net itself, rather than a model."""
        return self.kind == "net"

    @property
    def parameters(self) -> int:
        """0 if it is not known."""
        if self.tensorflow:
            return self.tensorflow.parameters
        return self.net.file.parameters if self.net else 0

    @property
    def license(self) -> str:
        return self.net.file.license if self.net else ""

    def require_net(self) -> Net:
        if self.net:
            return self.net
        if self.wrapped:
            raise self.wrapped.lack_of_weights()
        if self.departure:
            raise NetconvError(f"cannot be read back into an Lc0 net: {self.departure}")
        article = "an" if self.title[0] in "AEIOU" else "a"
        raise NetconvError(f"{article} {self.title}, not an Lc0 net; name the net that it was made from")


def settle_input_format(metadata: Metadata, named: int | None, name: object) -> int:
    """The input format that a model records, or the one that the user named if it records none."""
    if named is not None:
        require_choice("input_format", named, INPUT_FORMATS)
    if not metadata.input_format:
        if named is None:
            warn(f"{name}: does not record its input format; assuming 1, the usual one (see --input-format)")
        return named or 1
    if metadata.input_format not in map(str, INPUT_FORMATS):
        raise NetconvError(f"records the unknown input format {metadata.input_format}")
    if named not in (None, int(metadata.input_format)):
        raise NetconvError(f"has the input format {metadata.input_format}, not {named}")
    return int(metadata.input_format)
