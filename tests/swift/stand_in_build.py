"""Builds the kit and some small programs against the stand-in for Core ML in `CoreML.swift`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import netconv

ON_LINUX_WITH_SWIFT = [
    pytest.mark.skipif(not os.environ.get("NETCONV_SWIFT"), reason="run `make test-swift`"),
    pytest.mark.skipif(sys.platform != "linux", reason="a Mac has the real Core ML"),
]

HERE = Path(__file__).parent
SOURCES = Path(netconv.__file__).parent / "kits/swift/package/Sources"
BUNDLE = """import Foundation
extension Bundle { static let module = Bundle(path: ProcessInfo.processInfo.environment["HOME"]!)! }
"""
NETS = """extension BundledNet {
    public static let all = [BundledNet(name: "net", fileName: "net.pb.gz", fingerprint: "0")]
}
"""
# The README's table shows these names, so apps rely on them. The function is compiled and never called.
README_NAMES = """
func readmeNames(_ position: inout Position, _ square: Square) async throws {
    var net = try Net()
    (net.rating, net.opponentRating) = (1200, 1500)
    let evaluation = try net.evaluate(position)
    _ = (position[square], position.legalMoves(from: square), position.lastMove, position.isCheck)
    _ = (position.undo(), BundledNet.all, net.takesRatings, try Position(fen: "", chess960: true))
    _ = (evaluation.moves, evaluation.bestMove, evaluation.wdl, evaluation.value, evaluation.movesLeft)
    _ = try (evaluation.chooseMove(temperature: 0.8, floor: 0.03), Net(predictor: net.predictor))
    _ = try (net.encoding.planes(of: position), net.encoding.policyIndices(of: position))
    _ = try await (net.evaluations(of: [position]), Net.load(named: "maia-1100"))
}
"""
MANIFEST = """// swift-tools-version: 6.0
import PackageDescription
let strict: [SwiftSetting] = [.enableExperimentalFeature("MemberImportVisibility")]
let package = Package(name: "proof", targets: [
    .target(name: "CoreML"),
    .target(name: "Lc0Kit", dependencies: ["CoreML"], swiftSettings: strict),
    .target(name: "Lc0Proof", dependencies: ["Lc0Kit"], swiftSettings: strict),
    .executableTarget(name: "proof", dependencies: ["Lc0Proof"]),
    .executableTarget(name: "game", dependencies: ["Lc0Kit"], swiftSettings: strict),
    .executableTarget(name: "searcher", dependencies: ["Lc0Kit"]),
])
"""


def write_package(folder, in_simulator):
    game, search, _ = re.findall(r"```swift\n(.*?)```", SOURCES.with_name("README.md").read_text(), re.DOTALL)
    files = {str(path.relative_to(SOURCES)): path.read_text() for path in SOURCES.rglob("*.swift")} | {
        "CoreML/CoreML.swift": (HERE / "CoreML.swift").read_text(),
        "Lc0Kit/Nets.swift": BUNDLE + NETS,
        "Lc0Proof/Bundle.swift": BUNDLE,
        "proof/main.swift": "import Lc0Proof\ntry DeviceProof.run()\n",
        "game/main.swift": game + search + README_NAMES,
        "searcher/main.swift": (HERE / "searcher.swift").read_text(),
    }
    for name, text in files.items():
        path = folder / "Sources" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("targetEnvironment(simulator)", str(in_simulator).lower()))
    (folder / "Package.swift").write_text(MANIFEST)
    return folder


def shared_build(tmp_path_factory):
    """One folder for all test files, so that the kit is compiled once."""
    folder = tmp_path_factory.getbasetemp() / "swift-with-stand-in"
    return folder if folder.exists() else write_package(folder, in_simulator=False)


def command(folder, program):
    """Builds the program, and returns the command that runs it."""
    subprocess.run(["swift", "build", "--product", program], cwd=folder, check=True)
    return ["swift", "run", "--skip-build", "--package-path", str(folder), program]
