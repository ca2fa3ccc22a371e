"""One conversion, from top to bottom: open, plan, prepare, write aside, verify, put in place."""

import os
import time
from functools import partial

from netconv.convert.checking import require_acceptable, verify_saved
from netconv.convert.destinations import naming_advice, output_path, warn_of_misleading_name
from netconv.convert.plan import make_plan
from netconv.convert.prepare import prepare
from netconv.convert.replacing import why_keep_model
from netconv.convert.result import Conversion
from netconv.errors import about
from netconv.formats.format import Format
from netconv.formats.opening import PathLike, SourceLike, fetched, open_source, path_of
from netconv.formats.options import Options
from netconv.formats.plan import Job
from netconv.formats.source import UNSAVED_MODEL
from netconv.output.replacing import require_replaceable
from netconv.output.staging import staged
from netconv.support import progress
from netconv.support.streams import open_closed_streams


def convert(format: Format, given: SourceLike, output: PathLike | None, options: Options) -> Conversion:
    start = time.perf_counter()
    open_closed_streams()
    path = path_of(given)
    name, destination = path or UNSAVED_MODEL, output_path(path, output, format)
    why_keep = partial(why_keep_model, format=format)
    check_destination = partial(require_replaceable, destination, inputs=[path, *options.input_files])
    with about(name):
        if isinstance(given, str | os.PathLike):
            given = fetched(given)  # A missing input must not leave an empty output folder behind.
        check_destination(why_keep, force=True)  # Refuse early if the output is an input.
        with staged(destination, format.suffix) as staging:
            open_given = partial(open_source, given, options.policy_head, options.value_head)
            source = open_given()
            plan = make_plan(format, source, options)
            # An extracted model has no metadata of netconv's, so only its bytes can show that it is the same.
            if plan.route != "extract":
                check_destination(why_keep, force=options.force)
            net, prepared = prepare(source, plan)
            written = format.backend.write(
                Job(plan, source, net, prepared.metadata, staging.path, staging.output.name)
            )
            del source, net  # Their weights must be freed before the model is loaded.
            report = None
            # A cost is measured on the quantized net, and so lacks the saved model's own rounding.
            cost_says_enough = prepared.cost and not plan.budget.is_near_rounding
            if plan.verifies or (plan.quantizes and plan.must_keep_budget and not cost_says_enough):
                report = verify_saved(format, staging.path, plan, prepared, name, open_given)
            require_acceptable(report, prepared.cost, plan, name)
            progress.report("finishing")
            # The destination may have changed meanwhile.
            check_destination(partial(why_keep, new=staging.path), force=options.force)
            size = staging.commit(written.second_file)
    warn_of_misleading_name(destination, format)
    notes = (*prepared.notes, *plan.notes, *written.notes, *naming_advice(destination, format))
    cost = prepared.cost.as_in(report) if prepared.cost and report else prepared.cost
    return Conversion(destination, size, time.perf_counter() - start, report, prepared.rescaled, notes, cost)
