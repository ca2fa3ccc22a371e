"""`netconv verify`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.cli import terminal
from netconv.cli.common import (
    PATH,
    command,
    flags_of,
    head_options,
    json_option,
    positions_option,
    quiet_option,
    reporting_faults,
    showing_progress,
    speed_up_coremltools,
)
from netconv.formats.options import MeasuredOptions

if TYPE_CHECKING:
    from netconv.verification.report import Report


@command(
    "verify",
    """netconv verify maia-1100.pb.gz maia-1100.pb.gz.mlpackage
    netconv verify net.pb.gz net.onnx --positions games.pgn --json
    netconv verify net.pb.gz quantized.onnx --max-kl 0.005""",
)
@click.argument("net", type=PATH)
@click.argument("model", type=PATH)
@positions_option
@flags_of(MeasuredOptions, "max_kl", "max_value_error")
@head_options
@quiet_option
@json_option("Print the report as JSON.")
def verify(
    net: Path,
    model: Path,
    positions: tuple[Path, ...],
    max_kl: float | None,
    max_value_error: float | None,
    policy_head: str | None,
    value_head: str | None,
    quiet: bool,
    as_json: bool,
) -> None:
    """Prove that a model plays like its net.

    The exit code is 1 if it is further from the net than its precision or compression explains, or beyond
    the budget that --max-kl and --max-value-error set. Heads need naming only for another converter's model.
    """
    from netconv.games.positions import as_boards
    from netconv.verification.verify import verify as verify_model

    speed_up_coremltools()
    with reporting_faults() as on_fault:
        with showing_progress(only="positions" if positions else None, enabled=not quiet):
            boards = as_boards(positions, on_fault) if positions else None
            report = verify_model(net, model, boards, max_kl, max_value_error, policy_head, value_head)
        if as_json:
            terminal.say_json(report.to_json())
        elif not (quiet and report.passed):
            _print(report, net, model, has_own_budget=(max_kl, max_value_error) != (None, None))
    click.get_current_context().exit(0 if report.passed else 1)


def _print(report: "Report", net: Path, model: Path, has_own_budget: bool) -> None:
    errors = {
        "Policy KL": report.kl,
        "Logit error": report.logit_error,
        "Value error": report.value_error,
        "Moves left error": report.moves_left_error,
    }
    runtime = f"{report.runtime} (simulated, not Apple hardware)" if report.simulated else report.runtime
    changes = f"changed in {report.other_top_moves} of {report.positions} positions"
    if ties := report.other_top_moves - report.top_move_changes:
        changes += f", {ties} of them near ties"
    terminal.say_table(
        [
            ("Runtime", runtime),
            ("Precision", ", ".join(filter(None, (report.precision, report.compression)))),
            ("Top move", f"{report.same_top_move:.1%} agreement ({changes})"),
            *((label, f"mean {x.mean:.1e}, worst {x.worst:.1e}") for label, x in errors.items() if x),
            ("Worst position", report.worst_fen),
        ]
    )
    if report.verdict == "pass":
        closing = (
            f"PASS: {model} "
            + ("is within the given budget of" if has_own_budget else "plays like")
            + f" {net}"
        )
    elif report.verdict == "lossy":
        closing = f"LOSSY: {model} is a lossy copy of {net}; {terminal.top_move_changes(report)}"
    else:
        closing = f"FAIL: {model} does not play like {net}"
    terminal.say(closing, *(f"  {reason}" for reason in report.reasons))
