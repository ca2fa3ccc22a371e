"""The five converting commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from netconv.cli import terminal
from netconv.cli.common import PATH, F, command, head_options, input_format_option, json_option, stacked
from netconv.targets.options import (
    COMPRESSIONS,
    DEFAULT_OPSET,
    INTERFACE_NAMES,
    OPSETS,
    PRECISIONS,
    SUFFIXES,
    WAYS,
    Options,
)


def _choice(name: str, choices: tuple[str, ...], help: str) -> Callable[[F], F]:
    return click.option(name, type=click.Choice(choices), default=choices[0], show_default=True, help=help)


def _batches(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, ...]:
    try:
        return () if text is None else tuple(int(size) for size in text.split(","))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, or numbers with commas between them") from None


def _converter_options(kind: str, *own: Callable[[Any], Any]) -> Callable[[F], F]:
    return stacked(
        click.argument("nets", metavar="NET...", nargs=-1, required=True, type=PATH),
        click.option(
            "-o",
            "--output",
            type=click.Path(readable=False),
            help=f"Output, or a folder for it (existing, or ending in /).  [default: NET{SUFFIXES[kind]}]",
        ),
        _choice("--precision", PRECISIONS[kind], "The precision that the model computes in."),
        *own,
        head_options,
        click.option("--no-verify", is_flag=True, help="Do not run the output before putting it in place."),
        click.option("--no-rescale", is_flag=True, help="Do not scale the layers that would overflow fp16."),
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(min=1),
            default=1,
            metavar="N",
            help="Convert N nets at a time.",
        ),
        click.option("-q", "--quiet", is_flag=True, help="Print only problems."),
        json_option("Print one line of JSON for each net."),
    )


def _convert(
    kind: str,
    nets: tuple[Path, ...],
    output: str | None,
    no_verify: bool,
    no_rescale: bool,
    jobs: int,
    quiet: bool,
    as_json: bool,
    trainer_model: dict[str, Any] | None = None,
    **settings: Any,
) -> None:
    from netconv.cli.batch import convert_all

    options = Options(kind, verify=not no_verify, rescale=not no_rescale, **settings)
    click.get_current_context().exit(convert_all(nets, output, options, trainer_model, jobs, quiet, as_json))


_via_option = _choice("--via", WAYS, "Build the model directly, or in Keras first (much slower).")


@command(
    "coreml",
    """netconv coreml maia-1100.pb.gz
    netconv coreml net.pb.gz --batch 1,16,64 --compress int8
    netconv coreml nets/*.pb.gz -o build/ --jobs 2""",
)
@_converter_options(
    "coreml",
    click.option(
        "--batch",
        "batches",
        metavar="N[,N...]",
        callback=_batches,
        help="Batch sizes; the first is the default.  [default: 1]",
    ),
    click.option(
        "--compress", type=click.Choice(COMPRESSIONS), help="Shrink the weights, at a cost in accuracy."
    ),
    click.option(
        "--target",
        metavar="OS",
        type=str.lower,
        help="The oldest system: ios15 (default), macos12, ios18, ...",
    ),
    _via_option,
    input_format_option,
    click.option(
        "--cfg", type=PATH, metavar="YAML", help="The trainer's config: write to its training.path/name/."
    ),
)
@click.option("-e", "--ignore-errors", is_flag=True, hidden=True)
@click.option("--start", type=int, hidden=True)
def coreml(cfg: Path | None, ignore_errors: bool, start: int | None, **settings: Any) -> None:
    """Convert to a Core ML package for Macs and iPhones.

    NET is an Lc0 net, a .keras file or a SavedModel.
    """
    if ignore_errors:
        terminal.warning("-e is not needed: every size is read from the net itself, so none can mismatch")
    if start is not None:
        terminal.warning("--start is not needed: netconv writes no training checkpoint")
    if cfg:
        from netconv.cli.trainer import read_config

        folder, settings["trainer_model"] = read_config(cfg, needs_folder=settings["output"] is None)
        settings["output"] = settings["output"] or folder
    _convert("coreml", **settings)


@command(
    "onnx",
    """netconv onnx maia-1100.pb.gz
    netconv onnx net.pb.gz --interface lc0 --precision fp16 -o net.onnx""",
)
@_converter_options(
    "onnx",
    click.option(
        "--batch", "batches", metavar="N", callback=_batches, help="A fixed batch size.  [default: any]"
    ),
    click.option(
        "--opset",
        type=click.IntRange(OPSETS[0], OPSETS[-1]),
        default=DEFAULT_OPSET,
        show_default=True,
        metavar="N",
        help="The ONNX operator set.",
    ),
    _choice("--interface", INTERFACE_NAMES, "lc0: the names and the softmaxed WDL of `lc0 leela2onnx`."),
    _via_option,
    input_format_option,
)
def onnx(**settings: Any) -> None:
    """Convert to an ONNX model.

    NET is an Lc0 net, a .keras file or a SavedModel. From a net that wraps ONNX, the model is extracted.
    """
    _convert("onnx", **settings)


@command("savedmodel", "netconv savedmodel maia-1100.pb.gz -o maia.savedmodel")
@_converter_options("savedmodel")
def savedmodel(**settings: Any) -> None:
    """Convert to a TensorFlow SavedModel."""
    _convert("savedmodel", **settings)


@command("keras", "netconv keras maia-1100.pb.gz -o maia.keras")
@_converter_options("keras")
def keras(**settings: Any) -> None:
    """Convert to a Keras model that can be trained further."""
    _convert("keras", **settings)


@command(
    "wrap",
    """netconv wrap net.pb.gz
    lc0 --backend=onnx-cpu --weights=net.pb.gz.onnx.pb.gz""",
)
@_converter_options("wrapped", input_format_option)
def wrap(**settings: Any) -> None:
    """Convert to ONNX inside a .pb.gz, for Lc0's ONNX back ends.

    NET is an Lc0 net, a .keras file or a SavedModel.
    """
    _convert("wrapped", **settings)


COMMANDS = [coreml, onnx, savedmodel, keras, wrap]
