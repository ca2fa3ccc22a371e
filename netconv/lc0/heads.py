"""Finds and reads the policy, value and moves-left heads."""

from dataclasses import dataclass

from netconv.errors import NetconvError
from netconv.lc0.encoders import EncoderReader, Omissions
from netconv.lc0.enums import ATTENTION_POLICY, CONVOLUTION_POLICY, Settings
from netconv.lc0.fields import Fields
from netconv.model.contract import POLICY_SIZE
from netconv.model.layers import Activation, AttentionPolicy, Conv, ConvPolicy, Dense, Policy, Readout
from netconv.model.moves import CONVOLUTION_CHANNELS

# The first of each is the default.
HEAD_NAMES = {"policy": ("vanilla", "optimistic", "soft", "opponent"), "value": ("winner", "q", "st")}
_UNNAMED_HEAD_FIELDS = {"policy": ("policy", "ip2_pol_w"), "value": ("ip1_val_w", "ip2_val_w")}


def find_heads(weights: Fields, kind: str) -> dict[str, Fields]:
    """The heads of this kind that have tensors. An unnamed head goes by the default name."""
    names, group = HEAD_NAMES[kind], weights.child(f"{kind}_heads")
    heads = {name: group.child(name) for name in names if group.has(name)}
    if not heads or any(weights.has(field) for field in _UNNAMED_HEAD_FIELDS[kind]):
        return {names[0]: weights, **heads}
    return heads


def choose_head(heads: dict[str, Fields], kind: str, name: str | None) -> str:
    name = HEAD_NAMES[kind][0] if name is None else name
    if name not in heads:
        raise NetconvError(f"has no {kind} head {name!r}; its {kind} heads are: {', '.join(heads)}")
    return name


@dataclass(frozen=True)
class HeadReader:
    weights: Fields
    settings: Settings
    shared_smolgen: Dense | None
    width: int
    on_transformer: bool

    def policy(self, head: Fields) -> Policy:
        if self.settings.policy == ATTENTION_POLICY:
            return self._attention_policy(head)
        if self.on_transformer:
            raise NetconvError("a transformer needs the attention policy, but the net names another")
        if self.settings.policy == CONVOLUTION_POLICY:
            hidden = head.conv("policy_hidden", "policy1", self.width, kernel=3)
            output = head.conv("policy_output", "policy", hidden.outputs, 3, CONVOLUTION_CHANNELS)
            return ConvPolicy(hidden, output)
        embedding = head.conv("policy_embedding", "policy", self.width, kernel=1)
        dense = self._ip_pol_owner(head).dense("policy_output", "ip_pol", 64 * embedding.outputs, POLICY_SIZE)
        return Readout("policy", embedding, None, dense, Activation.NONE)

    def value(self, name: str, head: Fields) -> Readout:
        size = self.value_size(name, head)
        return self._readout("value", head, "val", size, Activation.NONE if size == 3 else Activation.TANH)

    def value_size(self, name: str, head: Fields) -> int:
        """The net's enum speaks for the default head. The others may differ, and their own size decides."""
        if name != HEAD_NAMES["value"][0] and head.size("ip2_val_b") in (1, 3):
            return head.size("ip2_val_b")
        return 3 if self.settings.has_wdl else 1

    def moves_left(self) -> Readout | None:
        if not self.settings.has_moves_left:
            return None
        return self._readout("moves_left", self.weights, "mov", 1, Activation.RELU)

    def _readout(self, name: str, head: Fields, stem: str, outputs: int, final: Activation) -> Readout:
        embedding: Conv | Dense
        if self.on_transformer:
            embedding = head.dense(f"{name}_embedding", f"ip_{stem}", self.width)
        else:
            embedding = head.conv(f"{name}_embedding", name, self.width, kernel=1)
        hidden = head.dense(f"{name}_hidden", f"ip1_{stem}", 64 * embedding.outputs)
        output = head.dense(f"{name}_output", f"ip2_{stem}", hidden.outputs, outputs)
        return Readout(name, embedding, hidden, output, final)

    def _attention_policy(self, head: Fields) -> AttentionPolicy:
        activation = self.settings.activation if self.on_transformer else Activation.SELU
        embedding = self._ip_pol_owner(head).dense("policy_embedding", "ip_pol", self.width)
        omitted = Omissions.of(head.children("pol_encoder"))
        if self.on_transformer:
            omitted &= Omissions.of_body(self.weights)
        reader = EncoderReader(
            self.settings, self.shared_smolgen, embedding.outputs, 1.0, activation, omitted
        )
        encoders = reader.encoders("policy_encoder", head, "pol_encoder", "pol_headcount")
        query = head.dense("policy_query", "ip2_pol", embedding.outputs)
        key = head.dense("policy_key", "ip3_pol", embedding.outputs, query.outputs)
        # The fourth row is added to each of the three pieces' rows, which can be done once, here.
        offsets = head.tensor("ip4_pol_w", 4, key.outputs).map(lambda w: w[:3] + w[3], (3, key.outputs))
        promotion = Dense("policy_promotion", offsets, None)
        return AttentionPolicy(embedding, activation, encoders, query, key, promotion)

    def _ip_pol_owner(self, head: Fields) -> Fields:
        owners = (head, self.weights.child("policy_heads"), self.weights)
        return next((owner for owner in owners if owner.has("ip_pol_w")), head)
