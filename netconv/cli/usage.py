"""What netconv adds to Click: help in groups, examples, and an error for an option that is given twice."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import click

# An option that no group names is shown last, under "Other options".
_OPTION_GROUPS = {
    "Output": "--output --csv --plot --force --cfg",
    "Positions": "--fen --moves --positions --player --from-ply --min-clock --by --rating --opponent-rating",
    "Net": "--policy-head --value-head --input-format",
    "Model": "--precision --batch --fixed-batches --target --opset --interface --winograd --via --no-rescale",
    "Compression and checks": "--compress --max-kl --max-value-error --no-verify",
    "Training": "--epochs --rate --seed",
}
_MOST_OPTIONS_IN_ONE_LIST = 10


class Command(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(context, list(args))
        if not context.resilient_parsing:
            self._refuse_repeats(context, list(args))
        return rest

    def _refuse_repeats(self, context: click.Context, args: list[str]) -> None:
        """Click keeps only an option's last value, so this parses the line again and collects them all."""
        options = [x for x in self.params if isinstance(x, click.Option) and not (x.multiple or x.is_flag)]
        parser = self.make_parser(context)
        for option in options:
            parser.add_option(option, option.opts, option.name, action="append", nargs=option.nargs)
        given = parser.parse_args(args)[0]
        for option in options:
            texts = given.get(option.name or "", [])
            for text in texts[1:]:
                if option.type_cast_value(context, text) != option.type_cast_value(context, texts[0]):
                    name = max(option.opts, key=len)
                    context.fail(f"{name} takes one value, but was given both {texts[0]!r} and {text!r}.")

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        options = [x for x in self.get_params(context) if isinstance(x, click.Option)]
        rows = {max(x.opts, key=len): row for x in options if (row := x.get_help_record(context))}
        groups = _OPTION_GROUPS if len(rows) > _MOST_OPTIONS_IN_ONE_LIST else {}
        sections = {
            title: [rows.pop(name) for name in names.split() if name in rows]
            for title, names in groups.items()
        }
        sections["Other options" if groups else "Options"] = list(rows.values())
        _write_sections(formatter, sections)

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """Shows the examples line by line, where Click would join them into a paragraph."""
        with formatter.section("Examples"):
            formatter.write(re.sub(r"(?m)^ *", "  ", (self.epilog or "").strip()) + "\n")


class Group(click.Group, Command):
    def __init__(self, jobs: Mapping[str, Sequence[click.Command]], **settings: Any) -> None:
        super().__init__(commands=[command for job in jobs.values() for command in job], **settings)
        self.jobs = jobs

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {
            job: [(command.name or "", command.get_short_help_str(100)) for command in commands]
            for job, commands in self.jobs.items()
        }
        _write_sections(formatter, sections)


def _write_sections(formatter: click.HelpFormatter, sections: dict[str, list[tuple[str, str]]]) -> None:
    """Writes the sections that have rows, with their second columns in line."""
    width = max(len(name) for rows in sections.values() for name, _ in rows if len(name) <= 30)
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in rows], col_max=width)
