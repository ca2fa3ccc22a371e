"""How far a model may be from its net. docs/verification.md gives the reasons and the measurements."""

from dataclasses import dataclass, field

from netconv.model.scheme import Arithmetic, Scheme, Storage


@dataclass(frozen=True, order=True)
class Thresholds:
    """Thresholds are ordered by their numbers, so the larger of two is the looser."""

    name: str = field(compare=False)
    # A model drifts if its worst position is beyond one of these.
    logit: float
    logit_share: float  # Rounding is relative, so this share of the net's largest logit is allowed too.
    value: float
    moves_left: float
    # A model is broken if its mean error is beyond one of these.
    broken_kl: float
    broken_value: float

    def logit_limit(self, largest_logit: float) -> float:
        return max(self.logit, self.logit_share * largest_logit)

    @property
    def is_lossy(self) -> bool:
        """Whether a right model of this kind may play differently from its net."""
        return self > FP16


FP16 = Thresholds("fp16", 0.04, 0.01, 0.02, 1.0, broken_kl=0.02, broken_value=0.05)
_INT8 = Thresholds("int8", 0.8, 0.2, 0.3, 20.0, broken_kl=0.5, broken_value=0.3)
_OF_ARITHMETIC = {
    Arithmetic.FP32: Thresholds("fp32", 1e-3, 2.5e-4, 3e-4, 0.02, broken_kl=0.005, broken_value=0.02),
    Arithmetic.FP16: FP16,
    Arithmetic.BF16: Thresholds("bf16", 0.32, 0.08, 0.16, 8.0, broken_kl=0.2, broken_value=0.2),
    Arithmetic.INT8: _INT8,
}
_OF_STORAGE = {
    Storage.LINEAR16: Thresholds("linear16", 0.04, 0.01, 0.02, 1.0, broken_kl=0.02, broken_value=0.05),
    Storage.FP16: FP16,
    Storage.PALETTE8: Thresholds("palette8", 0.2, 0.05, 0.05, 5.0, broken_kl=0.2, broken_value=0.2),
    Storage.INT8: _INT8,
    Storage.PALETTE6: Thresholds("palette6", 0.8, 0.2, 0.3, 20.0, broken_kl=1.0, broken_value=0.5),
    Storage.PALETTE4: Thresholds("palette4", 4.0, 1.0, 0.8, 80.0, broken_kl=3.0, broken_value=0.8),
    Storage.AUTO: Thresholds("auto", 4.0, 1.0, 0.8, 80.0, broken_kl=3.0, broken_value=0.8),
}

# A model is of another net if its mean error over all 1858 logits passes this share of their spread.
ANOTHER_NET = 0.4
# Quantization is calibrated on games, so it errs this many times more on probes and on rare positions.
LOSSY_FACTOR_OUTSIDE_GAMES = 4


def thresholds_for(*schemes: Scheme) -> Thresholds:
    """The loosest thresholds of all that took part in a comparison."""
    of_storage = [_OF_STORAGE[scheme.storage] for scheme in schemes if scheme.storage]
    return max([_OF_ARITHMETIC[scheme.arithmetic] for scheme in schemes] + of_storage)
