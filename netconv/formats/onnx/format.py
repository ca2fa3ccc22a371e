"""ONNX models, and nets that wrap one, as the registry sees them."""

import gzip
import importlib
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.formats.format import Format, Output, Written
from netconv.formats.onnx.options import OnnxOptions, WrapOptions, onnx_flags
from netconv.formats.options import Options, budget_flags, input_format_flag
from netconv.lc0.signatures import GZIP, ONNX_START
from netconv.support import frameworks

if TYPE_CHECKING:
    from netconv.formats.source import Source


class Onnx(Format[OnnxOptions]):
    name = command = "onnx"
    title, suffix = "ONNX model", ".onnx"
    options = OnnxOptions
    help = """Convert to an ONNX model.

    NET is an Lc0 net, a .keras file or a SavedModel. From a net that wraps ONNX, the model is extracted."""
    examples = """netconv onnx maia-1100.pb.gz
        netconv onnx net.pb.gz --interface lc0 --precision fp16 -o net.onnx
        netconv onnx net.pb.gz --compress auto --positions games.pgn"""
    libraries = ("onnx", "onnxruntime")

    def flags(self) -> list[click.Option]:
        return onnx_flags()

    def recognises(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
            try:
                return bool(ONNX_START.match(stream.read(4)))
            except (gzip.BadGzipFile, EOFError, zlib.error):
                return False

    def open(self, path: Path) -> "Source":
        from netconv.formats.onnx.load import load_onnx
        from netconv.formats.source import Source

        return Source(self.name, self.title, path, lambda: load_onnx(path))

    def preload(self, options: Options) -> None:
        importlib.import_module("netconv.formats.onnx.write")
        if options.verify:
            frameworks.load("onnxruntime")

    def extract(self, source: "Source", path: Path, options: OnnxOptions) -> Written | None:
        from netconv.formats.onnx.wrapped import extract

        return extract(source.wrapped, path, options) if source.wrapped else None

    def write(self, source: "Source", output: Output, options: OnnxOptions) -> Written:
        from netconv.formats.onnx.write import make_model

        model = make_model(source, options, output.metadata)
        return Written(second_file=model.save(output.path, output.final_name))


class Wrapped(Format[WrapOptions]):
    name, command = "wrapped", "wrap"
    title, suffix = "net that wraps ONNX", ".onnx.pb.gz"
    options = WrapOptions
    help = """Convert to ONNX inside a .pb.gz, for Lc0's ONNX back ends.

    NET is an Lc0 net, a .keras file or a SavedModel."""
    examples = """netconv wrap net.pb.gz
        lc0 --backend=onnx-cpu --weights=net.pb.gz.onnx.pb.gz"""
    libraries = Onnx.libraries

    def flags(self) -> list[click.Option]:
        return [*budget_flags(), input_format_flag()]

    def recognises(self, path: Path) -> bool:
        from netconv.lc0.reader import net_kind

        return net_kind(path) == "wrapped"

    def open(self, path: Path) -> "Source":
        from netconv.formats.onnx.load import load_wrapped
        from netconv.formats.source import Source
        from netconv.lc0.reader import read_wrapped_net

        net = read_wrapped_net(path)
        return Source(self.name, self.title, path, lambda: load_wrapped(net), wrapped=net)

    def preload(self, options: WrapOptions) -> None:
        ONNX.preload(options)

    def write(self, source: "Source", output: Output, options: WrapOptions) -> Written:
        from netconv.formats.onnx.wrapped import wrap

        return wrap(source, output, options)


ONNX, WRAPPED = FORMATS = Onnx(), Wrapped()
