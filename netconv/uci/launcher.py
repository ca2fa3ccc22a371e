"""Writes a script that starts the engine, for GUIs that cannot pass arguments."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from netconv.catalog.locating import Download, Place, cache_folder
from netconv.errors import NetconvError, OptionError, about
from netconv.output.files import writing_file


def write_launcher(output: Path, net: Place, flags: Sequence[str], force: bool) -> None:
    """The script works from any folder, and without the user's shell settings."""
    is_batch_file = output.suffix.lower() in (".bat", ".cmd")
    if str(output) == "-" or (os.name == "nt" and not is_batch_file):
        raise OptionError("--launcher must name a file, and on Windows one that ends in .bat")
    # A name could be taken for a file in the GUI's folder, and another address may hold a secret.
    place = net.url if isinstance(net, Download) and net.published else str(Path(net).absolute())
    # With -P, Python imports nothing from the GUI's folder.
    command = [sys.executable, "-P", "-m", "netconv", "uci", place, *flags]
    with about(output):
        script = (_batch_file if is_batch_file else _shell_script)(command, str(cache_folder()))
    with writing_file(output, [Path(net)], force) as new:
        new.write_bytes(os.fsencode(script))
    with about(output):
        mode = output.stat().st_mode
        output.chmod(mode | (mode & 0o444) >> 2)  # Whoever may read it may run it.


def _shell_script(command: list[str], cache: str) -> str:
    return f"#!/bin/sh\nexport NETCONV_CACHE={shlex.quote(cache)}\nexec {shlex.join(command)}\n"


def _batch_file(command: list[str], cache: str) -> str:
    def quoted(word: str) -> str:
        if set(word) & set('"\r\n\x1a'):
            raise NetconvError(f"a batch file cannot hold {word!r}; rename that file")
        return '"' + word.replace("%", "%%") + '"'

    lines = [
        "@echo off",
        "setlocal DisableDelayedExpansion",
        "chcp 65001 <nul >nul",  # The rest is UTF-8. Without `<nul`, chcp would eat the GUI's first commands.
        f"set {quoted(f'NETCONV_CACHE={cache}')}",
        " ".join(map(quoted, command)),
    ]
    return "".join(f"{line}\r\n" for line in lines)
