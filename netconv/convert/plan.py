"""Turns the user's options into the plan of a conversion."""

from dataclasses import replace
from typing import Any

from netconv.encoding.encoding import settle_encoding
from netconv.formats.format import Format
from netconv.formats.options import Options
from netconv.formats.plan import Plan, Route
from netconv.formats.source import NetSource, Source, WrappedSource
from netconv.model.contract import Metadata


def make_plan(format: Format, source: Source, options: Options) -> Plan[Any]:
    """Raises if the source cannot become such a model."""
    route: Route
    if format.unwraps and isinstance(source, WrappedSource):
        route, metadata = "extract", Metadata(input_format=str(source.wrapped.input_format))
    else:
        metadata = replace(source.metadata_for(options), interface=options.recorded_interface)
        route = "direct" if source.net and options.via == "direct" else "tensorflow"
    encoding = settle_encoding(metadata, options.input_format, source.name)
    metadata = replace(metadata, input_format=str(encoding.number))
    if format.is_for_the_engine:
        encoding.require_playable_by_lc0()
    if options.has_own_budget:  # `verify` must judge the model by the budget that it was made for.
        budget = options.budget
        metadata = replace(metadata, max_kl=str(budget.max_kl), max_value_error=str(budget.max_value_error))

    is_detour = route == "tensorflow" and options.via == "direct"
    detour = f"converted through TensorFlow, which is slower and cannot rescale: {source.why_no_net()}"
    plan = Plan(
        route=route,
        settings=None,
        encoding=encoding,
        scheme=options.scheme,
        batches=options.batch,
        metadata=metadata,
        budget=options.budget,
        must_keep_budget=options.has_own_budget or options.scheme.is_chosen_by_budget,
        positions=options.positions,
        uses_net=route == "direct" or isinstance(source, NetSource),
        may_rescale=options.rescale,
        storages=options.storages,
        integer_math=options.integer_math,
        verifies=options.verify and route != "extract",
        notes=(detour,) if is_detour else (),
    )
    return replace(plan, settings=format.backend.settings(plan, source, options))
