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
        .library(name: "EventFormats", targets: ["EventFormats"]),
        .library(name: "EventBus", targets: ["EventBus"]),
        .library(name: "EventReplay", targets: ["EventReplay"]),
        .library(name: "EventReplayTool", targets: ["EventReplayTool"]),
        .library(name: "EventStoreEncryption", targets: ["EventStoreEncryption"]),
        .library(name: "EventStoreSQLite", targets: ["EventStoreSQLite"]),
        .library(name: "EventStorePostgres", targets: ["EventStorePostgres"]),
        .library(name: "EventStoreConformance", targets: ["EventStoreConformance"]),
        .library(name: "EventStoreJetStream", targets: ["EventStoreJetStream"]),
    ],
    traits: [.trait(name: "JetStream", description: "Share a log among machines through NATS. Needs libnats-dev.")],
    // An app cannot have a target with the name of one of these, so each that is no product has a prefix of ours.
    targets: [
        .systemLibrary(name: "EventStoreLZ4", pkgConfig: "liblz4", providers: [.apt(["liblz4-dev"]), .brew(["lz4"])]),
        .target(name: "EventStorePages", exclude: ["replay", "stats"]),
        .target(name: "EventStoreTestSupport", dependencies: ["EventStore"], path: "Tests/EventStoreTestSupport"),

        .target(name: "EventStorePlatform"),
        .target(name: "EventStoreBase", dependencies: ["EventStorePlatform"]),
        .testTarget(name: "EventStoreBaseTests", dependencies: ["EventStoreBase", "EventStoreTestSupport"]),

        .target(name: "FeedbackLoop", dependencies: ["EventStoreBase", "EventStorePlatform"]),
        .testTarget(name: "FeedbackLoopTests", dependencies: ["FeedbackLoop"]),

        .target(
            name: "EventStore",
            dependencies: ["EventStoreBase", "EventStorePlatform", "EventStoreLZ4"]),
        .testTarget(
            name: "EventStoreTests",
            dependencies: [
                "EventBus", "EventStore", "EventStoreBase", "EventStoreConformance", "EventStoreJetStream",
                "EventStorePostgres", "EventStoreTestSupport",
            ]),

        .target(name: "EventStoreOpenSSL"),
        .target(name: "EventStoreEncryption", dependencies: ["EventStore", "EventStoreBase", "EventStoreOpenSSL"]),
        .testTarget(
            name: "EventStoreEncryptionTests",
            dependencies: [
                "EventBus", "EventStore", "EventStoreBase", "EventStoreEncryption", "EventStoreSQLite",
                "EventStoreFuzzing", "EventStoreSimulation", "EventStoreTestSupport",
            ]),

        .systemLibrary(name: "EventStoreCSQLite", pkgConfig: "sqlite3", providers: [.apt(["libsqlite3-dev"])]),
        .target(name: "EventStoreSQLite", dependencies: ["EventStore", "EventStoreCSQLite", "EventStoreBase"]),
        .testTarget(
            name: "EventStoreSQLiteTests",
            dependencies: ["EventStoreSQLite", "EventBus", "EventStore", "EventStoreTestSupport"]),

        .target(name: "EventStoreConformance", dependencies: ["EventStore", "EventStoreBase"]),

        .target(name: "EventStoreLibpq"),
        .target(name: "EventStorePostgres", dependencies: ["EventStore", "EventStoreBase", "EventStoreLibpq"]),
        .testTarget(
            name: "EventStoreSharingTests",
            dependencies: [
                "EventBus", "EventReplay", "EventStore", "EventStoreBase", "EventStoreConformance",
                "EventStoreEncryption",
                "EventStoreJetStream", "EventStorePostgres", "EventStoreSQLite", "EventStoreTestSupport",
            ]),

        .systemLibrary(name: "EventStoreNATS"),
        .target(
            name: "EventStoreJetStream",
            dependencies: [
                "EventStore", "EventStoreBase", "EventStorePlatform",
                .target(name: "EventStoreNATS", condition: .when(traits: ["JetStream"])),
            ]),
        .testTarget(name: "EventStoreJetStreamTests", dependencies: ["EventStoreJetStream", "EventStore"]),

        .target(
            name: "EventStoreSimulation",
            dependencies: [
                "EventBus", "EventReplay", "EventStore", "EventStoreBase", "EventStoreConformance",
                "EventStoreEncryption",
            ],
            path: "Tests/EventStoreSimulation"),
        .executableTarget(
            name: "EventStoreSimulator", dependencies: ["EventStoreBase", "EventStoreSimulation"],
            path: "Tests/EventStoreSimulator"),
        .target(
            name: "EventStoreFuzzing",
            dependencies: ["EventStoreSimulation", "EventFormats", "EventReplay", "EventStore", "EventStoreBase"],
            path: "Tests/EventStoreFuzzing"),
        .testTarget(
            name: "EventStoreDurabilityTests",
            dependencies: [
                "EventStoreSimulation", "EventStoreFuzzing", "EventStore", "EventStoreBase", "EventStoreTestSupport",
            ]),

        .target(
            name: "EventStoreToolPlatform", linkerSettings: [.linkedLibrary("iconv", .when(platforms: [.macOS, .iOS]))]),
        .systemLibrary(name: "EventFormatsZlib", providers: [.apt(["zlib1g-dev"])]),
        .target(
            name: "EventFormats",
            dependencies: [
                "EventStore", "EventStoreBase", "EventStoreLZ4", "EventStoreToolPlatform", "EventFormatsZlib",
            ]),
        .testTarget(
            name: "EventFormatsTests",
            dependencies: ["EventFormats", "EventStore", "EventStoreBase", "EventStoreTestSupport"]),

        .target(
            name: "EventStoreCommandLine",
            dependencies: [
                "EventFormats", "EventStore", "EventStoreToolPlatform", "EventStoreBase",
            ]),
        .testTarget(name: "EventStoreCommandLineTests", dependencies: ["EventStoreCommandLine"]),

        .target(name: "EventBus", dependencies: ["EventStore", "EventStoreBase"]),
        .testTarget(
            name: "EventBusTests", dependencies: ["EventBus", "EventStore", "EventStoreBase", "EventStoreTestSupport"]),

        .target(
            name: "EventReplay",
            dependencies: [
                "EventBus", "EventFormats", "EventStore", "EventStoreBase", "EventStorePages", "EventStoreToolPlatform",
                "FeedbackLoop",
            ]),
        .testTarget(
            name: "EventReplayTests",
            dependencies: [
                "EventReplay", "EventBus", "EventStore", "EventStoreTestSupport", "FeedbackLoop", "TodologTodos",
            ]),

        .target(
            name: "EventReplayTool",
            dependencies: [
                "EventBus", "EventFormats", "EventReplay", "EventStore", "EventStoreCommandLine", "EventStoreBase",
                "EventStoreToolPlatform",
            ]),

        .target(
            name: "TodologTodos",
            dependencies: ["EventBus", "EventFormats", "EventReplay", "EventStore", "EventStoreBase"]),
        .testTarget(
            name: "TodologTodosTests",
            dependencies: [
                "TodologTodos", "EventBus", "EventFormats", "EventStore", "EventStoreBase", "EventStoreTestSupport",
            ]),

        .target(
            name: "TodologTerminal",
            dependencies: [
                "TodologTodos", "FeedbackLoop", "EventBus", "EventFormats", "EventStore",
                "EventStoreCommandLine", "EventStoreToolPlatform", "EventStoreBase",
            ]),
        .testTarget(
            name: "TodologTerminalTests",
            dependencies: ["TodologTerminal", "TodologTodos", "EventFormats", "EventStore", "EventStoreCommandLine"]),

        .target(name: "EventAnalytics", dependencies: ["EventBus", "EventFormats", "EventStoreBase", "EventStore"]),
        .testTarget(
            name: "EventAnalyticsTests",
            dependencies: ["EventAnalytics", "EventFormats", "EventStoreBase", "EventStore", "EventStoreTestSupport"]),

        .executableTarget(
            name: "EventStoreBenchmark",
            dependencies: [
                "EventAnalytics", "EventBus", "EventFormats", "EventReplay", "EventStore", "EventStoreCSQLite",
                "EventStoreEncryption", "EventStorePostgres", "EventStoreSQLite",
            ],
            path: "tools/benchmark/library"),

        .target(name: "TodologHTTP"),
        .executableTarget(
            name: "todolog",
            dependencies: [
                "TodologHTTP",
                "EventStorePages",
                "EventAnalytics",
                "EventBus",
                "EventFormats",
                "EventStoreBase",
                "EventReplay",
                "EventReplayTool",
                "EventStore",
                "EventStoreCommandLine",
                "EventStoreEncryption",
                "EventStoreJetStream",
                "EventStorePostgres",
                "EventStoreSQLite",
                "TodologTerminal",
                "TodologTodos",
            ]
        ),
    ]
)
