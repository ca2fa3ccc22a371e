"""Decides where an output goes, and says when its name would mislead."""

import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from netconv.catalog.locating import Place, is_in_cache
from netconv.errors import OptionError, about, warn
from netconv.formats.format import Format
from netconv.formats.opening import PathLike
from netconv.formats.registry import FORMATS, format_of
from netconv.output.replacing import refuse_folder


def names_a_folder(output: PathLike, format: Format) -> bool:
    """Whether `-o` names a folder to write into, and not a model that is itself a folder."""
    path = Path(output)
    with about(path):
        if path.is_dir():
            return not format_of(path) and not path.name.endswith(format.suffix)
    return os.fspath(output).endswith(("/", os.sep))


def output_path(source: Path | None, output: PathLike | None, format: Format) -> Path:
    """Raises if the model is a file and a folder is in its place."""
    path = _path_for(source, output, format)
    if not format.folder_entries:
        refuse_folder(path)
    return path


def _path_for(source: Path | None, output: PathLike | None, format: Format) -> Path:
    if output is not None and not names_a_folder(output, format):
        return Path(output)
    if source is None:
        raise OptionError("a Keras model in memory needs an output path that is not a folder")
    named = source if source.name not in ("", "..") else Path(os.path.realpath(source))
    beside = Path() if is_in_cache(named) else named.parent
    return (beside if output is None else Path(output)) / (named.name + format.suffix)


def plan_outputs(sources: Sequence[Place], output: str | None, format: Format) -> list[Path]:
    """Gives the output of each source. Raises if two are the same path or one would overwrite a source."""
    if len(sources) > 1 and output is not None and not names_a_folder(output, format):
        raise OptionError(f"with several nets, -o must name a folder: one that exists, or {output}/")
    outputs = [_path_for(Path(source), output, format) for source in sources]
    inputs = {_place(source): source for source in sources}
    taken: dict[str, Place] = {}
    for source, path in zip(sources, outputs, strict=True):
        place = _place(path)
        if place in taken:
            raise OptionError(f"{taken[place]} and {source} would both be written to {path}")
        if inputs.get(place, source) != source:
            raise OptionError(f"the output of {source} would overwrite the input {inputs[place]}")
        taken[place] = source
    return outputs


def _place(path: PathLike) -> str:
    """Gives the same text for paths that this system takes for the same file."""
    real = os.path.realpath(path)
    return real if sys.platform == "linux" else unicodedata.normalize("NFC", real).casefold()


def warn_of_misleading_name(output: Path, format: Format) -> None:
    """This is only a warning, since a build tool may need any name."""
    fitting = [other for other in FORMATS if output.name.lower().endswith(other.suffix)]
    if fitting and format.name not in [other.name for other in fitting]:
        named, own = (f"`netconv {x.command}`" for x in (fitting[0], format))
        warn(f"{output}: is named like the output of {named}, but is that of {own}")
    elif re.search(r"\.(mlmodelc?|tflite|h5|pt)$", output.name) or (
        output.name.endswith(".gz") and not format.suffix.endswith(".gz")
    ):
        warn(f"{output}: is not a {output.suffix} file; the usual name ends in {format.suffix}")


def naming_advice(output: Path, format: Format) -> list[str]:
    """Some libraries need the usual suffix. Other names are allowed, since build tools rename outputs."""
    if format.needs_suffix and output.suffix != format.suffix:
        return [f"{format.needs_suffix} will open it only under a name that ends in {format.suffix}"]
    return []
