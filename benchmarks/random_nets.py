"""Writes Lc0 nets of any shape with seeded random weights, for the benchmark, the tests and the demo.

Usage: python benchmarks/random_nets.py SIZE OUTPUT.pb.gz
"""

import gzip
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from netconv.lc0.heads import HEAD_NAMES
from netconv.lc0.schema import MAGIC, Message, new_net


@dataclass(frozen=True)
class Shape:
    blocks: int = 0
    filters: int = 16
    se: int = 0
    encoders: int = 0
    width: int = 32
    heads: int = 4
    attention_width: int = 0  # 0: the same as `width`
    ffn: int = 48
    ffn_activation: int = 0
    dense_embedding: int = 0
    gates: bool = False
    smolgen: tuple[int, int, int] | None = None  # channels, hidden units, numbers for each head
    relative: str = ""  # any of q, k and v
    rms_norm: bool = False
    qkv_biases: bool = True
    policy: str = "attention"
    policy_width: int = 32
    policy_encoders: int = 0
    named_heads: bool = False
    wdl: bool = True
    value_channels: int = 32
    moves_left_channels: int = 8
    mish: bool = False
    input_format: int = 1


SIZES = {
    "demo": Shape(blocks=2, se=4, policy_width=16, value_channels=4, moves_left_channels=2, mish=True),
    "16x20": Shape(blocks=20, se=4, mish=True),
    "16x200": Shape(blocks=200, se=4, mish=True),
    "64x6": Shape(blocks=6, filters=64, se=8, policy="convolution", policy_width=64, moves_left_channels=0),
    "128x10": Shape(blocks=10, filters=128, se=32, policy="convolution", policy_width=128),
    "t1-256x10": Shape(
        encoders=10,
        width=256,
        heads=8,
        ffn=1024,
        ffn_activation=8,
        gates=True,
        smolgen=(32, 256, 256),
        policy_width=256,
        mish=True,
    ),
    "512x19": Shape(blocks=19, filters=512, se=32, policy_width=512, mish=True),
    "bt4": Shape(
        encoders=15,
        width=1024,
        heads=32,
        ffn=1536,
        dense_embedding=512,
        gates=True,
        smolgen=(32, 256, 256),
        policy_width=1024,
        named_heads=True,
        value_channels=128,
        moves_left_channels=32,
        mish=True,
    ),
}
SIZES["bt5"] = replace(SIZES["bt4"], smolgen=None, relative="qkv")
_HIDDEN_UNITS = 128


def write_random_net(path: Path, shape: Shape, seed: int = 0) -> Path:
    path.write_bytes(gzip.compress(random_net(shape, seed).SerializeToString(), compresslevel=6, mtime=0))
    return path


def random_net(shape: Shape, seed: int = 0) -> Message:
    net = new_net()
    net.magic, net.license = MAGIC, b"Untrained: random weights"
    net.min_version.major, net.min_version.minor, net.min_version.patch = 0, 31, 0
    net.format.weights_encoding = 1
    enums = net.format.network_format
    enums.input = shape.input_format
    enums.network = (7 if shape.named_heads else 6) if shape.encoders else (4 if shape.se else 3)
    enums.policy = ["dense", "convolution", "attention"].index(shape.policy) + 1
    enums.output = enums.value = 2 if shape.wdl else 1
    enums.moves_left, enums.default_activation = int(shape.moves_left_channels > 0), int(shape.mish)
    enums.ffn_activation, enums.smolgen_activation = shape.ffn_activation, 7 if shape.smolgen else 0
    enums.input_embedding = 2 if shape.dense_embedding else int(shape.encoders > 0)
    _Filler(shape, np.random.default_rng(seed)).fill(net.weights)
    return net


