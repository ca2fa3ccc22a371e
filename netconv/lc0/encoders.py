"""Reads the encoders of a transformer or of a policy head."""

from dataclasses import dataclass

from netconv.errors import NetconvError
from netconv.lc0.enums import Settings
from netconv.lc0.fields import Fields
from netconv.model.layers import (
    Activation,
    Attention,
    Dense,
    Encoder,
    FeedForward,
    Norm,
    Relative,
    Smolgen,
    Sublayer,
)
from netconv.model.relative import OFFSETS

SMOLGEN_EPSILON = 1e-3


@dataclass(frozen=True)
class Omissions:
    """Trainer settings that leave tensors out. No enum tells of them: only the lack of all such tensors."""

    betas: bool  # the norms are then RMS norms
    qkv_biases: bool

    @staticmethod
    def of(encoders: list[Fields]) -> "Omissions":
        return Omissions(
            betas=not any(x.has(field) for x in encoders for field in ("ln1_betas", "ln2_betas")),
            qkv_biases=not any(x.child("mha").has(f"{stem}_b") for x in encoders for stem in "qkv"),
        )

    @staticmethod
    def of_body(weights: Fields) -> "Omissions":
        has_betas = weights.has("ip_emb_ln_betas") or weights.has("ip_emb_ffn_ln_betas")
        return Omissions.of(weights.children("encoder")) & Omissions(not has_betas, True)

    def __and__(self, other: "Omissions") -> "Omissions":
        return Omissions(self.betas and other.betas, self.qkv_biases and other.qkv_biases)


def read_shared_smolgen(weights: Fields) -> Dense | None:
    if not weights.has("smolgen_w"):
        return None
    return weights.dense_of("smolgen_shared", "smolgen_w", None, weights.rows("smolgen_w", 4096), 4096)


@dataclass(frozen=True)
class EncoderReader:
    """Reads encoders that have the same settings: those of the body, or those of a policy head."""

    settings: Settings
    shared_smolgen: Dense | None
    width: int
    alpha: float
    default_activation: Activation
    omitted: Omissions

    def encoders(self, name: str, owner: Fields, field: str, heads_field: str) -> tuple[Encoder, ...]:
        return tuple(
            Encoder(
                self._attention(f"{name}{index}_attention", encoder, owner, heads_field),
                self.feed_forward(f"{name}{index}_ffn", encoder, "ffn", "ln2"),
            )
            for index, encoder in enumerate(owner.children(field))
        )

    def feed_forward(self, name: str, owner: Fields, field: str, norm_stem: str) -> Sublayer:
        ffn = owner.child(field)
        hidden = ffn.dense(f"{name}_hidden", "dense1", self.width)
        output = ffn.dense(f"{name}_output", "dense2", hidden.outputs, self.width)
        branch = FeedForward(hidden, self.settings.ffn_activation or self.default_activation, output)
        return self._sublayer(name, branch, owner, norm_stem)

    def _attention(self, name: str, encoder: Fields, owner: Fields, heads_field: str) -> Sublayer:
        mha = encoder.child("mha")

        def projection(role: str, outputs: int | None = None) -> Dense:
            bias = None if self.omitted.qkv_biases else f"{role[0]}_b"
            return mha.dense_of(f"{name}_{role}", f"{role[0]}_w", bias, self.width, outputs)

        query = projection("query")
        key, value = projection("key", query.outputs), projection("value")
        output = mha.dense(f"{name}_output", "dense", value.outputs, self.width)
        heads = getattr(owner.message, heads_field)
        for layer in (query, value):
            if heads == 0 or layer.outputs % heads:
                raise NetconvError(
                    f"{heads} attention heads ({owner.path}.{heads_field}) do not divide "
                    f"the {layer.outputs} outputs of {layer.weight.name}"
                )
        smolgen = None
        if mha.has("smolgen"):
            smolgen = self._smolgen(name.replace("attention", "smolgen"), mha.child("smolgen"), heads)
        projections = {"rpe_q": query, "rpe_k": key, "rpe_v": value}
        tables = (_relative(layer, mha, field, heads) for field, layer in projections.items())
        branch = Attention(name, query, key, value, output, heads, smolgen, *tables)
        return self._sublayer(name, branch, encoder, "ln1")

    def _smolgen(self, name: str, smolgen: Fields, heads: int) -> Smolgen:
        shared = self.shared_smolgen
        if shared is None:
            raise NetconvError(f"weights.smolgen_w is missing, and {smolgen.path} needs it")
        compress = smolgen.dense_of(f"{name}_compress", "compress", None, self.width, outputs=None)
        dense1 = smolgen.dense(f"{name}_dense1", "dense1", 64 * compress.outputs)
        norm1 = smolgen.norm(f"{name}_norm1", "ln1", dense1.outputs, SMOLGEN_EPSILON)
        dense2 = smolgen.dense(f"{name}_dense2", "dense2", dense1.outputs, heads * shared.weight.shape[1])
        norm2 = smolgen.norm(f"{name}_norm2", "ln2", dense2.outputs, SMOLGEN_EPSILON)
        activation = self.settings.smolgen_activation or self.settings.activation
        return Smolgen(name, compress, dense1, norm1, dense2, norm2, activation, shared)

    def _sublayer(self, name: str, branch: Attention | FeedForward, owner: Fields, stem: str) -> Sublayer:
        return Sublayer(name, branch, self.norm(f"{name}_norm", owner, stem), self.alpha)

    def norm(self, name: str, owner: Fields, stem: str) -> Norm:
        if self.omitted.betas:
            return owner.rms_norm(name, stem, self.width)
        return owner.norm(name, stem, self.width, self.settings.epsilon)


def _relative(projection: Dense, mha: Fields, field: str, heads: int) -> Relative | None:
    """The file has (offset, depth, head), and its offsets all lead from the key's square to the query's."""
    if not mha.has(field):
        return None
    depth = projection.outputs // heads
    stored = mha.tensor(field, OFFSETS, depth, heads)
    if field == "rpe_q":
        table = stored.map(lambda x: x[::-1].transpose(2, 1, 0), (heads, depth, OFFSETS))
    elif field == "rpe_k":
        table = stored.map(lambda x: x.transpose(2, 1, 0), (heads, depth, OFFSETS)).scaled(depth**-0.5)
    else:
        table = stored.map(lambda x: x[::-1].transpose(2, 0, 1), (heads, OFFSETS, depth))
    return Relative(f"{projection.name}_relative", table)
