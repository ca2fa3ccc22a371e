"""TypeScript for the browser, as a language of kits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from netconv.formats.onnx.format import ONNX
from netconv.formats.onnx.options import OnnxOptions, PlanesInterfaceName
from netconv.formats.options import option
from netconv.kits.language import KitNet, Language
from netconv.model.scheme import Scheme, Storage


@dataclass(frozen=True, kw_only=True)
class WebOptions(OnnxOptions):
    # The library makes the planes itself.
    interface: PlanesInterfaceName = option(
        "netconv", "--interface", "lc0: the tensors of `lc0 leela2onnx`.", get_args(PlanesInterfaceName)
    )
    winograd: bool | None = option(
        None,
        "--winograd/--no-winograd",
        "Winograd's method suits WebAssembly; leave it out for WebGPU.  [default: for all but big towers]",
        default=None,
    )

    @property
    def scheme(self) -> Scheme:
        """By default the download is halved, while the arithmetic stays float32, which WebAssembly has."""
        is_default = super().scheme == Scheme() and self.via == "direct"
        return Scheme(storage=Storage.FP16) if is_default else super().scheme


def _complete(root: Path, nets: Sequence[KitNet]) -> None:
    entries = "".join(map(_entry, nets))
    (root / "src").mkdir(exist_ok=True)
    (root / "src/nets.ts").write_text(
        '// Written by netconv.\nimport type { BundledNet } from "./bundled.js";\n\n'
        f"export const bundledNets: readonly BundledNet[] = [\n{entries}];\n"
    )


def _entry(net: KitNet) -> str:
    facts = {
        "name": net.name,
        "fileName": net.file_name,
        "fingerprint": net.fingerprint,
        "bytes": net.model.stat().st_size,
        "metadata": net.metadata.entries(),
    }
    lines = [f"{key}: {_literal(value)}" for key, value in facts.items()]
    # Bundlers find an asset only by this very form.
    lines.append(f"url: new URL({_literal(f'../models/{net.model.name}')}, import.meta.url)")
    return "  {\n" + "".join(f"    {line},\n" for line in lines) + "  },\n"


def _literal(value: object) -> str:
    """Text stays text, also if a bundler puts the code into a page's script element."""
    return json.dumps(value).replace("<", "\\u003c")


WEB = Language(
    command="web",
    title="web package",
    help="""Write an npm package, with a web page to play the nets on.

    It holds the nets as ONNX models, a TypeScript library for a whole game, and tests that check both.""",
    examples="""netconv web maia-1100.pb.gz -o chess-web
        netconv web maia-*.pb.gz maia3-5m.pt -o chess-web --compress auto""",
    first_step="to play, run `npm install` and `npm run dev` in it",
    format=ONNX,
    options=WebOptions,
    sources=Path(__file__).with_name("package"),
    models="models",
    vectors="test/vectors",
    complete=_complete,
)
