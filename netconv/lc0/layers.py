"""Reads the single layers of an Lc0 file, and settles the quirks of each."""

import numpy as np

from netconv.errors import NetconvError
from netconv.lc0.enums import ATTENTION_POLICY, CONVOLUTION_POLICY, Settings
from netconv.lc0.fields import Fields
from netconv.lc0.places import CONVS, LISTS, RELATIVE_AXES, ROLES, Places
from netconv.model import moves
from netconv.model.assemble import Assembler
from netconv.model.layers import Activation, Conv, Dense, Gates, Norm, Relative
from netconv.model.relative import OFFSETS
from netconv.model.tensor import Tensor

_SMOLGEN_EPSILON, _RMS_EPSILON = 1e-3, 1e-5
_PROJECTIONS = ("attention_query", "attention_key", "attention_value")


class LayerReader(Assembler):
    def __init__(self, weights: Fields, policy: Fields, value: Fields, settings: Settings) -> None:
        owners = (policy, weights.child("policy_heads"), weights)
        self.places = Places(weights, policy, next((x for x in owners if x.has("ip_pol_w")), policy), value)
        self.settings = settings
        is_transformer = bool(weights.message.encoder)
        is_tower = bool(weights.message.residual) or not is_transformer
        if is_transformer and settings.policy != ATTENTION_POLICY:
            raise NetconvError("a transformer needs the attention policy, but the net names another")
        # The enums decide whether these layers exist, so that a missing one is an error.
        self.declared = {
            "input_conv": is_tower,
            "embedding": is_transformer,
            "embedding_preprocess": settings.has_dense_embedding and not is_tower,
            "embedding_norm": settings.has_dense_embedding,
            "policy_key": settings.policy == ATTENTION_POLICY,
            "policy_hidden": settings.policy == CONVOLUTION_POLICY,
        }
        self.has_fixed_map = not (is_tower or settings.has_dense_embedding or settings.has_planes_alone)
        self.without_biases = self._omitting("bias", _PROJECTIONS, [])
        norms = ["embedding_norm", "embedding_ffn_norm"] if is_transformer else []
        self.without_betas = self._omitting("beta", ("attention_norm", "ffn_norm"), norms)

    def _omitting(self, role: str, parts: tuple[str, ...], names: list[str]) -> set[str]:
        """Lists the layers from which the trainer left out a tensor on purpose.

        No enum tells of that. It shows only in that no such layer, up to the same part of the net, has one.
        """
        omitting: set[str] = set()
        for stem in ("encoder", "policy_encoder"):
            names = names + [f"{encoder}_{part}" for encoder in self.numbered(stem) for part in parts]
            if not any(owner.has(field.format(ROLES[role])) for owner, field in map(self.places.find, names)):
                omitting.update(names)
        return omitting

    def has(self, name: str) -> bool:
        if name.endswith(("_se", "_smolgen")):
            owner, field = self.places.find(name)
            return owner.has(field)
        return self.declared.get(name, False)

    def numbered(self, stem: str) -> list[str]:
        owner, field = self.places.follow(LISTS[stem])
        return [f"{stem}{index}" for index in range(len(getattr(owner.message, field)))]

    def conv(self, name: str, inputs: int, kernel: int, outputs: int | None = None) -> Conv:
        owner, field = self.places.find(name, CONVS)
        return owner.child(field).as_conv(name, inputs, kernel, outputs)

    def dense(self, name: str, inputs: int, outputs: int | None = None) -> Dense:
        owner, field = self.places.find(name)
        weight, bias = field.format("w"), field.format("b")
        if name == "embedding" and self.has_fixed_map:
            outputs = owner.size(bias) or owner.rows(weight, inputs + 64)
            return _with_fixed_map(owner.tensor(weight, outputs, inputs + 64), owner.tensor(bias, outputs))
        if name == "policy_promotion":  # The fourth row is added to each of the three pieces' rows.
            return Dense(name, owner.tensor(weight, 4, inputs).map(lambda w: w[:3] + w[3], (3, inputs)), None)
        if outputs and name.endswith(("_se_gate", "_se_shift")):  # The file has the two as one layer.
            start = 0 if name.endswith("gate") else outputs
            both = owner.tensor(weight, 2 * outputs, inputs), owner.tensor(bias, 2 * outputs)
            return Dense(name, *(tensor.rows(start, start + outputs) for tensor in both))
        if name == "embedding_preprocess":
            outputs = 64 * owner.rows(bias, 64)
        has_bias = bias != weight and name not in self.without_biases
        outputs = outputs or (has_bias and owner.size(bias)) or owner.rows(weight, inputs)
        matrix = owner.tensor(weight, outputs, inputs or owner.rows(weight, outputs))
        return Dense(name, matrix, owner.tensor(bias, outputs) if has_bias else None)

    def norm(self, name: str, width: int) -> Norm:
        owner, field = self.places.find(name)
        gamma = owner.tensor(field.format("gammas"), width)
        if name in self.without_betas:
            return Norm(name, gamma, None, _RMS_EPSILON)
        epsilon = _SMOLGEN_EPSILON if "smolgen" in name else self.settings.epsilon
        return Norm(name, gamma, owner.tensor(field.format("betas"), width), epsilon)

    def gates(self, name: str, width: int) -> Gates | None:
        owner, field = self.places.find(name)

        def gate(field: str, neutral: float) -> Tensor:
            if owner.has(field):
                return owner.tensor(field, width, 64).map(np.transpose, (64, width))
            return Tensor.of(field, np.full((64, width), neutral, np.float32))

        multiply, add = field.format("mult"), field.format("add")
        return Gates(name, gate(multiply, 1), gate(add, 0)) if owner.has(multiply) or owner.has(add) else None

    def relative(self, name: str, heads: int, depth: int) -> Relative | None:
        owner, field = self.places.find(name)
        if not owner.has(field):
            return None
        stored, axes = owner.tensor(field, OFFSETS, depth, heads), RELATIVE_AXES[field]
        stored = stored.scaled(depth**-0.5) if field == "rpe_k" else stored.map(np.flipud)
        return Relative(name, stored.transposed(*axes))

    def heads(self, attention: str, *projections: Dense) -> int:
        owner, field = self.places.head_count(attention)
        heads: int = getattr(owner.message, field)
        for layer in projections:
            if heads == 0 or layer.outputs % heads:
                raise NetconvError(
                    f"{heads} attention heads ({owner.path}.{field}) do not divide "
                    f"the {layer.outputs} outputs of {layer.weight.name}"
                )
        return heads

    def activation_after(self, name: str) -> Activation:
        if "smolgen" in name:
            return self.settings.smolgen_activation or self.settings.activation
        usual = self.settings.activation if self.has("embedding") else Activation.SELU
        return usual if name == "policy_embedding" else self.settings.ffn_activation or usual


def _with_fixed_map(weight: Tensor, bias: Tensor) -> Dense:
    """The fixed map is the same in every position, so its share of the layer is a bias for each square.

    No format then has to repeat a constant along a batch of unknown size.
    """
    (outputs, inputs), common = weight.shape, bias.array()
    # einsum sums in one order on every machine; BLAS does not, and the bytes must be reproducible.
    by_square = weight.map(
        lambda w: np.einsum("sm,om->so", moves.reach_map(), w[:, -64:], dtype=float) + common, (64, outputs)
    )
    return Dense("embedding", weight.map(lambda w: w[:, :-64], (outputs, inputs - 64)), by_square)
