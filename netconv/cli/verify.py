"""`netconv verify`"""

from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, terminal
from netconv.formats.options import MeasuredOptions
from netconv.model.budget import Budget
from netconv.model.scheme import Scheme
from netconv.verification.report import Report, describe_loss


@common.command(
    "verify",
    """netconv verify maia-1100.pb.gz maia-1100.pb.gz.mlpackage
    netconv verify net.pb.gz net.onnx --positions games.pgn --json
    netconv verify net.pb.gz quantized.onnx --max-kl 0.005""",
)
@click.argument("net", type=common.NET)
@click.argument("model", type=common.NET)
@common.positions_option
@common.flags_of(MeasuredOptions, "max_kl", "max_value_error")
@common.head_options
@common.quiet_option
@common.json_option("Print the report as JSON.")
def verify(
    net: Place, model: Place, positions: tuple[Path, ...], quiet: bool, as_json: bool, **flags: Any
) -> None:
    """Check that a model plays like its net.

    The exit code is 1 if it is further from the net than its precision or compression explains, or is beyond
    the budget that you set. The heads need naming only if another converter made the model.
    """
    from netconv.games.positions import as_boards
    from netconv.verification.verify import verify as verify_model

    with common.showing_progress(only="positions" if positions else None, enabled=not quiet):
        boards = as_boards(positions, common.on_fault) if positions else None
        report = verify_model(net, model, boards, **flags)
    if as_json:
        terminal.say_json(report.to_json())
    elif not (quiet and report.passed):
        _print(report, net, model)
    if report.verdict == "lossy" and (quiet or as_json):
        loss = describe_loss(report.same_top_move, report.positions, report.reasons[0])
        terminal.warning(f"{model}: the model is lossy: {loss}")
    click.get_current_context().exit(0 if report.passed else 1)


def _print(report: Report, net: Place, model: Place) -> None:
    budget = report.budget
    errors = {
        "Policy KL": report.kl,
        "Logit error": report.logit_error,
        "Value error": report.value_error,
        "Moves left error": report.moves_left_error,
    }
    runtime = f"{report.runtime} (simulated, not Apple hardware)" if report.simulated else report.runtime
    changes = f"changed in {report.other_top_moves} of {report.positions} positions"
    terminal.say_table(
        [
            ("Runtime", runtime),
            ("Precision", ", ".join(filter(None, (report.precision, report.compression)))),
            ("Top move", f"{report.same_top_move:.1%} agreement ({changes})"),
            *((label, f"mean {x.mean:.1e}, worst {x.worst:.1e}") for label, x in errors.items() if x),
            ("Budget", f"mean KL {budget.max_kl:g}, mean value error {budget.max_value_error:g}"),
            ("Worst position", report.worst_fen),
        ]
    )
    if report.verdict == "pass":
        is_usual = budget == Budget.of(Scheme.of(report.precision))
        closing = f"PASS: {model} {'plays like' if is_usual else 'is within the given budget of'} {net}"
    elif report.verdict == "lossy":
        closing = f"LOSSY: {model} is a lossy copy of {net}"
    else:
        closing = f"FAIL: {model} does not play like {net}"
    terminal.say(closing, *(f"  {reason}" for reason in report.reasons))
