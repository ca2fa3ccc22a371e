"""The forward pass, written once for NumPy and every format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, cast

from netconv.model import moves
from netconv.model.contract import Outputs
from netconv.model.layers import (
    Activation,
    Attention,
    AttentionPolicy,
    Block,
    Conv,
    ConvPolicy,
    Dense,
    Encoder,
    FeedForward,
    Norm,
    PairPolicy,
    Policy,
    PooledValue,
    Readout,
    Smolgen,
    Sublayer,
    Tower,
    Transformer,
)
from netconv.model.net import Net
from netconv.model.ops import Ops, T

PIECE_PLANES = 12


def forward(ops: Ops[T], net: Net, planes: T) -> Outputs[T]:
    return forward_heads(ops, net, forward_body(ops, net, planes), planes)


def forward_body(ops: Ops[T], net: Net, planes: T) -> T:
    run = _Pass(ops, net.activation)
    x = planes
    if net.tower:
        x = run.tower(x, net.tower)
    if net.transformer:
        x = run.transformer(ops.to_tokens(x, "squares"), net.transformer)
    return x


def forward_heads(ops: Ops[T], net: Net, x: T, planes: T) -> Outputs[T]:
    """`x` is the body's result."""
    run = _Pass(ops, net.activation)
    value = run.readout(x, net.value) if isinstance(net.value, Readout) else run.pooled_value(x, net.value)
    moves_left = run.readout(x, net.moves_left) if net.moves_left else None
    if isinstance(net.policy, AttentionPolicy) and not net.transformer:
        x = ops.to_tokens(x, "policy_squares")
    # The policy comes last because it ends in a gather, which leaves the Neural Engine.
    return Outputs(run.policy(x, net.policy, planes), value, moves_left)


def activated(layer: Conv | Dense) -> str:
    """The name of a layer's result after its activation."""
    return f"{layer.name}_activation"


def activations_of(net: Net) -> dict[str, Activation]:
    """Finds each activation by the name of its result, in a pass that computes nothing."""
    found: dict[str, Activation] = {}

    class Listener:
        def __getattr__(self, operation: str) -> Callable[..., None]:
            return lambda *_: None

        def activate(self, x: None, activation: Activation, name: str) -> None:
            found[name] = activation

    forward(cast(Ops[None], Listener()), net, None)
    return found


