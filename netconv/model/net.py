"""A whole net, and what its file says about it."""

from dataclasses import dataclass, field
from pathlib import Path

from netconv.model.layers import Activation, Conv, Dense, Policy, PooledValue, Readout, Tower, Transformer


@dataclass(frozen=True)
class NetFile:
    """The facts about a net's file that do not take part in the forward pass."""

    path: Path
    sha256: str
    license: str
    min_version: str | None
    training: dict[str, float | str]
    parameters: int
    policy_heads: tuple[str, ...]
    value_heads: tuple[str, ...]
    one_number_heads: tuple[str, ...] = ()  # the value heads that have no win/draw/loss
    provenance: dict[str, str] = field(default_factory=dict)  # the metadata, if netconv wrote the file
    # All that the reader parsed, the other heads too. A net from a Keras model has none.
    contents: object = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, repr=False)
class Net:
    """An Lc0 net or a Maia-3, with one policy head and one value head chosen.

    `input_format`, `policy_head` and `value_head` are public; the other fields may change.
    """

    file: NetFile
    input_format: int
    policy_head: str
    value_head: str
    activation: Activation
    tower: Tower | None
    transformer: Transformer | None
    policy: Policy
    value: Readout | PooledValue
    moves_left: Readout | None

    @property
    def has_wdl(self) -> bool:
        return self.value.output.outputs == 3

    @property
    def first_layer(self) -> Conv | Dense:
        """The layer that reads all the planes."""
        if self.tower:
            return self.tower.input
        assert self.transformer
        return self.transformer.embedding

    def __repr__(self) -> str:
        return f"<Net {self.file.path.name}: heads {self.policy_head} and {self.value_head}>"
