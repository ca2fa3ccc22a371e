// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "Lc0Kit",
    platforms: [.iOS("15.0"), .macOS("12.0")],
    products: [
        .library(name: "Lc0Kit", targets: ["Lc0Kit"]),
        // A library of its own, because only an app can run tests on an iPhone.
        .library(name: "Lc0Proof", targets: ["Lc0Proof"]),
    ],
    targets: [
        .target(name: "Lc0Kit", resources: [.copy("Models")]),
        .target(name: "Lc0Proof", dependencies: ["Lc0Kit"], resources: [.copy("Vectors")]),
        .testTarget(name: "Lc0KitTests", dependencies: ["Lc0Kit", "Lc0Proof"]),
    ]
)
