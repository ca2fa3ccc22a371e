"""The public functions. docs/python.md describes them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from netconv.comparing.compare import compare as compare_models
from netconv.comparing.row import ComparedModel
from netconv.convert.pipeline import convert
from netconv.convert.prepare import fit_fp16
from netconv.convert.result import Conversion
from netconv.errors import OptionError, about, warn
from netconv.formats.coreai.format import COREAI, CoreAICompression
from netconv.formats.coreml import options as coreml
from netconv.formats.coreml.format import COREML
from netconv.formats.lc0.format import NATIVE
from netconv.formats.onnx import options as onnx
from netconv.formats.onnx.format import ONNX, WRAPPED
from netconv.formats.opening import PathLike, SourceLike, fetched, read_any_net
from netconv.formats.options import Options, Via
from netconv.formats.registry import format_of
from netconv.formats.tensorflow.format import SAVED_MODEL
from netconv.formats.tensorflow.model import build_keras
from netconv.games.files import Paths, as_paths
from netconv.games.positions import PositionLike, Positions, as_boards, kept_positions, path_or_position
from netconv.games.ratings import Ratings
from netconv.games.selection import Selection, player_names
from netconv.inference.evaluation import Evaluation
from netconv.inference.evaluation import evaluate as evaluate_boards
from netconv.inference.model import Model
from netconv.kits.language import SwiftPackage, WebPackage
from netconv.kits.swift.language import SWIFT
from netconv.kits.web.language import WEB
from netconv.kits.write import write_kit
from netconv.model.net import Net
from netconv.scoring.figures import By, Score
from netconv.scoring.guesses import open_model
from netconv.scoring.score import score as score_models
from netconv.tuning.result import Tuning
from netconv.tuning.training import Recipe
from netconv.tuning.tune import tune as tune_net
from netconv.verification.reference import Original, Reference
from netconv.verification.report import Report
from netconv.verification.verify import verify as verify_model


class _MeasuredKeywords(TypedDict, total=False):
    """The keywords of every format that supports quantization. Its `Options` class holds the defaults."""

    input_format: int | None
    verify: bool
    rescale: bool
    positions: Positions | None
    max_kl: float | None
    max_value_error: float | None
    force: bool


class _CoreMLKeywords(_MeasuredKeywords, total=False):
    precision: coreml.CoreMLPrecision
    batch: int | Sequence[int]
    compress: coreml.Compression | None
    target: str | None
    via: Via
    fixed_batches: bool


class _CoreAIKeywords(_MeasuredKeywords, total=False):
    precision: Literal["fp16", "fp32"]
    batch: int | Sequence[int]
    compress: CoreAICompression | None


class _WrapKeywords(_MeasuredKeywords, total=False):
    precision: onnx.OnnxPrecision
    winograd: bool | None


class _OnnxKeywords(_WrapKeywords, total=False):
    batch: int | None
    opset: int
    interface: onnx.InterfaceName
    via: Via
    compress: onnx.OnnxCompression | None


def load(path: PathLike, policy_head: str | None = None, value_head: str | None = None) -> Net:
    """Reads and checks any Lc0 net or Maia-3. The default heads are `vanilla` and `winner`."""
    file = fetched(path)
    if format_of(file, [ONNX]):
        with about(file):  # The model says what to give instead, such as the checkpoint of a Maia-3.
            return ONNX.backend.load(file).require_net()
    return read_any_net(file, policy_head, value_head)


def to_coreml(
    net: SourceLike, output: PathLike | None = None, **options: Unpack[_CoreMLKeywords]
) -> Conversion:
    """Writes a Core ML package from a net, a Keras model, or the path of either or of a SavedModel."""
    return convert(COREML, net, output, _options(COREML.options, _CoreMLKeywords, options))


def to_swift(
    nets: SourceLike | Iterable[SourceLike], output: PathLike, **options: Unpack[_CoreMLKeywords]
) -> SwiftPackage:
    """Writes a Swift package that plays one net or several. The options are those of `to_coreml`."""
    return write_kit(SWIFT, _several(nets), Path(output), _options(SWIFT.options, _CoreMLKeywords, options))


def to_coreai(
    net: SourceLike, output: PathLike | None = None, **options: Unpack[_CoreAIKeywords]
) -> Conversion:
    """Writes a Core AI model from a net, or from a Keras model of netconv's. It needs `netconv[coreai]`."""
    return convert(COREAI, net, output, _options(COREAI.options, _CoreAIKeywords, options))


def to_onnx(net: SourceLike, output: PathLike | None = None, **options: Unpack[_OnnxKeywords]) -> Conversion:
    """Writes an ONNX model from the same sources as `to_coreml`. Without `batch`, any batch will do."""
    return convert(ONNX, net, output, _options(ONNX.options, _OnnxKeywords, options))


def to_web(
    nets: SourceLike | Iterable[SourceLike], output: PathLike, **options: Unpack[_OnnxKeywords]
) -> WebPackage:
    """Writes an npm package that plays one net or several. The options are those of `to_onnx`."""
    return write_kit(WEB, _several(nets), Path(output), _options(WEB.options, _OnnxKeywords, options))


def wrap(net: SourceLike, output: PathLike | None = None, **options: Unpack[_WrapKeywords]) -> Conversion:
    """Writes a `.pb.gz` with an ONNX model inside, for the engine's ONNX back ends."""
    return convert(WRAPPED, net, output, _options(WRAPPED.options, _WrapKeywords, options))


def to_lc0(
    net: SourceLike, output: PathLike | None = None, *, verify: bool = True, force: bool = False
) -> Conversion:
    """Writes a native net from a Keras model of netconv's, or from a net. A `.pb` file is not gzipped."""
    return convert(NATIVE, net, output, NATIVE.options(verify=verify, force=force))


