import EventReplayTool
import EventStoreCommandLine

extension Program {
    static let todolog: Program = Program(
        name: "todolog", version: "0.2.0",
        summary: "An event store: append events, read them back, replay sessions and count what happened.",
        groups: [
            Group("Events", events), Group("Analytics", analytics), Group("Todos", todos),
            Group("Sessions", recordings), Group("Working offline", [.sync, .outbox]),
            Group("Upkeep", upkeep), Group("Encryption", [.keygen, .encrypt, .decrypt, .rekey]),
            Group("Shell", [.completions, .manual]),
        ],
        globalOptions: [.store, .cluster, .keyFile], aliases: ["ls": "list"])

    private static let events: [Command] = [.append, .read, .consume, .consumers, .mirror]

    private static let todos: [Command] = [
        .list, .add, .done, .undone, .edit, .rm, .undelete, .history, .importTodos, .ui,
    ]

    private static let recordings = ReplayTool.todos.commands(ofProgram: "todolog") { try $0.store(for: .reading) }

    private static let analytics: [Command] = [.stats, .dashboard, .forward]

    private static let upkeep: [Command] = [
        .info, .verify, .repair, .rebuild, .compact, .backup, .erase, .forget, .readmit, .prune, .retract, .upgrade,
    ]
}

extension Option {
    static let store = Option(
        "store", "DIR", help: "The store; by default $TODOLOG_STORE, or todolog in $XDG_DATA_HOME or ~/.local/share")
}

extension Invocation {
    /// The app that the general commands serve.
    var app: HostedApp { .todos }
}
