"""`netconv uci`"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Download, Place
from netconv.cli import common, terminal
from netconv.support.streams import reserve_standard_output


@common.command(
    "uci",
    """netconv uci maia-1500
    netconv uci maia3-5m --rating 1200 --launcher maia-1200.sh""",
)
@click.argument("net", metavar="NET|MODEL", type=common.NET)
@click.option("--rating", type=int, metavar="N", help="The level that a Maia-3 starts at.  [default: 1500]")
@click.option("--temperature", type=float, metavar="X", help="0 plays the first choice.  [default: 0.8]")
@click.option(
    "--launcher", type=common.PATH, metavar="FILE", help="Write a script that starts this engine, and exit."
)
@common.force_option
@common.head_options
@common.input_format_option
def uci(
    net: Place,
    rating: int | None,
    temperature: float | None,
    launcher: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Play a net in a chess GUI or as a bot: a UCI engine that does not search."""
    from netconv.formats.opening import fetched
    from netconv.inference.model import Model
    from netconv.uci.abilities import abilities_of
    from netconv.uci.engine import Engine
    from netconv.uci.launcher import write_launcher
    from netconv.uci.options import Options

    @cache
    def load() -> Model:
        with common.showing_progress():
            model = Model(net, **flags)
            model.predict("startpos", rating)  # This starts the runtime, so that no move has to wait for it.
        return model

    if click.get_current_context().obj == common.OWN_PROCESS:
        reserve_standard_output()
    abilities = abilities_of(net if isinstance(net, Download) else fetched(net))
    options = Options(abilities, rating, temperature)
    if launcher or (rating is not None and not abilities.takes_ratings):
        load()  # A GUI would hide the error.
    if launcher:
        given = {"rating": rating, "temperature": temperature, **flags}
        words = [f"--{name.replace('_', '-')}={x}" for name, x in given.items() if x is not None]
        write_launcher(launcher, net, words, force)
        terminal.say(f"Wrote {launcher}; add it to your chess program as a UCI engine")
        return
    commands = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
    for lines in Engine(net.name, load, options).answers(commands):
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        sys.stdout.flush()
