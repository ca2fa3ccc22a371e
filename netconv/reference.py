"""The one run of a conversion's source, which serves both fp16 rescaling and verification."""

from dataclasses import dataclass

from netconv import progress
from netconv.errors import warn
from netconv.model.contract import Outputs
from netconv.model.net import Net
from netconv.model.rescale import FP16_MAX, rescale
from netconv.model.tensor import Array
from netconv.targets.runnable import Runnable, runnable_net
from netconv.targets.tensorflow.model import TensorFlowModel
from netconv.verification.comparison import Comparison, Report
from netconv.verification.evaluation import Batch
from netconv.verification.positions import builtin_positions

_FEWEST_POSITIONS, _MOST_POSITIONS = 6, 32
_WORK = 400_000_000  # parameters times positions: about a second. Counted, since timing is not reproducible.


@dataclass(frozen=True)
class Reference:
    precision: str
    batch: Batch
    outputs: Outputs[Array]
    peaks: dict[str, float]

    @staticmethod
    def measure(source: Net | TensorFlowModel, input_format: int, thorough: bool = False) -> "Reference":
        """`thorough` takes all built-in positions, whatever the time."""
        progress.report("running the source")
        if isinstance(source, Net):
            model, parameters = runnable_net(source), source.file.parameters
        else:
            model, parameters = source.runnable(), source.parameters
        count = min(max(_WORK // max(parameters, 1), _FEWEST_POSITIONS), _MOST_POSITIONS)
        batch = Batch.of(builtin_positions(None if thorough else count), input_format)
        return Reference(model.precision, batch, model.run(batch.planes), model.peaks)

    def rescale(self, net: Net) -> tuple[Net, tuple[str, ...]]:
        """The net as fp16 can hold it, and the names of the layers that were scaled."""
        result = rescale(net, self.peaks)
        if result.at_risk:
            # The first to overflow is the cause; the later ones only inherit its size.
            name, peak = max(result.at_risk.items(), key=lambda item: item[1] > FP16_MAX)
            others = f" (and {len(result.at_risk) - 1} more)" if len(result.at_risk) > 1 else ""
            where = "beyond" if peak > FP16_MAX else "near"
            warn(
                f"{net.file.path}: {name} reaches {peak:,.0f}{others}, {where} what "
                "fp16 holds, and cannot be rescaled; use --precision fp32"
            )
        return result.net, result.layers

    def compare(self, model: Runnable) -> Report:
        comparison = Comparison(model, self.precision)
        comparison.add(self.batch, self.outputs)
        return comparison.report()


def warn_of_hidden_overflow(model: Runnable, peaks: dict[str, float], name: object) -> None:
    """ONNX Runtime's CPU provider widens fp16 between operators, so there an overflow does not show."""
    if model.kind in ("onnx", "wrapped") and model.precision == "fp16" and not model.metadata.rescaled:
        for layer, peak in peaks.items():
            if peak > FP16_MAX:
                warn(
                    f"{name}: {layer} reaches {peak:,.0f}, which will overflow on hardware that computes in "
                    "fp16; let netconv rescale it, or use fp32"
                )
                return
