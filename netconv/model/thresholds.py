"""How far a model may be from its net. docs/verification.md gives the reasons and the measurements."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    # Beyond any of these in the worst position, a model has drifted.
    logit: float
    logit_share: float  # of the net's largest logit, where that allows more: rounding is relative
    value: float
    moves_left: float
    # Beyond any of these on average, it is broken.
    broken_kl: float
    broken_value: float
    # Two moves whose logits are this near count as equally good.
    tie: float = 0.05

    def logit_limit(self, largest_logit: float) -> float:
        return max(self.logit, self.logit_share * largest_logit)


_EIGHT_BITS = Thresholds(0.8, 0.2, 0.3, 20.0, broken_kl=0.5, broken_value=0.3)
# From the strictest to the loosest.
THRESHOLDS = {
    "fp32": Thresholds(1e-3, 2.5e-4, 3e-4, 0.02, broken_kl=0.005, broken_value=0.02, tie=0.01),
    "linear16": Thresholds(0.04, 0.01, 0.02, 1.0, broken_kl=0.02, broken_value=0.05),
    "fp16": Thresholds(0.04, 0.01, 0.02, 1.0, broken_kl=0.02, broken_value=0.05),
    "palette8": Thresholds(0.2, 0.05, 0.05, 5.0, broken_kl=0.2, broken_value=0.2),
    "bf16": Thresholds(0.32, 0.08, 0.16, 8.0, broken_kl=0.2, broken_value=0.2),
    "int8": _EIGHT_BITS,  # weights that are stored in bytes
    "integer": _EIGHT_BITS,  # arithmetic in bytes, which users know as the precision int8
    "palette6": Thresholds(0.8, 0.2, 0.3, 20.0, broken_kl=1.0, broken_value=0.5),
    "palette4": Thresholds(4.0, 1.0, 0.8, 80.0, broken_kl=3.0, broken_value=0.8),
    "auto": Thresholds(4.0, 1.0, 0.8, 80.0, broken_kl=3.0, broken_value=0.8),
}

# The mean error over all 1858 logits, as a share of their spread, from which a model is of another net.
ANOTHER_NET = 0.4
# Compression errs more on a made-up input than on a position.
LOSSY_PROBE_FACTOR = 4


def loosest(*kinds: str | None) -> str:
    """The precision or compression that decides, of those that took part."""
    return max(filter(None, kinds), key=list(THRESHOLDS).index)


def is_lossy(level: str) -> bool:
    """Whether a right model of this kind may play differently."""
    return level not in ("fp32", "linear16", "fp16")