def to_savedmodel(
    net: Net | PathLike,
    output: PathLike | None = None,
    *,
    precision: Literal["fp32", "fp16", "bf16"] = "fp32",
    verify: bool = True,
    rescale: bool = True,
    force: bool = False,
) -> Conversion:
    """Writes a TensorFlow SavedModel with a `serving_default` signature."""
    options = SAVED_MODEL.options(precision=precision, verify=verify, rescale=rescale, force=force)
    return convert(SAVED_MODEL, net, output, options)


def to_keras(
    net: Net | PathLike, *, precision: Literal["fp32", "fp16", "bf16"] = "fp32", rescale: bool = True
) -> Any:
    """Returns the net as a functional `keras.Model` whose weights all train."""
    options = SAVED_MODEL.options(precision=precision, rescale=rescale)
    net = net if isinstance(net, Net) else load(net)
    with about(net.file.path):
        if options.precision == "fp16" and options.rescale:
            net, _ = fit_fp16(net, Reference.measure(Original.of(net)))
        return build_keras(net, precision)


@overload
def evaluate(  # type: ignore[overload-overlap]
    model: Model | SourceLike,
    positions: PositionLike,
    *,
    input_format: int | None = ...,
    rating: float | None = ...,
    opponent_rating: float | None = ...,
) -> Evaluation: ...
@overload
def evaluate(
    model: Model | SourceLike,
    positions: Iterable[PositionLike | os.PathLike[str]] | os.PathLike[str],
    *,
    input_format: int | None = ...,
    rating: float | None = ...,
    opponent_rating: float | None = ...,
) -> Iterator[Evaluation]: ...
def evaluate(
    model: Model | SourceLike,
    positions: Positions,
    *,
    input_format: int | None = None,
    rating: float | None = None,
    opponent_rating: float | None = None,
) -> Evaluation | Iterator[Evaluation]:
    """Evaluates a board or a FEN with a net or any model. Several, or a file's `Path`, give an iterator.

    The ratings are for Maia-3. Without them, a PGN's own are used, and otherwise 1500.
    """
    boards = as_boards(positions)
    ratings = Ratings(rating, opponent_rating)
    opened = model if isinstance(model, Model) else Model(model, input_format=input_format)
    results = (result for _, result in evaluate_boards(opened, boards, ratings))
    return next(results) if isinstance(positions, PositionLike) else results


def score(
    models: Model | SourceLike | Iterable[Model | SourceLike],
    positions: Paths,
    *,
    player: str | Iterable[str] | None = None,
    from_ply: int = 0,
    min_clock: float | None = None,
    rating: float | Iterable[float] | None = None,
    by: By | None = None,
    csv: PathLike | None = None,
    plot: PathLike | None = None,
    input_format: int | None = None,
    force: bool = False,
) -> list[Score]:
    """Scores one net or model, or several, on the games or puzzles of one file or several.

    A Maia-3 gets a score for each rating. A game with a fault, or the end of a file that is cut off, is left
    out with a warning.
    """
    paths, selection = as_paths(positions), Selection(player_names(player), from_ply, min_clock)
    opened = [open_model(model, input_format) for model in _several(models)]
    return score_models(
        opened,
        paths,
        selection,
        lambda fault: warn(str(fault)),
        ratings=[] if rating is None else np.ravel(_several(rating)).tolist(),
        by=by,
        csv=None if csv is None else Path(csv),
        plot=None if plot is None else Path(plot),
        force=force,
    )


def verify(
    net: SourceLike,
    model: SourceLike,
    positions: Positions | None = None,
    *,
    max_kl: float | None = None,
    max_value_error: float | None = None,
) -> Report:
    """Compares a model with its net, on the built-in games, on a file's, or on the given ones.

    With `max_kl` or `max_value_error`, that budget alone decides.
    """
    positions = path_or_position(positions) if isinstance(positions, str) else positions
    boards = None if positions is None else as_boards(positions)
    return verify_model(net, model, boards, max_kl, max_value_error)


def compare(
    net: SourceLike,
    models: PathLike | Iterable[PathLike] = (),
    *,
    format: Literal["coreml", "onnx"] | None = None,
    positions: Positions | None = None,
    batch: int = 1,
    plot: PathLike | None = None,
    force: bool = False,
) -> list[ComparedModel]:
    """Verifies and times models of one net. Without models, it makes the usual variants of `format`."""
    image = None if plot is None else Path(plot)
    return compare_models(
        net, _several(models), format=format, positions=positions, batch=batch, plot=image, force=force
    )


def tune(
    net: SourceLike,
    positions: Paths,
    output: PathLike | None = None,
    *,
    player: str | Iterable[str] | None = None,
    rating: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    seed: int = 0,
    force: bool = False,
) -> Tuning:
    """Teaches a net the moves in one PGN file or several. A game with a fault is left out, with a warning."""
    selection, recipe = Selection(player_names(player), rating=rating), Recipe(epochs, rate, seed)
    return tune_net(net, as_paths(positions), output, selection, recipe, force, lambda x: warn(str(x)))


def _several(nets: object) -> list[Any]:
    return list(nets) if isinstance(nets, Iterable) and not isinstance(nets, str) else [nets]


def _options(kind: type[Options], keywords: type, given: Mapping[str, Any]) -> Options:
    if unknown := sorted(given.keys() - keywords.__annotations__.keys()):
        raise TypeError(f"{unknown[0]!r} is not one of the keywords {', '.join(keywords.__annotations__)}")
    batch = given.get("batch")
    sizes = () if batch is None else tuple(np.ravel(batch).tolist())
    if batch is not None and not sizes:
        raise OptionError("batch must hold at least one size")
    return kind(**{**given, "batch": sizes, "positions": kept_positions(given.get("positions"))})
