// swift-tools-version: 6.2
import PackageDescription

let package = Package(
    name: "todolog",
    platforms: [.macOS(.v15), .iOS(.v18)],
    products: [
        .executable(name: "todolog", targets: ["todolog"]),
        .library(name: "FeedbackLoop", targets: ["FeedbackLoop"]),
        .library(name: "EventStore", targets: ["EventStore"]),
        .library(name: "EventAnalytics", targets: ["EventAnalytics"]),
        .library(name: "EventBus", targets: ["EventBus"]),
        .library(name: "EventReplay", targets: ["EventReplay"]),
        .library(name: "EventStoreJetStream", targets: ["EventStoreJetStream"]),
    ],
    traits: [.trait(name: "JetStream", description: "Share a log among machines through NATS. Needs libnats-dev.")],
    targets: [
        .systemLibrary(name: "CLZ4", pkgConfig: "liblz4", providers: [.apt(["liblz4-dev"]), .brew(["lz4"])]),
        .target(name: "CPages", exclude: ["replay", "stats"]),
        .target(name: "TestSupport", path: "Tests/TestSupport"),

        .target(name: "FeedbackLoop"),
        .testTarget(name: "FeedbackLoopTests", dependencies: ["FeedbackLoop"]),

        .target(name: "EventJSON"),
        .testTarget(name: "EventJSONTests", dependencies: ["EventJSON", "TestSupport"]),

        .systemLibrary(name: "CFileStatus"),
        .target(name: "EventStore", dependencies: ["EventJSON", "CFileStatus", "CLZ4"]),
        .testTarget(
            name: "EventStoreTests", dependencies: ["EventStore", "EventJSON", "EventStoreJetStream", "TestSupport"]),

        .systemLibrary(name: "CNATS"),
        .target(
            name: "EventStoreJetStream",
            dependencies: ["EventStore", "EventJSON", .target(name: "CNATS", condition: .when(traits: ["JetStream"]))]),
        .testTarget(name: "EventStoreJetStreamTests", dependencies: ["EventStoreJetStream", "EventStore"]),

        .target(name: "Simulation", dependencies: ["EventStore", "EventJSON"], path: "Tests/Simulation"),
        .executableTarget(name: "Simulator", dependencies: ["Simulation"], path: "Tests/Simulator"),
        .target(name: "Fuzzing", dependencies: ["Simulation", "EventStore", "EventJSON"], path: "Tests/Fuzzing"),
        .testTarget(name: "DurabilityTests", dependencies: ["Simulation", "Fuzzing", "EventStore", "EventJSON"]),

        .systemLibrary(name: "CTime"),
        .target(name: "EventFormats", dependencies: ["EventStore", "EventJSON", "CLZ4", "CTime"]),
        .testTarget(
            name: "EventFormatsTests", dependencies: ["EventFormats", "EventStore", "EventJSON", "TestSupport"]),

        .target(name: "EventBus", dependencies: ["EventStore", "EventJSON"]),
        .testTarget(name: "EventBusTests", dependencies: ["EventBus", "EventStore", "EventJSON"]),

        .target(
            name: "EventReplay",
            dependencies: ["EventBus", "EventFormats", "EventStore", "EventJSON", "CPages", "FeedbackLoop"]),
        .testTarget(
            name: "EventReplayTests", dependencies: ["EventReplay", "EventBus", "EventStore", "FeedbackLoop", "Todos"]),

        .target(name: "Todos", dependencies: ["EventBus", "EventFormats", "EventStore", "EventJSON"]),
        .testTarget(
            name: "TodosTests",
            dependencies: ["Todos", "EventBus", "EventFormats", "EventStore", "EventJSON", "TestSupport"]),

        .target(
            name: "TodoTerminal",
            dependencies: ["Todos", "FeedbackLoop", "EventBus", "EventFormats", "EventStore", "EventJSON"]),
        .testTarget(name: "TodoTerminalTests", dependencies: ["TodoTerminal", "Todos", "EventFormats", "EventStore"]),

        .target(name: "EventAnalytics", dependencies: ["EventBus", "EventFormats", "EventJSON", "EventStore"]),
        .testTarget(
            name: "EventAnalyticsTests",
            dependencies: ["EventAnalytics", "EventFormats", "EventJSON", "EventStore", "TestSupport"]),

        .executableTarget(
            name: "LibraryBenchmark", dependencies: ["EventBus", "EventStore"], path: "tools/benchmark/library"),

        .target(name: "CHTTP"),
        .executableTarget(
            name: "todolog",
            dependencies: [
                "CHTTP",
                "CPages",
                "EventAnalytics",
                "EventBus",
                "EventFormats",
                "EventJSON",
                "EventReplay",
                "EventStore",
                "EventStoreJetStream",
                "TodoTerminal",
                "Todos",
            ]
        ),
    ]
)