@dataclass(frozen=True)
class _Pass(Generic[T]):
    ops: Ops[T]
    activation: Activation

    def tower(self, x: T, tower: Tower) -> T:
        x = self.layer(x, tower.input)
        for block in tower.blocks:
            x = self.block(x, block)
        return x

    def block(self, x: T, block: Block) -> T:
        y = self.ops.conv(self.layer(x, block.conv1), block.conv2)
        if se := block.se:
            squeezed = self.layer(self.ops.board_mean(y, f"{se.name}_mean"), se.squeeze)
            gate = self.layer(squeezed, se.gate, Activation.SIGMOID)
            y = self.ops.excite(y, gate, self.ops.dense(squeezed, se.shift), se.name)
        total = self.ops.add(x, y, f"{block.name}_sum")
        return self.ops.activate(total, self.activation, f"{block.name}_activation")

    def transformer(self, x: T, body: Transformer) -> T:
        if body.preprocess:
            pieces = self.ops.first_channels(x, PIECE_PLANES, "pieces")
            runs = self.ops.dense(self.ops.flatten_tokens(pieces, "pieces_flat"), body.preprocess)
            x = self.ops.append_runs(x, runs, "embedding_input")
        x = self.layer(x, body.embedding, body.embedding_activation)
        if body.embedding_norm:
            x = self.norm(x, body.embedding_norm)
        if body.gates:
            x = self.ops.gate(x, body.gates)
        if body.embedding_feed_forward:
            x = self.sublayer(x, body.embedding_feed_forward)
        x = self.encoders(x, body.encoders)
        return self.norm(x, body.final_norm) if body.final_norm else x

    def encoders(self, x: T, encoders: tuple[Encoder, ...]) -> T:
        for encoder in encoders:
            x = self.sublayer(self.sublayer(x, encoder.attention), encoder.feed_forward)
        return x

    def sublayer(self, x: T, sublayer: Sublayer) -> T:
        branch, name = sublayer.branch, sublayer.name
        if isinstance(branch, FeedForward):
            y = self.layer(x, branch.hidden, branch.activation)
        else:
            y = self.attention(x, branch)
        y = self.scale(self.ops.dense(y, branch.output), sublayer.branch_scale, f"{name}_branch")
        x = self.scale(x, sublayer.skip_scale, f"{name}_skip")
        return self.norm(self.ops.add(x, y, f"{name}_sum"), sublayer.norm)

    def attention(self, x: T, layer: Attention) -> T:
        query = self.query(x, layer.query, depth=layer.query.outputs // layer.heads)
        key, value = self.ops.dense(x, layer.key), self.ops.dense(x, layer.value)
        bias = self.smolgen(x, layer.smolgen, layer.heads) if layer.smolgen else None
        for tokens, table, is_key in ((query, layer.relative_query, False), (key, layer.relative_key, True)):
            if table:
                term = self.ops.relative_bias(tokens, table, is_key)
                bias = term if bias is None else self.ops.add(bias, term, f"{table.name}_added")
        return self.ops.attention(query, key, value, bias, layer)

    def smolgen(self, x: T, smolgen: Smolgen, heads: int) -> T:
        if smolgen.compress:
            x = self.ops.flatten_tokens(self.ops.dense(x, smolgen.compress), f"{smolgen.name}_flat")
        else:
            x = self.ops.token_mean(x, f"{smolgen.name}_mean")
        x = self.norm(self.layer(x, smolgen.dense1, smolgen.activation), smolgen.norm1)
        x = self.norm(self.layer(x, smolgen.dense2, smolgen.activation), smolgen.norm2)
        return self.ops.attention_bias(x, heads, smolgen.shared, smolgen.name)

    def policy(self, x: T, head: Policy, planes: T) -> T:
        if isinstance(head, Readout):
            return self.readout(x, head)
        if isinstance(head, ConvPolicy):
            board = self.ops.conv(self.layer(x, head.hidden), head.output)
            scores, table = self.ops.flatten_board(board, "policy_flat"), moves.convolution_table()
        elif isinstance(head, AttentionPolicy):
            x = self.encoders(self.layer(x, head.embedding, head.activation), head.encoders)
            scores, table = self.move_scores(x, head), moves.attention_table()
        else:
            scores, table = self.with_board_moves(self.move_scores(x, head), planes), moves.pair_table()
        return self.ops.pick(scores, table, "policy_moves")

    def move_scores(self, x: T, head: AttentionPolicy | PairPolicy) -> T:
        query, key = self.query(x, head.query, depth=head.query.outputs), self.ops.dense(x, head.key)
        return self.ops.move_scores(query, key, self.ops.dense(key, head.promotion), "policy_scores")

    def with_board_moves(self, scores: T, planes: T) -> T:
        """Appends the scores of the indices whose move depends on the board: see `moves.BoardMoves`."""
        ops, runs = self.ops, moves.board_moves()
        usual = ops.take_runs(scores, runs.usual, "policy_usual")
        special = ops.take_runs(scores, runs.special, "policy_special")
        is_special = ops.take_runs(ops.flatten_board(planes, "planes_flat"), runs.pieces, "policy_pieces")
        difference = ops.add(special, ops.scale(usual, -1.0, "policy_usual_negated"), "policy_difference")
        chosen = ops.add(usual, ops.multiply(is_special, difference, "policy_change"), "policy_chosen")
        return ops.join(scores, chosen, "policy_all_scores")

    def pooled_value(self, x: T, head: PooledValue) -> T:
        x = self.norm(self.ops.token_mean(x, f"{head.name}_mean"), head.norm)
        return self.ops.dense(self.layer(x, head.hidden, Activation.RELU), head.output)

    def readout(self, x: T, head: Readout) -> T:
        flatten = self.ops.flatten_board if isinstance(head.embedding, Conv) else self.ops.flatten_tokens
        x = flatten(self.layer(x, head.embedding), f"{head.name}_flat")
        if head.hidden:
            x = self.layer(x, head.hidden)
        return self.layer(x, head.output, head.final_activation)

    def layer(self, x: T, layer: Conv | Dense, activation: Activation | None = None) -> T:
        """Applies a layer and an activation, which is the net's own unless another is given."""
        x = self.ops.conv(x, layer) if isinstance(layer, Conv) else self.ops.dense(x, layer)
        if activation is Activation.NONE:
            return x
        return self.ops.activate(x, activation or self.activation, activated(layer))

    def query(self, x: T, layer: Dense, depth: int) -> T:
        # Scaling before the product rather than after it leaves fp16 more room.
        return self.scale(self.ops.dense(x, layer), depth**-0.5, f"{layer.name}_scaled")

    def norm(self, x: T, layer: Norm) -> T:
        normalize = self.ops.layer_norm if layer.beta else self.ops.rms_norm
        return normalize(self.scale(x, layer.input_scale, f"{layer.name}_scaled"), layer)

    def scale(self, x: T, factor: float, name: str) -> T:
        return x if factor == 1 else self.ops.scale(x, factor, name)
