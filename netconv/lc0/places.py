"""Where an Lc0 file keeps each of netconv's layers. The reader and the writer both go by these tables."""

import re
from typing import Generic, NamedTuple, TypeVar

from netconv.lc0.fields import Fields

F = TypeVar("F", bound=Fields)

# A path begins at one of the messages of `Places` or, for a part of a block or an encoder, inside that.
LISTS = {"block": "weights.residual", "encoder": "weights.encoder", "policy_encoder": "policy.pol_encoder"}
CONVS = {
    "input_conv": "weights.input",
    "conv1": "conv1",
    "conv2": "conv2",
    "policy_hidden": "policy.policy1",
    "policy_embedding": "policy.policy",
    "policy_output": "policy.policy",
    "value_embedding": "value.value",
    "moves_left_embedding": "weights.moves_left",
}
# The braces stand for the file's word for a tensor's role. A layer without them has only a weight.
ROLES = {"weight": "w", "bias": "b", "gamma": "gammas", "beta": "betas", "multiply": "mult", "add": "add"}
LAYERS = {
    "se": "se",
    "se_squeeze": "se.{}1",
    "se_gate": "se.{}2",
    "se_shift": "se.{}2",
    "embedding_preprocess": "weights.ip_emb_preproc_{}",
    "embedding": "weights.ip_emb_{}",
    "embedding_norm": "weights.ip_emb_ln_{}",
    "embedding_gates": "weights.ip_{}_gate",
    "embedding_ffn_hidden": "weights.ip_emb_ffn.dense1_{}",
    "embedding_ffn_output": "weights.ip_emb_ffn.dense2_{}",
    "embedding_ffn_norm": "weights.ip_emb_ffn_ln_{}",
    **{f"attention_{role}": f"mha.{role[0]}_{{}}" for role in ("query", "key", "value")},
    **{f"attention_{role}_relative": f"mha.rpe_{role[0]}" for role in ("query", "key", "value")},
    "attention_output": "mha.dense_{}",
    "attention_norm": "ln1_{}",
    "smolgen": "mha.smolgen",
    "smolgen_compress": "mha.smolgen.compress",
    "smolgen_dense1": "mha.smolgen.dense1_{}",
    "smolgen_norm1": "mha.smolgen.ln1_{}",
    "smolgen_dense2": "mha.smolgen.dense2_{}",
    "smolgen_norm2": "mha.smolgen.ln2_{}",
    "smolgen_shared": "weights.smolgen_w",
    "ffn_hidden": "ffn.dense1_{}",
    "ffn_output": "ffn.dense2_{}",
    "ffn_norm": "ln2_{}",
    "policy_embedding": "shared_policy.ip_pol_{}",
    "policy_output": "shared_policy.ip_pol_{}",
    "policy_query": "policy.ip2_pol_{}",
    "policy_key": "policy.ip3_pol_{}",
    "policy_promotion": "policy.ip4_pol_w",
    "value_embedding": "value.ip_val_{}",
    "value_hidden": "value.ip1_val_{}",
    "value_output": "value.ip2_val_{}",
    "moves_left_embedding": "weights.ip_mov_{}",
    "moves_left_hidden": "weights.ip1_mov_{}",
    "moves_left_output": "weights.ip2_mov_{}",
}
# The file has (offset, depth, head), and its offsets all lead from the key's square to the query's.
RELATIVE_AXES = {"rpe_q": (2, 1, 0), "rpe_k": (2, 1, 0), "rpe_v": (2, 0, 1)}


class Places(NamedTuple, Generic[F]):
    weights: F
    policy: F
    shared_policy: F  # It holds the policy's first dense layer, which several heads may share.
    value: F

    def find(self, name: str, table: dict[str, str] = LAYERS) -> tuple[F, str]:
        """Returns the message that holds a layer, and the layer's field in it."""
        if part := re.fullmatch(r"(\D+)(\d+)_(.+)", name):
            return self.follow(f"{LISTS[part[1]]}.{part[2]}.{table[part[3]]}")
        return self.follow(table[name])

    def follow(self, path: str) -> tuple[F, str]:
        first, *steps, field = path.split(".")
        owner: F = getattr(self, first)
        for step in steps:
            owner = owner.child(step)
        return owner, field

    def head_count(self, name: str) -> tuple[F, str]:
        """Finds the number of attention heads for a layer of the body or of the policy."""
        return self.follow("policy.pol_headcount" if name.startswith("policy") else "weights.headcount")
