"""Verifies and times several models of one net. A model that fails costs only its own row."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from netconv.catalog.locating import locate
from netconv.comparing.plot import draw_sizes
from netconv.comparing.row import ComparedModel
from netconv.comparing.timing import Call, call_to_time, median_milliseconds
from netconv.comparing.variants import FORMAT_NAMES, Variant, usual_variants
from netconv.convert.pipeline import convert
from netconv.errors import NetconvError, NetconvWarning, OptionError, about, warn
from netconv.formats.opening import PathLike, SourceLike, open_source, path_of
from netconv.formats.options import Options
from netconv.formats.source import NetSource, Source
from netconv.games.files import OnFault
from netconv.games.positions import KeptPositions, Positions, kept_positions
from netconv.output.plots import require_plottable, writing_plot
from netconv.support import progress
from netconv.verification.verify import verify


def compare(
    net: SourceLike,
    models: Sequence[PathLike],
    *,
    format: str | None = None,
    positions: Positions | None = None,
    batch: int = 1,
    plot: Path | None = None,
    force: bool = False,
    policy_head: str | None = None,
    value_head: str | None = None,
    on_fault: OnFault | None = None,
) -> list[ComparedModel]:
    Options(batch=(batch,))  # This checks the size.
    if plot:
        require_plottable(plot)
    if models and format:
        warn("--format only chooses the variants that are made when no model is named")
    source, kept = open_source(net, policy_head, value_head), kept_positions(positions, on_fault)
    inputs = [source.path, *map(path_of, models), *(kept.paths if kept else ())]
    with writing_plot(plot, inputs, force) if plot else nullcontext() as figure:
        heads = {"policy_head": policy_head, "value_head": value_head}
        table = _Table(source.net if isinstance(source, NetSource) else net, source, kept, batch, heads)
        with TemporaryDirectory(prefix="netconv-") as folder:
            if models:
                measured = [table.measure(model) for model in models]
            else:
                variants = usual_variants(format or FORMAT_NAMES[0], source.net, batch, heads)
                measured = [table.make(x, Path(folder), x is variants[0]) for x in variants]
            times = median_milliseconds({i: call for i, (_, call) in enumerate(measured) if call})
        rows = [replace(row, milliseconds=times.get(i)) for i, (row, _) in enumerate(measured)]
        if figure:
            draw_sizes(figure, rows)
    return rows


@dataclass(frozen=True)
class _Table:
    """Its methods give a row that still lacks its time, and the call to time."""

    net: SourceLike
    source: Source
    positions: KeptPositions | None
    batch: int
    heads: dict[str, str | None]

    def make(self, variant: Variant, folder: Path, is_plain: bool) -> tuple[ComparedModel, Call | None]:
        path = folder / (variant.name.replace(" --", "-").replace(" ", "-") + variant.format.suffix)
        try:
            # What a conversion would warn of, such as a loss, shows in the row.
            with (
                warnings.catch_warnings(action="ignore", category=NetconvWarning),
                progress.within(variant.name),
            ):
                convert(variant.format, self.net, path, variant.options)
        except NetconvError as error:
            if is_plain:  # Then the fault is the net's or the system's, and every variant would fail.
                raise
            row, call = ComparedModel("", "broken", (f"cannot be made: {error.cause}",)), None
        else:
            row, call = self.measure(path, variant.name)
        return replace(row, model=variant.name, command=variant.command(str(self.source.name))), call

    def measure(self, path: PathLike, name: str = "") -> tuple[ComparedModel, Call | None]:
        row = ComparedModel(str(locate(path)), "broken")
        other_net: tuple[str, ...] = ()
        try:
            with progress.within(name or row.model), about(path):
                model = open_source(path, **self.heads)
                needs, other_net = model.runnable.find_needs(), self._other_net(model)
                row = replace(row, bytes=_size(Path(locate(path)), needs.files), needs=needs.system)
                report = verify(self.net, model, self.positions, None, None, **self.heads)
        except OptionError:
            raise
        except NetconvError as error:
            return replace(row, reasons=(*other_net, error.cause)), None
        row = replace(
            row,
            verdict=report.verdict,
            reasons=report.reasons if report.passed else (*other_net, *report.reasons),
            positions=report.positions,
            mean_kl=report.kl.mean,
            mean_value_error=report.value_error.mean,
            same_top_move=report.same_top_move,
        )
        return row, None if row.verdict == "broken" else self._call_to_time(model)

    def _call_to_time(self, model: Source) -> Call | None:
        try:
            return call_to_time(model, self.source.runnable.metadata, self.batch)
        except NetconvError as error:  # The verdict stands, since `verify` does not try this batch.
            warn(f"{model.name}: cannot be timed: {error.cause}")
            return None

    def _other_net(self, model: Source) -> tuple[str, ...]:
        """The likely cause, should the model fail."""
        made, own = model.runnable.metadata, self.source.runnable.metadata
        is_other = made.source_sha256 and own.source_sha256 and made.source_sha256 != own.source_sha256
        return (f"was made from another net, {made.source}",) if is_other else ()


def _size(path: Path, other_files: frozenset[Path]) -> int:
    return sum(file.stat().st_size for file in {path, *path.rglob("*"), *other_files} if file.is_file())
