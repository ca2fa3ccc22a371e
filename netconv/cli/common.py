"""What the commands share: options, and turning an exception into a message and an exit code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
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
_faults: list[str] = []  # Beyond those that are shown, it only counts.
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


force_option = flags_of(Options, "force")
head_options = flags_of(Options, "policy_head", "value_head")
input_format_option = flags_of(MeasuredOptions, "input_format")


class Command(usage.Command):
    """Prints warnings and errors as single lines."""

    def invoke(self, context: click.Context) -> None:
        _faults.clear()
        code = 0
        try:
            with terminal.warnings_to(terminal.warning), ExitStack() as stack:
                stack.callback(_show_faults)  # They come before an error that stops the work.
                super().invoke(context)
        except click.exceptions.Exit as exit:
            code = exit.exit_code
        except (click.ClickException, BrokenPipeError):
            raise
        except Exception as failure:
            code = _show(failure)
        context.exit(code or int(bool(_faults)))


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


def on_fault(fault: NetconvError) -> None:
    """Takes an error that does not stop the work. It is shown after the results, and the exit code is 1."""
    _faults.append(str(fault) if len(_faults) < _FAULTS_SHOWN else "")


def for_each(paths: Sequence[P], work: Callable[[P], bool]) -> None:
    """A bad input does not stop the rest. `work` says whether its input passed, which sets the exit code."""
    code = 0
    for path in paths:
        try:
            code = max(code, 0 if work(path) else 1)
        except NetconvError as failure:
            code = max(code, _show(failure))
    click.get_current_context().exit(code)


def exit_code(failure: Exception) -> int:
    return 2 if isinstance(failure, OptionError) else 1


def _show(failure: Exception) -> int:
    """Prints the failure, and gives its exit code."""
    if frameworks.is_debugging():
        raise failure
    terminal.error(terminal.explain(failure))
    return exit_code(failure)


def _show_faults() -> None:
    for message in _faults[:_FAULTS_SHOWN]:
        terminal.error(message)
    if others := _faults[_FAULTS_SHOWN:]:
        terminal.error(f"and {len(others):,} more faults")
