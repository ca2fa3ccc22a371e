"""Chooses where a tuned net goes, records what tuning did in it, and writes it without ever losing it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from netconv.convert.destinations import output_path
from netconv.convert.pipeline import convert
from netconv.convert.replacing import why_keep_model, why_keep_trained
from netconv.convert.result import Conversion
from netconv.encoding.encoding import encoding_of
from netconv.errors import NetconvError, OptionError
from netconv.formats.format import Format
from netconv.formats.lc0.format import NATIVE
from netconv.formats.opening import PathLike
from netconv.formats.tensorflow.format import KERAS
from netconv.model.contract import Metadata, storable
from netconv.model.net import Net, NetFile
from netconv.output.replacing import require_replaceable
from netconv.output.staging import staged
from netconv.tuning.result import Change

_NET_SUFFIX = re.compile(r"(?<=.)\.((pb|txt)(\.gz)?|pt|safetensors|keras)$")
_SUFFIXES = {NATIVE.name: ".tuned.pb.gz", KERAS.name: ".tuned.keras"}


def format_for(net: Net, output: PathLike | None) -> Format:
    name = "" if output is None else os.fspath(output)
    is_for_lc0 = encoding_of(net.input_format).is_playable_by_lc0
    if not is_for_lc0 and name.endswith((".pb", ".gz")):
        raise OptionError("Lc0 cannot play a Maia-3, so it is tuned into a Keras model; name a .keras file")
    return NATIVE if is_for_lc0 and not name.endswith(KERAS.suffix) else KERAS


def checked_destination(
    base: Path | None, games: Sequence[Path], output: PathLike | None, format: Format, force: bool
) -> Path:
    """Raises now, and not after the training, if the net must not or cannot be written."""

    def why_keep(path: Path) -> str | None:
        return why_keep_model(path, format) or why_keep_trained(path, format)

    named = base and base.with_name(_NET_SUFFIX.sub("", base.name))
    destination = output_path(named, output, replace(format, suffix=_SUFFIXES[format.name]))
    require_replaceable(destination, why_keep, [base, *games], force)
    with staged(destination, format.suffix):
        return destination


def with_record(net: Net, base: NetFile, files: Iterable[str], games: int, top_1: Change) -> Net:
    """Adds the tuning's metadata. The files of an earlier tuning stay in it, since the net has seen them."""
    earlier = Metadata.from_entries(base.provenance).tuned_files
    record = replace(
        Metadata.origin_of(base),
        tuned_from=storable(base.path.name),
        tuned_from_sha256=base.sha256,
        tuned_games=str(games),
        tuned_top_1_before=f"{top_1.before:.6f}",
        tuned_top_1_after=f"{top_1.after:.6f}",
        tuned_files=",".join(sorted({*earlier.split(","), *files} - {""})),
    )
    return replace(net, file=replace(net.file, provenance=record.entries()))


def save(net: Net, format: Format, destination: Path, force: bool) -> Conversion:
    """If the destination fails, the error says where the net was kept instead."""
    try:
        return convert(format, net, destination, format.options(force=force))
    except NetconvError as error:
        kept = _rescue(net, format, destination)
        outcome = f"The tuned net was kept as {kept}" if kept else "No other folder could take the tuned net"
        raise NetconvError(f"{error.cause}. {outcome}", destination) from error


def _rescue(net: Net, format: Format, destination: Path) -> Path | None:
    """Writes the net into a new folder, in the first place that works. None is the temporary folder."""
    for parent in (destination.parent, os.curdir, None):
        try:
            folder = Path(tempfile.mkdtemp(prefix="netconv-tuned-", dir=parent)).absolute()
        except OSError:
            continue
        try:
            return convert(format, net, folder / destination.name, format.options(verify=False)).path
        except NetconvError:
            shutil.rmtree(folder, ignore_errors=True)
    return None