@dataclass
class _Filler:
    shape: Shape
    random: np.random.Generator

    def fill(self, weights: Message) -> None:
        shape = self.shape
        if shape.blocks:
            self.tower(weights)
        if shape.encoders:
            self.transformer(weights)
        width = shape.width if shape.encoders else shape.filters

        policies, values, embedding_owner = [weights], [weights], weights
        if shape.named_heads:
            policies = [getattr(weights.policy_heads, name) for name in HEAD_NAMES["policy"]]
            values = [getattr(weights.value_heads, name) for name in HEAD_NAMES["value"]]
            embedding_owner = weights.policy_heads
        if shape.policy == "attention":
            self.dense(embedding_owner, "ip_pol", width, shape.policy_width)
        for head in policies:
            self.policy(head, width)
        for head in values:
            self.readout(head, "value", "val", width, shape.value_channels, 3 if shape.wdl else 1)
        if shape.moves_left_channels:
            self.readout(weights, "moves_left", "mov", width, shape.moves_left_channels, 1)
            self.tensor(weights.ip2_mov_b, 1, 1.0, mean=60)

    def tower(self, weights: Message) -> None:
        filters, squeezed = self.shape.filters, self.shape.se
        self.conv(weights.input, 112, filters, 3)
        for _ in range(self.shape.blocks):
            block = weights.residual.add()
            self.conv(block.conv1, filters, filters, 3)
            # Each block adds little, so that a deep tower stays as tame as a trained one.
            self.conv(block.conv2, filters, filters, 3, gain=self.shape.blocks**-0.5)
            if squeezed:
                self.tensor(block.se.w1, squeezed * filters, filters**-0.5)
                self.tensor(block.se.b1, squeezed, 0.1)
                self.tensor(block.se.w2, 2 * filters * squeezed, squeezed**-0.5)
                self.tensor(block.se.b2, 2 * filters, 0.1)

    def transformer(self, weights: Message) -> None:
        shape, width = self.shape, self.shape.width
        inputs = shape.filters if shape.blocks else 112 + (shape.dense_embedding or 64)
        self.dense(weights, "ip_emb", inputs, width)
        if shape.dense_embedding:
            self.dense(weights, "ip_emb_preproc", 768, 64 * shape.dense_embedding)
            self.norm(weights, "ip_emb_ln", width)
            self.feed_forward(weights.ip_emb_ffn, width)
            self.norm(weights, "ip_emb_ffn_ln", width)
        if shape.gates:
            self.tensor(weights.ip_mult_gate, 64 * width, 0.1, mean=1)
            self.tensor(weights.ip_add_gate, 64 * width, 0.1)
        if shape.smolgen:
            self.tensor(weights.smolgen_w, 4096 * shape.smolgen[2], shape.smolgen[2] ** -0.5)
        weights.headcount = shape.heads
        for _ in range(shape.encoders):
            self.encoder(weights.encoder.add(), width, shape.smolgen)

    def encoder(self, encoder: Message, width: int, smolgen: tuple[int, int, int] | None) -> None:
        inner = self.shape.attention_width or width
        for stem in "qkv":
            self.dense(encoder.mha, stem, width, inner)
            if not self.shape.qkv_biases:
                encoder.mha.ClearField(f"{stem}_b")
            if stem in self.shape.relative:
                self.tensor(getattr(encoder.mha, f"rpe_{stem}"), 225 * inner, 0.3)
        self.dense(encoder.mha, "dense", inner, width)
        self.feed_forward(encoder.ffn, width)
        self.norm(encoder, "ln1", width)
        self.norm(encoder, "ln2", width)
        if smolgen:
            channels, hidden, run = smolgen
            self.tensor(encoder.mha.smolgen.compress, channels * width, width**-0.5)
            self.dense(encoder.mha.smolgen, "dense1", 64 * channels, hidden)
            self.norm(encoder.mha.smolgen, "ln1", hidden)
            self.dense(encoder.mha.smolgen, "dense2", hidden, run * self.shape.heads)
            self.norm(encoder.mha.smolgen, "ln2", run * self.shape.heads)

    def feed_forward(self, ffn: Message, width: int) -> None:
        self.dense(ffn, "dense1", width, self.shape.ffn)
        self.dense(ffn, "dense2", self.shape.ffn, width)

    def policy(self, head: Message, inputs: int) -> None:
        width = self.shape.policy_width
        if self.shape.policy == "dense":
            self.conv(head.policy, inputs, width, 1)
            self.dense(head, "ip_pol", 64 * width, 1858)
        elif self.shape.policy == "convolution":
            self.conv(head.policy1, inputs, width, 3)
            self.tensor(head.policy.weights, 80 * width * 9, (width * 9) ** -0.5)
            self.tensor(head.policy.biases, 80, 0.1)
        else:
            for _ in range(self.shape.policy_encoders):
                head.pol_headcount = self.shape.heads
                self.encoder(head.pol_encoder.add(), width, None)
            self.dense(head, "ip2_pol", width, width)
            self.dense(head, "ip3_pol", width, width)
            self.tensor(head.ip4_pol_w, 4 * width, width**-0.5)

    def readout(self, head: Message, conv: str, stem: str, inputs: int, channels: int, outputs: int) -> None:
        if self.shape.encoders:
            self.dense(head, f"ip_{stem}", inputs, channels)
        else:
            self.conv(getattr(head, conv), inputs, channels, 1)
        self.dense(head, f"ip1_{stem}", 64 * channels, _HIDDEN_UNITS)
        self.dense(head, f"ip2_{stem}", _HIDDEN_UNITS, outputs)

    def conv(self, block: Message, inputs: int, outputs: int, kernel: int, gain: float = 1) -> None:
        self.tensor(block.weights, outputs * inputs * kernel**2, gain * (inputs * kernel**2) ** -0.5)
        self.tensor(block.bn_means, outputs, 0.1)
        self.tensor(block.bn_stddivs, outputs, 0.1, mean=1)
        self.tensor(block.bn_gammas, outputs, 0.1, mean=1)
        self.tensor(block.bn_betas, outputs, 0.1)

    def dense(self, owner: Message, stem: str, inputs: int, outputs: int) -> None:
        self.tensor(getattr(owner, f"{stem}_w"), outputs * inputs, inputs**-0.5)
        self.tensor(getattr(owner, f"{stem}_b"), outputs, 0.1)

    def norm(self, owner: Message, stem: str, width: int) -> None:
        self.tensor(getattr(owner, f"{stem}_gammas"), width, 0.1, mean=1)
        if not self.shape.rms_norm or owner.DESCRIPTOR.name == "Smolgen":
            self.tensor(getattr(owner, f"{stem}_betas"), width, 0.1)

    def tensor(self, layer: Message, size: int, deviation: float, mean: float = 0) -> None:
        values = self.random.standard_normal(size, np.float32) * deviation + mean
        layer.min_val, layer.max_val = low, high = float(values.min()), float(values.max())
        layer.params = np.rint((values - low) / ((high - low) or 1) * 65535).astype("<u2").tobytes()


if __name__ == "__main__":
    write_random_net(Path(sys.argv[2]), SIZES[sys.argv[1]])
