"""Makes the table of Core ML sizes in docs/compression.md.

Usage: python benchmarks/size_against_kl.py NET
"""

import sys
import tempfile
from typing import Final

import netconv

KINDS: Final = ("auto", "int8", "palette8", "palette6", "palette4")


def main(net: str) -> None:
    print("| Weights | Size, kB | Share of fp16 | Mean KL | Mean value error | Same top move |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        plain = netconv.to_coreml(net, folder, verify=False)
        for kind in KINDS:
            done = netconv.to_coreml(net, folder, compress=kind, verify=False)
            cost = done.quantization
            assert cost
            print(
                f"| {kind} | {done.size / 1e3:,.0f} | {done.size / plain.size:.2f} "
                f"| {cost.mean_kl:.1e} | {cost.mean_value_error:.1e} | {cost.same_top_move:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
