"""Opens an `.aimodel` in Apple's own runtime, which also runs on Linux."""

import asyncio
import contextvars
import hashlib
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, get_args

import coreai.runtime
import numpy as np
from coreai.authoring import AIModelAsset

from netconv.errors import NetconvError, explained
from netconv.formats.coreai.format import HASH_FILE, METADATA_FILE, PROGRAM_FILE, CoreAICompression
from netconv.formats.coreai.stored import StoredWeights
from netconv.formats.damage import damaged, require_part, require_planes
from netconv.model.contract import CONTRACT, Metadata
from netconv.model.scheme import Scheme
from netconv.model.tensor import Array
from netconv.runtime.runnable import Needs, Quirks, Runnable
from netconv.runtime.wdl import WdlReader
from netconv.support import frameworks, progress

# This was measured on Linux, for towers and transformers alike.
_SECONDS_PER_PARAMETER = 1e-7


def load_model(path: Path) -> Runnable:
    _require_whole(path)
    with frameworks.quiet(), explained("Core AI cannot load the model"):
        asset = AIModelAsset.load(path)
        summary, metadata = asset.summary(), Metadata.from_entries(asset.metadata.creator_defined_metadata)
    if "main" not in summary.function_names:
        raise NetconvError(f"has no function `main`, only {', '.join(summary.function_names)}")
    outputs = tuple(name for name, _ in summary.function_outputs("main"))
    CONTRACT.require([name for name, _ in summary.function_inputs("main")], outputs)
    functions = _functions_by_batch(summary)

    async def run(batches: list[Array]) -> list[Mapping[str, Array]]:
        results: list[Mapping[str, Array]] = []
        async with asset.executable() as model:
            function = model.load_function(functions[len(batches[0])])
            for planes in batches:
                progress.report("running the model", len(results) / len(batches))
                given = {CONTRACT.planes: coreai.runtime.NDArray(np.ascontiguousarray(planes, np.float32))}
                results.append({name: x.numpy().copy() for name, x in (await function(given)).items()})
        return results

    def compute(batches: list[Array]) -> list[Mapping[str, Array]]:
        pool = ThreadPoolExecutor(1)  # The caller's thread may already run an event loop, as in a notebook.
        try:
            with frameworks.quiet(), explained("Core AI cannot run the model"):
                return pool.submit(contextvars.copy_context().run, asyncio.run, run(batches)).result()
        finally:
            pool.shutdown(wait=False)  # After Ctrl-C, an input may still take many seconds.

    # Only macOS 27 has the system's framework, which chooses the device itself.
    is_system = coreai.runtime._use_os_coreai
    parameters = sum(count for _, count in summary.storage_types)
    compression = metadata.compression if metadata.compression in get_args(CoreAICompression) else None
    return Runnable(
        "Core AI" if is_system else "Apple's Core AI runtime, on the CPU",
        Scheme.of("fp16" if "Float16" in summary.compute_types else "fp32", compression),
        metadata,
        CONTRACT,
        outputs,
        compute,
        tuple(functions),
        find_weights=StoredWeights(asset),
        wdl_reader=WdlReader.of(path, metadata, CONTRACT.softmaxed),
        quirks=Quirks(seconds_per_input=0 if is_system else parameters * _SECONDS_PER_PARAMETER),
        find_needs=lambda: Needs("iOS 27 / macOS 27"),
    )


def _require_whole(path: Path) -> None:
    for name in (PROGRAM_FILE, HASH_FILE, METADATA_FILE):
        require_part(path / name, name)
    with (path / PROGRAM_FILE).open("rb") as program:
        if hashlib.file_digest(program, "sha256").digest() != (path / HASH_FILE).read_bytes():
            raise damaged(f"{PROGRAM_FILE} is cut short or garbled, since it does not fit {HASH_FILE}")


def _functions_by_batch(summary: Any) -> dict[int, str]:
    """Lists `main` first. The summary gives shapes only as text."""
    functions: dict[int, str] = {}
    for name in ["main", *(x for x in summary.function_names if re.fullmatch(r"batch_\d+", x))]:
        planes, description = summary.function_inputs(name)[0]
        shape = [int(size) for size in re.findall(r"\d+", description.partition(",")[2])]
        require_planes(planes, shape)
        functions.setdefault(shape[0], name)
    return functions
