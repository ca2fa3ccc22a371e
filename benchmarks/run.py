"""The benchmark of docs/benchmarks.md. It prints that page's figures.

A child's peak memory starts at its parent's, so this process imports nothing big and does no work itself.
"""

import argparse
import csv
import json
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, fields
from pathlib import Path

from processes import Command, side_by_side

HERE = Path(__file__).parent
NETCONV = Path(sys.executable).with_name("netconv")
SIZES = ["128x10", "t1-256x10", "512x19", "bt4", "bt5"]
TOWERS = {"128x10", "512x19"}
ENGINE_BATCH = 16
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
    release: Path | None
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
        subprocess.run([NETCONV, "keras", net, "-o", path, *UNCHECKED], check=True, capture_output=True)
        return path

    def netconv(self, command: str, net: Path, *options: str, output: Path | None = None) -> Command:
        return [NETCONV, command, net, "-o", output or f"{self.scratch}/", *options]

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
            "`info`": [NETCONV, "info", net],
            "`--help`": [NETCONV, "--help"],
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

    def fen(self) -> None:
        header("Net", "Threads", "Ply", "Plain, ms", "`--interface fen`, ms", "Ratio")
        self.scratch.mkdir(exist_ok=True)
        net, models = (
            self.maia or self.net("64x6"),
            [self.scratch / "netconv.onnx", self.scratch / "fen.onnx"],
        )
        for model in models:
            command = self.netconv("onnx", net, f"--interface={model.stem}", *UNCHECKED, output=model)
            subprocess.run(command, check=True, capture_output=True)
        label = net.name.removesuffix(".pb.gz")
        subprocess.run([sys.executable, HERE / "fen_interface.py", label, *models], check=True)

    def uci(self) -> None:
        header("Net", "Model alone, ms", "A move, ms", "Ratio")
        nets = [self.maia or self.net("64x6"), self.checkpoint("5m")]
        subprocess.run([sys.executable, HERE / "uci_speed.py", *nets], check=True)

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
        variants = {
            "netconv": (),
            "`--winograd`": ("--winograd",),
            "`--precision int8`": ("--precision=int8",),
        }
        header(
            "Net", "Batch", "`leela2onnx`, ms", *(x for name in variants for x in (f"{name}, ms", "Speed-up"))
        )
        self.scratch.mkdir(exist_ok=True)
        nets = [self.net(size) for size in self.sizes if size not in BEYOND_THE_PEER]
        for net in [self.maia or self.net("64x6"), *nets]:
            subprocess.run(self.peer(net), check=True, capture_output=True)
            models = [self.scratch / f"variant-{index}.onnx" for index in range(len(variants))]
            for model, options in zip(models, variants.values(), strict=True):
                command = self.netconv("onnx", net, "--interface=lc0", *options, *UNCHECKED, output=model)
                subprocess.run(command, check=True, capture_output=True)
            label, peer = net.name.removesuffix(".pb.gz"), self.scratch / "peer.onnx"
            subprocess.run([sys.executable, HERE / "inference.py", label, peer, *models], check=True)

    def engine(self) -> None:
        """The engine's own benchmark, on a net as it is and as netconv wraps it."""
        if not self.lc0:
            return
        header("Net", "Given to the engine", "Positions a second", "Speed-up")
        self.scratch.mkdir(exist_ok=True)
        for size in (size for size in self.sizes if size in TOWERS):
            files = {"the net": self.net(size)}
            for name, options in {"`wrap`": (), "`wrap --winograd`": ("--winograd",)}.items():
                files[name] = self.scratch / f"wrapped-{len(files)}.pb.gz"
                command = self.netconv("wrap", self.net(size), *options, *UNCHECKED, output=files[name])
                subprocess.run(command, check=True, capture_output=True)
            rounds = [list(map(self._positions_a_second, files.values())) for _ in range(self.runs)]
            speeds = list(map(statistics.median, zip(*rounds, strict=True)))
            for name, speed in zip(files, speeds, strict=True):
                print(f"| {size} | {name} | {speed:.1f} | {speed / speeds[0]:.2f} |", flush=True)

    def _positions_a_second(self, net: Path) -> float:
        batches = (f"--start-batch-size={ENGINE_BATCH}", f"--max-batch-size={ENGINE_BATCH}", "--batches=8")
        command = [self.lc0 or "", "backendbench", f"--weights={net}", "--backend=onnx-cpu", *batches]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
        [row] = csv.DictReader(lines[-2:], skipinitialspace=True)
        return 1000 * ENGINE_BATCH / float(row["mean ms"])  # The engine rounds its own figure too far.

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
                command = self.netconv("onnx", net, f"--precision={model.stem}", *UNCHECKED, output=model)
                subprocess.run(command, check=True, capture_output=True)
            peer = (self.maia3_python, self.maia3_code, size, net)
            subprocess.run([sys.executable, HERE / "maia3_inference.py", *peer, *models], check=True)

    def compression(self) -> None:
        header(
            "Net", "Release", "Seconds", "Peak MB", "Size, kB", "Mean KL", "Mean value error", "Time ratio"
        )
        programs = [*([self.release] if self.release else []), NETCONV]
        for net in [self.maia or self.net("64x6"), *(self.net(x) for x in self.sizes if x == "bt4")]:
            model, seconds = self.scratch / "auto.mlpackage", []
            for program in programs:
                command: Command = [program, "coreml", net, "-o", model, "--compress=auto"]
                cost = side_by_side({"": command}, self.scratch, runs=1)[""]
                seconds.append(cost.seconds)
                size = sum(file.stat().st_size for file in model.rglob("*") if file.is_file())
                made = json.loads(subprocess.check_output([NETCONV, "info", model, "--json"]))["metadata"]
                print(
                    f"| {net.name.removesuffix('.pb.gz')} | {made['version']} | {cost.seconds:.2f} |",
                    f"{cost.megabytes:,.0f} | {size / 1000:,.0f} | {made['mean_kl']} |",
                    f"{made['mean_value_error']} | {cost.seconds / seconds[0]:.2f} |",
                    flush=True,
                )


def header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def main() -> None:
    tables = ["convert", "startup", "inference", "scoring", "compression", "tensorflow", "swift", "depth"]
    tables += ["engine", "maia3", "pytorch", "uci", "fen"]
    parser = argparse.ArgumentParser(description="Time netconv as whole processes.")
    parser.add_argument("tables", nargs="*", default=tables, help=f"any of {', '.join(tables)}")
    parser.add_argument("--lc0", type=Path, help="the engine, whose converter is the peer")
    parser.add_argument("--maia", type=Path, help="a real Maia net, in place of a random one of its shape")
    parser.add_argument("--release", type=Path, help="another release's `netconv`, the peer in compression")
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
