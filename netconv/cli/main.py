"""The `netconv` command."""

import io
import sys

import click

from netconv.cli import (
    check,
    compare,
    convert,
    evaluate,
    info,
    nets,
    process,
    score,
    terminal,
    tune,
    uci,
    vectors,
    verify,
)
from netconv.cli.common import OWN_PROCESS, debug_option
from netconv.cli.usage import Group
from netconv.formats.registry import FORMATS
from netconv.support import frameworks
from netconv.support.streams import open_closed_streams, reserve_standard_output
from netconv.version import VERSION

_LIBRARIES = dict.fromkeys(
    [*(name for format in FORMATS for name in format.libraries), "numpy", "protobuf", "chess"]
)


# `--help` lists the commands under these headings, and leaves out a heading that has none.
_JOBS: dict[str, list[click.Command]] = {
    "Get": [nets.nets, info.info],
    "Convert": [*convert.COMMANDS],
    "Check": [verify.verify, compare.compare, check.check, vectors.vectors],
    "Play": [uci.uci, *convert.KITS],
    "Study": [evaluate.evaluate, score.score, tune.tune],
}


def _print_versions(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if not value or context.resilient_parsing:
        return
    from importlib.metadata import distributions

    def version(name: str) -> str:
        return next((found.version for found in distributions(name=name)), "not installed")

    terminal.say(f"netconv {VERSION} on Python {sys.version.split()[0]}")
    terminal.say_table([(name, version(name)) for name in _LIBRARIES], indent="  ")
    context.exit()


@click.group(
    cls=Group,
    jobs=_JOBS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""netconv coreml maia-1500
        netconv onnx nets/*.pb.gz -o build/
        netconv eval maia-1100.pb.gz --moves "e4 e5"
    """,
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_versions,
    help="Show the versions of netconv and its libraries.",
)
@debug_option
def cli() -> None:
    """Convert Lc0 and Maia chess nets to Core ML, ONNX and TensorFlow, and verify the result."""


def main() -> None:
    open_closed_streams()
    if "--json" in sys.argv:
        reserve_standard_output()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    frameworks.HIDDEN_FROM_COREMLTOOLS += frameworks.FRONT_ENDS  # A conversion that needs them undoes this.
    with process.own_process():
        cli(prog_name="netconv", obj=OWN_PROCESS)
