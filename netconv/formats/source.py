"""A net or a model, opened once: what a conversion starts from, and what `eval` and `verify` run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from netconv.errors import NetconvError, about
from netconv.formats.options import Options
from netconv.lc0.wrapped import WrappedNet
from netconv.model.contract import Metadata
from netconv.model.net import Net
from netconv.model.scheme import Scheme, Storage
from netconv.runtime.runnable import Runnable, runnable_net

UNSAVED_MODEL = "the Keras model"


@dataclass(frozen=True)
class Source:
    """A finished model, such as a Core ML package. The subclasses can be converted too."""

    kind: str  # its format's name
    title: str
    path: Path | None  # None for a model in memory
    load: Callable[[], Runnable]
    label: str = field(default="", kw_only=True)  # the name or address, if it was downloaded

    @property
    def name(self) -> Path | str:
        """What messages call it."""
        return self.label or self.path or UNSAVED_MODEL

    @cached_property
    def runnable(self) -> Runnable:
        with about(self.name):
            return self.load()

    @property
    def as_model(self) -> Runnable:
        """What runs when it is compared with its source."""
        return self.runnable

    @property
    def as_reference(self) -> Runnable:
        """What runs when a conversion of it is verified."""
        return self.runnable

    @property
    def net(self) -> Net | None:
        """The net with its layers, if the source has kept them."""
        return None

    @property
    def parameters(self) -> int:
        """0 if it is not known."""
        return self.net.file.parameters if self.net else 0

    @property
    def license(self) -> str:
        return self.net.file.license if self.net else ""

    def why_no_net(self) -> str:
        article = "an" if self.title[0] in "AEIOU" else "a"
        return f"{article} {self.title}, not an Lc0 net; name the net that it was made from"

    def require_net(self) -> Net:
        if not self.net:
            raise NetconvError(self.why_no_net())
        return self.net

    def metadata_for(self, options: Options) -> Metadata:
        """The metadata of a model that is made from it. Raises if none can be."""
        return Metadata.of(self.require_net(), options.precision, options.softmaxed)


@dataclass(frozen=True)
class NetSource(Source):
    layers: Net

    @staticmethod
    def of(net: Net, for_long_run: Callable[[], Runnable] | None = None) -> "NetSource":
        runnable = replace(runnable_net(net), for_long_run=for_long_run)
        return NetSource("net", "Lc0 net", net.file.path, lambda: runnable, net)

    @property
    def net(self) -> Net:
        return self.layers

    @property
    def as_model(self) -> Runnable:
        """A net that netconv wrote may differ from its source by the rounding of its weights."""
        return (
            replace(self.runnable, scheme=Scheme(storage=Storage.LINEAR16))
            if self.net.file.provenance
            else self.runnable
        )


@dataclass(frozen=True)
class WrappedSource(Source):
    wrapped: WrappedNet

    def why_no_net(self) -> str:
        return self.wrapped.lack_of_weights().cause
