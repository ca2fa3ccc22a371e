"""Reads a Keras model that netconv wrote back into a `Net`, with the weights that it has now.

The layers' names say what the net's parts are. To check the reading, the net is built into a second
Keras model, which must have the same graph as the first.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import keras
import numpy as np

from netconv.encoding.encoding import ENCODINGS
from netconv.formats.source import UNSAVED_MODEL
from netconv.formats.tensorflow.model import FORMAT_NAME, GraphChanged, TensorFlowModel
from netconv.formats.tensorflow.ops import build_model
from netconv.formats.tensorflow.same_graph import changed, missing, require_same_graph
from netconv.lc0.heads import HEAD_NAMES
from netconv.model.assemble import Assembler, Parts
from netconv.model.contract import CONTRACT, MAIA3, PLANES_SHAPE
from netconv.model.layers import (
    Activation,
    Conv,
    Dense,
    Gates,
    Norm,
    PairPolicy,
    PooledValue,
    Relative,
    Transformer,
)
from netconv.model.net import Net, NetFile
from netconv.model.tensor import Tensor
from netconv.passes.unscale import EPSILONS, is_rescaled
from netconv.support import frameworks, progress
from netconv.support.digest import file_sha256

_ONE_LAYER_ACTIVATIONS = set(Activation) - {Activation.NONE, Activation.RELU_SQUARED}


def read_back(model: TensorFlowModel, path: Path | None) -> Net:
    """Raises `GraphChanged` if the graph is no longer one that netconv writes."""
    progress.report("reading the Keras model")
    with frameworks.quiet():
        try:
            net = _Reader(model.owner).net(model, path)
            expected = build_model(net, "fp32", "expected", FORMAT_NAME.format(net.input_format), empty=True)
        except ValueError as error:
            raise GraphChanged("its layers do not have the sizes that netconv wrote") from error
        require_same_graph(model.owner, expected)
    return net


class _Reader(Assembler):
    def __init__(self, model: Any) -> None:
        self.layers = {layer.name: layer for layer in model.layers}

    def net(self, model: TensorFlowModel, path: Path | None) -> Net:
        formats = [number for number in ENCODINGS if FORMAT_NAME.format(number) in self.layers]
        if not formats:
            raise missing(FORMAT_NAME.format("N"))
        # A renamed model no longer says which heads it has.
        policy_head = model.metadata.policy_head or HEAD_NAMES["policy"][0]
        value_head = model.metadata.value_head or HEAD_NAMES["value"][0]
        file = NetFile(
            path or Path(UNSAVED_MODEL),
            file_sha256(path) if path else "",
            license="",
            min_version=None,
            training={},
            parameters=model.parameters,
            policy_heads=(policy_head,),
            value_heads=(value_head,),
            one_number_heads=() if model.has_wdl else (value_head,),
            provenance=model.metadata.entries(),
        )
        is_maia3 = formats[0] == MAIA3
        activation = self.activation_after("encoder0_ffn_hidden") if is_maia3 else self.usual_activation()
        has_moves_left = CONTRACT.moves_left in model.outputs
        parts = self.maia3_parts() if is_maia3 else self.parts(model.has_wdl, has_moves_left)
        return Net(file, formats[0], policy_head, value_head, activation, *parts)

    def usual_activation(self) -> Activation:
        """These layers share one activation. The majority decides, so that an error names a changed one."""
        pattern = r"(input_conv|block\d+|embedding|value_embedding|value_hidden)_activation"
        if not (names := [found[1] for name in self.layers if (found := re.fullmatch(pattern, name))]):
            raise missing("value_hidden_activation")
        return Counter(map(self.activation_after, names)).most_common(1)[0][0]

    def maia3_parts(self) -> Parts:
        embedding = self.dense("embedding", PLANES_SHAPE[0])
        width = embedding.outputs
        encoders, norm = self.encoders("encoder", width), self.norm("final_norm", width)
        body = Transformer(None, embedding, None, None, None, encoders, Activation.NONE, norm)
        policy = PairPolicy(*(self.dense(f"policy_{role}", width) for role in ("query", "key", "promotion")))
        hidden = self.dense("value_hidden", width)
        output = self.dense("value_output", hidden.outputs, 3)
        return None, body, policy, PooledValue("value", self.norm("value_norm", width), hidden, output), None

    # The sizes of the inputs need no check here, since the whole graph is compared afterwards.

    def conv(self, name: str, inputs: int, kernel: int, outputs: int | None = None) -> Conv:
        layer = self.layer(name, keras.layers.Conv2D)
        if tuple(layer.kernel_size) != (kernel, kernel):
            raise changed(name, "kernel_size")
        if outputs not in (None, layer.filters):
            raise changed(name, "filters")
        return Conv(name, _tensor(layer, "kernel", (3, 2, 0, 1)), _tensor(layer, "bias"))

    def dense(self, name: str, inputs: int, outputs: int | None = None) -> Dense:
        kinds = (keras.layers.Dense, keras.layers.EinsumDense) if name == "embedding" else keras.layers.Dense
        layer = self.layer(name, kinds)
        weight = _tensor(layer, "kernel", (1, 0))
        if outputs not in (None, weight.shape[0]):
            raise changed(name, "units")
        return Dense(name, weight, None if layer.bias is None else _tensor(layer, "bias"))

    def norm(self, name: str, width: int) -> Norm:
        if f"{name}_rms" in self.layers:
            standard = self.inside(f"{name}_rms").layer("standard", keras.layers.LayerNormalization)
            gamma, beta = _tensor(self.layer(name, keras.layers.EinsumDense), "kernel"), None
        else:
            standard = self.layer(name, keras.layers.LayerNormalization)
            gamma, beta = _tensor(standard, "gamma"), _tensor(standard, "beta")
        if not any(is_rescaled(standard.epsilon, epsilon) for epsilon in EPSILONS):
            raise changed(name, "epsilon")
        return Norm(name, gamma, beta, standard.epsilon, self.scale(f"{name}_scaled", 1.0))

    def gates(self, name: str, width: int) -> Gates | None:
        layer = self.layer(name, keras.layers.EinsumDense) if self.has(name) else None
        return Gates(name, _tensor(layer, "kernel"), _tensor(layer, "bias")) if layer else None

    def relative(self, name: str, heads: int, depth: int) -> Relative | None:
        # The values' table lies in the attention's nested model. Each other table has a model of its own.
        owner = name.removesuffix("_value_relative") if "_value_" in name else f"{name}_bias"
        if not self.has(owner) or not (inner := self.inside(owner)).has(name):
            return None
        return Relative(name, _tensor(inner.layer(name, keras.layers.EinsumDense), "kernel", (0, 1, 2)))

    def heads(self, attention: str, *projections: Dense) -> int:
        return int(self.inside(attention).layer("query_runs", keras.layers.Reshape).target_shape[-2])

    def scale(self, name: str, usual: float) -> float:
        """A factor of 1 has no layer."""
        if name not in self.layers and is_rescaled(1.0, usual):
            return 1.0
        factor = self.layer(name, keras.layers.Rescaling).scale
        if not is_rescaled(factor, usual):
            raise changed(name, "scale")
        return float(factor)

    def activation_after(self, name: str) -> Activation:
        if not self.has(name := f"{name}_activation"):
            return Activation.NONE
        if f"{name}_relu" in self.layers:
            return Activation.RELU_SQUARED
        function = self.layer(name, keras.layers.Activation).activation
        for activation in _ONE_LAYER_ACTIVATIONS:
            if function is keras.activations.get(activation.value.lower()):
                return activation
        raise changed(name, "activation")

    def has(self, name: str) -> bool:
        return name in self.layers

    def layer(self, name: str, kind: Any) -> Any:
        if name not in self.layers:
            raise missing(name)
        layer = self.layers[name]
        if not isinstance(layer, kind):
            raise changed(name, "class")
        if getattr(layer, "quantization_mode", None):
            raise GraphChanged(f"the layer {name} is quantized")
        return layer

    def inside(self, name: str) -> "_Reader":
        return _Reader(self.layer(name, keras.Model))

    def numbered(self, stem: str) -> list[str]:
        """Counts up to the highest number in a layer's name. A transformer has at least one encoder."""
        found = (re.match(rf"{stem}(\d+)_(conv1|attention)$", name) for name in self.layers)
        highest = max((int(match[1]) for match in found if match), default=0 if stem == "encoder" else -1)
        return [f"{stem}{index}" for index in range(min(highest + 1, len(self.layers)))]


def _tensor(layer: Any, role: str, order: tuple[int, ...] | None = None) -> Tensor:
    """Gives the layer's weights with their axes in this order. A `kernel` includes what LoRA adds."""
    weights = getattr(layer, role, None)
    if weights is None:
        raise GraphChanged(f"the layer {layer.name} has no {role}")
    shape = tuple(weights.shape)
    if order and len(order) != len(shape):
        raise changed(layer.name, "shape")
    stored = Tensor(f"{layer.name}.{role}", shape, lambda _: np.asarray(weights.numpy(), np.float32))
    return stored.transposed(*order) if order else stored
