"""Builds a kit in a hidden folder, and then moves it into place."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from netconv.convert.pipeline import convert
from netconv.convert.result import Conversion
from netconv.errors import OptionError
from netconv.formats.opening import SourceLike, fetched, open_source, path_of
from netconv.formats.options import Options
from netconv.games.positions import builtin_positions
from netconv.inference.model import Model
from netconv.inference.vectors import vector_lines
from netconv.kits.language import Kit, KitNet, Language
from netconv.kits.manifest import commit_kit, digests, require_replaceable_kit
from netconv.kits.names import file_name, named
from netconv.kits.notice import NOTICE, notice
from netconv.output.staging import staged
from netconv.support import progress
from netconv.support.digest import file_sha256

# Converts each net to its path, or raises.
ConvertAll = Callable[[list[tuple[SourceLike, Path]]], list[Conversion]]

# Building the kit's sources in place leaves these behind.
_BUILD_PRODUCTS = shutil.ignore_patterns("node_modules", ".build", "__pycache__")


def write_kit(
    language: Language,
    nets: Sequence[SourceLike],
    folder: Path,
    options: Options,
    convert_all: ConvertAll | None = None,
) -> Kit:
    """Without `convert_all`, the nets are converted here, one after the other."""
    start = time.perf_counter()
    if not nets:
        raise OptionError(f"a {language.title} needs at least one net")
    for net in nets:
        if isinstance(net, str | os.PathLike):
            fetched(net)  # A missing input must not leave an empty folder behind.
    by_name, inputs = named(nets), [*map(path_of, nets), *options.input_files]
    models = [f"{language.models}/{name}{language.format.suffix}" for name in by_name]
    require_replaceable_kit(folder, models, inputs, options.force)
    with staged(folder, "") as staging:
        root = staging.path
        jobs = [(net, root / model) for net, model in zip(by_name.values(), models, strict=True)]
        done = convert_all(jobs) if convert_all else [convert(language.format, *job, options) for job in jobs]
        shutil.copytree(
            language.sources, root, ignore=_BUILD_PRODUCTS, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        (root / language.vectors).mkdir(parents=True, exist_ok=True)
        kit_nets = [
            _add_net(name, net, conversion.path, root / language.vectors, options)
            for (name, net), conversion in zip(by_name.items(), done, strict=True)
        ]
        (root / NOTICE).write_text(notice(kit_nets), "utf-8")
        language.complete(root, kit_nets)
        size = commit_kit(staging, folder, inputs, options.force)
    in_place = [replace(x, path=folder / x.path.relative_to(root)) for x in done]
    return Kit(folder, size, time.perf_counter() - start, dict(zip(by_name, in_place, strict=True)))


def _add_net(name: str, net: SourceLike, path: Path, vectors: Path, options: Options) -> KitNet:
    progress.report("writing vectors")
    source, model = open_source(net, options.policy_head, options.value_head), open_source(path)
    metadata = model.runnable.metadata
    # A compressed model is meant to differ from its net, and would pass only at a useless tolerance.
    reference = model if model.runnable.scheme.compression else source
    # A kit is made to be published, so its vectors never hold the user's own positions.
    with (vectors / f"{name}.json").open("w") as file:
        file.writelines(
            vector_lines(Model(reference, input_format=int(metadata.input_format)), builtin_positions())
        )
    files = digests(path) if path.is_dir() else file_sha256(path)
    fingerprint = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    return KitNet(name, file_name(net), path, metadata, source.license, fingerprint)
