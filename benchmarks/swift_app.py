"""Builds a Swift program that uses a package of netconv's, as an app would."""

import shutil
import subprocess
from pathlib import Path

_MANIFEST = """// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "App",
    platforms: [.macOS(.v13)],
    dependencies: [.package(path: "../{name}")],
    targets: [.executableTarget(name: "App", dependencies: [.product(name: "Lc0Kit", package: "{name}")])]
)
"""


def build_app(main: Path, package: Path) -> list[str]:
    """Makes a release build beside the package, and returns the command that runs it."""
    app = package.with_name("App")
    (app / "Sources/App").mkdir(parents=True)
    (app / "Package.swift").write_text(_MANIFEST.format(name=package.name))
    shutil.copyfile(main, app / "Sources/App/main.swift")
    built = subprocess.run(["swift", "build", "-c", "release"], cwd=app, capture_output=True, text=True)
    if built.returncode:
        raise RuntimeError(built.stdout + built.stderr)
    # Where Swift is installed with system libraries of its own, only `swift run` finds them for the program.
    return ["swift", "run", "--skip-build", "-c", "release", "--package-path", str(app), "App"]
