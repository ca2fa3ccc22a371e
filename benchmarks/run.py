"""The benchmark of docs/benchmarks.md. It prints that page's tables.

A child's peak memory starts at its parent's, so this process imports nothing big and does no work itself.
"""

import argparse
import shutil
import subprocess
import sys
from dataclasses import dataclass, fields
from pathlib import Path

from processes import Command, side_by_side

HERE = Path(__file__).parent
SIZES = ["128x10", "t1-256x10", "512x19", "bt4", "bt5"]
BEYOND_THE_PEER = {"bt5"}
UNCHECKED = ("--no-verify", "--no-rescale")
PEER = "`lc0 leela2onnx`"


@dataclass
class Benchmark:
    folder: Path
    lc0: Path | None
    sizes: list[str]
    runs: int
    maia: Path | None
    coreai: Path | None
    maia3_code: Path | None
    maia3_python: Path | None

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def net(self, size: str) -> Path:
        return self._generated(f"{size}.pb.gz", "random_nets.py", size)

    def checkpoint(self, size: str) -> Path:
        return self._generated(f"maia3-{size}.pt", "random_maia3.py", size)

    def _generated(self, name: str, script: str, size: str) -> Path:
        path = self.folder / name
        if not path.exists():
            subprocess.run([sys.executable, HERE / script, size, f"{path}.part"], check=True)
            Path(f"{path}.part").rename(path)
        return path

    def keras_file(self, net: Path) -> Path:
        path = self.folder / f"{net.name}.keras"
        program = Path(sys.executable).with_name("netconv")
        subprocess.run([program, "keras", net, "-o", path, *UNCHECKED], check=True, capture_output=True)
        return path

    def netconv(self, command: str, net: Path, *options: str) -> Command:
        return [Path(sys.executable).with_name("netconv"), command, net, "-o", f"{self.scratch}/", *options]

    def peer(self, net: Path) -> Command:
        return [self.lc0 or "", "leela2onnx", f"--input={net}", f"--output={self.scratch / 'peer.onnx'}"]

    def rows(self, label: str, commands: dict[str, Command], baseline: str = "", runs: int = 0) -> None:
        costs = side_by_side(commands, self.scratch, runs or self.runs)
        for name, cost in costs.items():
            row = f"| {label} | {name} | {cost.seconds:.2f} | {cost.megabytes:,.0f} |"
            if base := costs.get(baseline):
                row += f" {cost.seconds / base.seconds:.2f} | {cost.megabytes / base.megabytes:.2f} |"
            print(row, flush=True)

    def convert(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB", *(["Time ratio", "Memory ratio"] if self.lc0 else []))
        for size in self.sizes:
            net = self.net(size)
            commands = {PEER: self.peer(net)} if self.lc0 and size not in BEYOND_THE_PEER else {}
            commands["floor"] = [sys.executable, HERE / "floor.py", net, self.scratch / "floor"]
            for kind in ("onnx", "coreml"):
                commands[f"`{kind}`, unchecked"] = self.netconv(kind, net, *UNCHECKED)
                commands[f"`{kind}`"] = self.netconv(kind, net)
            if self.coreai:
                commands["`coreai`, unchecked"] = [self.coreai, *self.netconv("coreai", net, *UNCHECKED)[1:]]
            self.rows(size, commands, PEER)

    def startup(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB", "Time ratio", "Memory ratio")
        net, bare = self.maia or self.net("64x6"), "import coremltools"
        commands: dict[str, Command] = {
            bare: [sys.executable, "-c", "import sys; sys.modules['tensorflow'] = None; import coremltools"],
            "`coreml`, unchecked": self.netconv("coreml", net, *UNCHECKED),
            "`coreml`": self.netconv("coreml", net),
            "`info`": [Path(sys.executable).with_name("netconv"), "info", net],
            "`--help`": [Path(sys.executable).with_name("netconv"), "--help"],
        }
        self.rows(net.name.removesuffix(".pb.gz"), commands, bare, runs=3 * self.runs)

    def tensorflow(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB")
        for size in self.sizes:
            net = self.net(size)
            commands = {
                "`savedmodel`, unchecked": self.netconv("savedmodel", net, *UNCHECKED),
                "`savedmodel`": self.netconv("savedmodel", net),
            }
            if size in SIZES[:2]:
                commands["`keras`, unchecked"] = self.netconv("keras", net, *UNCHECKED)
                for kind in ("onnx", "coreml"):
                    commands[f"`{kind} --via keras`, unchecked"] = self.netconv(
                        kind, net, "--via=keras", *UNCHECKED
                    )
            if size == "t1-256x10":
                model = self.keras_file(net)
                commands["`coreml` of its `.keras` file"] = self.netconv("coreml", model)
                commands["`coreml --via keras` of that file"] = self.netconv("coreml", model, "--via=keras")
            self.rows(size, commands, runs=1)

    def scoring(self) -> None:
        header("Run", "Seconds", "Ratio")
        subprocess.run([sys.executable, HERE / "scoring.py", self.maia or self.net("64x6")], check=True)

    def swift(self) -> None:
        if shutil.which("swift"):
            header("Positions", "Python, µs", "Swift, µs", "Ratio", "Swift's search, µs a node")
            subprocess.run([sys.executable, HERE / "swift_speed.py"], check=True)

    def depth(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB")
        for size in ("16x20", "16x200"):
            self.rows(size, {f"`{kind}`": self.netconv(kind, self.net(size)) for kind in ("onnx", "coreml")})

    def inference(self) -> None:
        if not self.lc0:
            return
        header(
            "Net",
            "Batch",
            "`leela2onnx`, ms",
            "netconv, ms",
            "Speed-up",
            "`--precision int8`, ms",
            "Speed-up",
        )
        self.scratch.mkdir(exist_ok=True)
        nets = [self.net(size) for size in self.sizes if size not in BEYOND_THE_PEER]
        for net in [self.maia or self.net("64x6"), *nets]:
            models = [self.scratch / "peer.onnx", self.scratch / "fp32.onnx", self.scratch / "int8.onnx"]
            subprocess.run(self.peer(net), check=True, capture_output=True)
            for model in models[1:]:
                options = ("--interface=lc0", f"--precision={model.stem}", f"--output={model}", *UNCHECKED)
                subprocess.run(self.netconv("onnx", net, *options), check=True, capture_output=True)
            label = net.name.removesuffix(".pb.gz")
            subprocess.run([sys.executable, HERE / "inference.py", label, *models], check=True)

    def maia3(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB", "Time ratio", "Memory ratio")
        for kind in ("onnx", "coreml"):
            nets = {"bt4": self.net("bt4"), "Maia-3 79M": self.checkpoint("79m")}
            nets["Maia-3 3M"] = self.checkpoint("3m")
            commands = {name: self.netconv(kind, net) for name, net in nets.items()}
            costs = side_by_side(commands, self.scratch, self.runs)
            for name, cost in costs.items():
                ratios = (f"{ours / bt4:.2f} |" for ours, bt4 in zip(cost, costs["bt4"], strict=True))
                print(
                    f"| {name} | `{kind}` | {cost.seconds:.2f} | {cost.megabytes:,.0f} |", *ratios, flush=True
                )

    def pytorch(self) -> None:
        if not (self.maia3_python and self.maia3_code):
            return
        header(
            "Maia-3", "Batch", "PyTorch, ms", "netconv, ms", "Speed-up", "`--precision int8`, ms", "Speed-up"
        )
        self.scratch.mkdir(exist_ok=True)
        for size in ("5m", "79m"):
            net, models = self.checkpoint(size), [self.scratch / "fp32.onnx", self.scratch / "int8.onnx"]
            for model in models:
                options = (f"--precision={model.stem}", f"--output={model}", *UNCHECKED)
                subprocess.run(self.netconv("onnx", net, *options), check=True, capture_output=True)
            peer = (self.maia3_python, self.maia3_code, size, net)
            subprocess.run([sys.executable, HERE / "maia3_inference.py", *peer, *models], check=True)

    def compression(self) -> None:
        header("Net", "Command", "Seconds", "Peak MB")
        for net in (self.maia or self.net("64x6"), self.net("bt4")):
            command = {"`coreml --compress auto`": self.netconv("coreml", net, "--compress=auto")}
            self.rows(net.name.removesuffix(".pb.gz"), command, runs=1)


def header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def main() -> None:
    tables = ["convert", "startup", "inference", "scoring", "compression", "tensorflow", "swift", "depth"]
    tables += ["maia3", "pytorch"]
    parser = argparse.ArgumentParser(description="Time netconv as whole processes.")
    parser.add_argument("tables", nargs="*", default=tables, help=f"any of {', '.join(tables)}")
    parser.add_argument("--lc0", type=Path, help="the engine, whose converter is the peer")
    parser.add_argument("--maia", type=Path, help="a real Maia net, in place of a random one of its shape")
    parser.add_argument("--coreai", type=Path, help="a `netconv` program that has the extra for Core AI")
    parser.add_argument("--maia3-code", type=Path, help="a checkout of CSSLab/maia3, the peer for Maia-3")
    parser.add_argument("--maia3-python", type=Path, help="a Python with PyTorch, NumPy and chess, to run it")
    parser.add_argument("--sizes", type=lambda text: text.split(","), default=SIZES)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path("build/bench"), help="for nets and outputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"no such table: {', '.join(unknown)}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(**{field.name: getattr(arguments, field.name) for field in fields(Benchmark)})
    for table in arguments.tables:
        getattr(benchmark, table)()


if __name__ == "__main__":
    main()
