"""Makes the table and the plot of docs/compression.md. The plot needs matplotlib.

Usage: python benchmarks/size_against_kl.py PLOT.svg NET...
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt

import netconv
from netconv.model.budget import Budget

WAYS: dict[str, Callable[[Path, str], netconv.Conversion]] = {
    "fp16": partial(netconv.to_coreml, max_kl=1),  # with a budget, a plain model is measured on the games too
    "int8": partial(netconv.to_coreml, compress="int8"),
    "palette8": partial(netconv.to_coreml, compress="palette8"),
    "palette6": partial(netconv.to_coreml, compress="palette6"),
    "palette4": partial(netconv.to_coreml, compress="palette4"),
    "auto": partial(netconv.to_coreml, compress="auto"),
}


def main(plot: str, *nets: str) -> None:
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    print("| Net | Weights | Size, kB | Share of fp16 | Mean KL | Mean value error | Same top move |")
    print("|---" * 7 + "|")
    for net in map(Path, nets):
        name, sizes, kls = net.name.removesuffix(".pb.gz"), [], []
        for way, convert in WAYS.items():
            with tempfile.TemporaryDirectory() as folder:
                done = convert(net, folder)
            assert done.verification
            report = done.verification
            sizes.append(done.size)
            kls.append(report.kl.mean)
            print(
                f"| {name} | {way} | {done.size / 1e3:,.0f} | {done.size / sizes[0]:.2f} "
                f"| {report.kl.mean:.1e} | {report.value_error.mean:.1e} | {report.top_move_agreement:.1%} |",
                flush=True,
            )
        shares = [size / sizes[0] for size in sizes]
        [points] = axes.plot(shares[1:-1], kls[1:-1], "o:", label=name)
        axes.plot(shares[-1], kls[-1], "*", markersize=14, color=points.get_color())
    axes.axhline(Budget().max_kl, color="grey", linewidth=1, label="the budget")
    axes.set(xlabel="Size, as a share of the fp16 package", ylabel="Mean KL", yscale="log")
    axes.set_title(
        "Dots, from the left: palette4, palette6 and the two 8-bit kinds. Stars: auto.", fontsize=10
    )
    figure.legend(loc="outside right center")
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "netconv"}):
        figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
