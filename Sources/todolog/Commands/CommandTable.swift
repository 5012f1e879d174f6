extension Command {
    /// Every command, as the help page lists them.
    static let groups: [(title: String, commands: [Command])] = [
        ("Events", events), ("Todos", todos), ("Sessions", recordings), ("Analytics", analytics),
        ("Upkeep", upkeep), ("Shell", [.completions]),
    ]

    static var all: [Command] { groups.flatMap(\.commands) }

    private static let events: [Command] = [.append, .read]

    private static let todos: [Command] = [
        .list, .add, .done, .undone, .edit, .rm, .undelete, .history, .importTodos, .ui,
    ]

    private static let recordings: [Command] = [.sessions, .export, .replay]

    private static let analytics: [Command] = [.stats, .forward]

    private static let upkeep: [Command] = [.info, .verify, .repair, .rebuild, .compact, .backup, .erase]
}

extension Option {
    /// The options that every command takes.
    static let global: [Option] = [.store, .cluster, .json, .help]

    static let store = Option(
        "store", "DIR", help: "The store; by default $TODOLOG_STORE, or todolog in $XDG_DATA_HOME or ~/.local/share")
    static let json = Option("json", help: "Print one JSON value per line")
    static let help = Option("help", help: "Show help", short: "h")
}
