// swift-tools-version: 6.2
import PackageDescription

let store = Target.Dependency.product(name: "EventStore", package: "todolog")
let bus = Target.Dependency.product(name: "EventBus", package: "todolog")
let replay = Target.Dependency.product(name: "EventReplay", package: "todolog")
let replayTool = Target.Dependency.product(name: "EventReplayTool", package: "todolog")
let postgres = Target.Dependency.product(name: "EventStorePostgres", package: "todolog")
let conformance = Target.Dependency.product(name: "EventStoreConformance", package: "todolog")
let sqlite = Target.Dependency.product(name: "EventStoreSQLite", package: "todolog")

let package = Package(
    name: "bank",
    platforms: [.macOS(.v15)],
    products: [
        .executable(name: "bank", targets: ["BankCommand"]),
        .executable(name: "transfers", targets: ["TransfersCommand"]),
    ],
    traits: [.trait(name: "FirstRelease", description: "The teller with its bugs, for the script `story`.")],
    dependencies: [.package(name: "todolog", path: "../..")],
    targets: [
        .target(name: "Bank", dependencies: [store, bus, replay]),
        .executableTarget(name: "BankCommand", dependencies: ["Bank", store, bus, replay, postgres]),
        .executableTarget(name: "bank-replay", dependencies: ["Bank", replayTool], path: "Sources/BankReplay"),
        .testTarget(name: "BankTests", dependencies: ["Bank", store, bus, replay, conformance], exclude: ["Sessions"]),

        .target(name: "Transfers", dependencies: [store, bus, sqlite]),
        .executableTarget(name: "TransfersCommand", dependencies: ["Transfers", store, bus, sqlite]),
        .testTarget(name: "TransfersTests", dependencies: ["Transfers", store, bus, replay, sqlite]),

        .executableTarget(name: "lending", dependencies: [store, bus, sqlite], path: "Sources/Lending"),
        // That folder is a link to the same sources.
        .executableTarget(
            name: "lending-first-release", dependencies: [store, bus, sqlite], path: "Sources/LendingFirstRelease",
            swiftSettings: [.define("FIRST_RELEASE")]),
        .testTarget(name: "LifeTests", dependencies: ["lending", "lending-first-release"]),
    ]
)
