"""`netconv check`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.cli import common, terminal
from netconv.cli.tables import wrapped
from netconv.support.text import some

if TYPE_CHECKING:
    from netconv.formats.coreml.check import CheckReport
    from netconv.formats.coreml.trial import DeviceReport


@common.command("check", "netconv check maia-1100.pb.gz.mlpackage")
@click.argument("packages", metavar="MODEL.mlpackage...", nargs=-1, required=True, type=common.PATH)
@common.quiet_option
@common.json_option("Print one line of JSON for each package.")
def check(packages: tuple[Path, ...], quiet: bool, as_json: bool) -> None:
    """Look for what is known to go wrong on the Neural Engine.

    The package may come from any converter of Lc0 nets. The exit code is 1 if there is a blocker.
    """
    from netconv.formats.coreml.check import check_package

    def show(package: Path) -> bool:
        with common.showing_progress(enabled=not quiet):
            report = check_package(package)
        if as_json:
            terminal.say_json({"path": str(package), **report.to_json()})
        elif not quiet:
            if len(packages) > 1:
                terminal.say(f"== {package}")
            _print_measurements(report)
            _print_findings(report, package)
        elif not report.passed:
            _print_findings(report, package)
        return report.passed

    common.for_each(packages, show)


def _print_measurements(report: "CheckReport") -> None:
    counts = report.operations
    kinds = ", ".join(f"{count}~{kind}" for kind, count in counts.items())  # Lines do not break at a ~.
    lines = wrapped(f"{sum(counts.values())} operations: {kinds}", min(terminal.width(), 100), "", "  ")
    terminal.say(*(line.replace("~", " ") for line in lines))
    if report.headroom:
        terminal.say("", f"Least fp16 headroom, on {report.positions} positions:")
        rows = [
            (x.operation, x.kind, f"peak {x.peak:,.1f} of {x.limit:,.0f}", _factor(x.factor))
            for x in report.headroom
        ]
        terminal.say_table(rows, indent="  ")
    if report.device:
        _print_device(report.device)


def _print_findings(report: "CheckReport", package: Path) -> None:
    for finding in report.findings:
        label = "BLOCKER" if finding.blocker else "note"
        terminal.say("", f"{label} {finding.rule}: {some(finding.operations)}", f"  Why: {finding.why}")
        if finding.rule == "softplus" and report.softplus_policy_error is not None:
            terminal.say(
                f"  With that fault modelled, the policy is off by {report.softplus_policy_error:.2g}"
            )
        terminal.say(f"  What to do: {finding.advice}")
    blockers = [finding.rule for finding in report.findings if finding.blocker]
    terminal.say("", f"{package}: {report.verdict}" + (f" by {', '.join(blockers)}" if blockers else ""))


def _print_device(device: "DeviceReport") -> None:
    placements = device.placements
    terminal.say("", "On this Mac:")
    for kind, count in Counter(placements.values()).most_common():
        names = [name for name, place in placements.items() if place == kind]
        terminal.say(f"  {count} operations on {kind}: {some(names)}")
    rows = [("units", "results", "logit error", "value error", "positions a second")]
    for units, errors in device.errors.items():
        logit, value = ("not finite" if x is None else f"{x:.1e}" for x in (errors.logit, errors.value))
        speed = f"{device.positions_per_second[units]:,.0f}"
        rows.append((units, "right" if errors.passed else "WRONG", logit, value, speed))
    terminal.say_table(rows if device.errors else [("not run",)], indent="  ")
    for units, cause in device.failures.items():
        terminal.say(f"  {units} FAILED: {cause}")


def _factor(factor: float) -> str:
    return f"{factor:,.0f}x" if factor >= 10 else f"{factor:.2g}x"
