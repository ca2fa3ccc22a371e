"""What the commands share: options, and turning an exception into a message and an exit code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from netconv.catalog.locating import Place, locate
from netconv.cli import process, terminal, usage
from netconv.cli.progress_bar import progress_bar
from netconv.errors import NetconvError, OptionError
from netconv.formats.options import MeasuredOptions, Options
from netconv.support import frameworks

F = TypeVar("F", bound=Callable[..., Any])
P = TypeVar("P", bound=Place)

_FAULTS_SHOWN = 100
OWN_PROCESS = "own process"  # This is the context's object when netconv was started as a program.

# Click must not check a path, since a missing net is a bad input (exit 1) and not a wrong call (exit 2).
PATH = click.Path(path_type=Path, readable=False)


class _NetType(click.Path):
    """A path, a name or an address. Nothing is downloaded until the net is opened."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return locate(value)
        except OptionError as error:
            self.fail(str(error), param, ctx)


NET = _NetType()


def _debug(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        process.enable_debugging()


debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_debug, help="Show tracebacks and library logs."
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only problems.")
positions_option = click.option(
    "--positions",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="A file of PGN, EPD, FEN lines or puzzles; - is standard input. It may be repeated.",
)


def json_option(help: str) -> Callable[[F], F]:
    return click.option("--json", "as_json", is_flag=True, help=help)


def games_option(help: str, metavar: str = "FILE") -> Callable[[F], F]:
    return click.option("--positions", type=PATH, multiple=True, required=True, metavar=metavar, help=help)


def players_option(help: str) -> Callable[[F], F]:
    return click.option("--player", "players", multiple=True, metavar="NAME", help=help)


def rating_option(help: str, flag: str = "--rating") -> Callable[[F], F]:
    return click.option(flag, type=float, metavar="N", help=help)


def flags_of(kind: type[Options], *names: str) -> Callable[[F], F]:
    """Gives a command the flags of a conversion's options: all, or those of some fields."""

    def decorate(function: F) -> F:
        for words, settings in reversed(kind.flags(*names)):
            function = click.option(*words, **settings)(function)
        return function

    return decorate


head_options = flags_of(Options, "policy_head", "value_head")
input_format_option = flags_of(MeasuredOptions, "input_format")


class Command(usage.Command):
    """Prints warnings and errors as single lines."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with terminal.warnings_to(terminal.warning):
                return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as failure:
            if frameworks.is_debugging():
                raise
            terminal.error(terminal.explain(failure))
            context.exit(exit_code(failure))


def command(name: str, examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    return lambda function: debug_option(click.command(name, cls=Command, epilog=examples)(function))


@contextmanager
def showing_progress(only: str | None = None, enabled: bool = True) -> Iterator[None]:
    """Shows every stage of the work. If short stages repeat within a long one, `only` names the long one."""
    with progress_bar(enabled) as show:

        def listener(stage: str, fraction: float) -> None:
            if only in (None, stage) or stage.startswith("downloading"):
                show("reading positions" if stage == "positions" else stage, fraction)

        with process.listening(listener):
            yield


@contextmanager
def reporting_faults() -> Iterator[Callable[[NetconvError], None]]:
    """Collects errors that do not stop the work, shows them after its results, and exits with 1."""
    shown: list[str] = []
    others = 0

    def report(fault: NetconvError) -> None:
        nonlocal others
        if len(shown) < _FAULTS_SHOWN:
            shown.append(str(fault))
        else:
            others += 1

    try:
        yield report
    finally:
        for message in shown + [f"and {others:,} more faults"] * bool(others):
            terminal.error(message)
    if shown:
        click.get_current_context().exit(1)


def for_each(paths: Sequence[P], work: Callable[[P], bool]) -> None:
    """A bad input does not stop the rest. `work` says whether its input passed, which sets the exit code."""
    code = 0
    for path in paths:
        try:
            code = max(code, 0 if work(path) else 1)
        except NetconvError as failure:
            if frameworks.is_debugging():
                raise
            terminal.error(str(failure))
            code = max(code, exit_code(failure))
    click.get_current_context().exit(code)


def exit_code(failure: Exception) -> int:
    return 2 if isinstance(failure, OptionError) else 1


def speed_up_coremltools() -> None:
    """Makes coremltools load faster. Only a command that never converts from TensorFlow may call this."""
    if click.get_current_context().obj == OWN_PROCESS:
        frameworks.hide_coremltools_front_ends()
