import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let sync = Command(
        name: "sync",
        summary: "Pull other machines' events, and push what was written here",
        operands: Operands("URL", count: 0...1),
        details: """
            With the URL of a shared log, the store becomes a replica of it, and any events that it has wait to be pushed. It \
            remembers the URL, without a password. Every other command then works with no network, but for those that erase, prune or change the key. A sync runs each waiting \
            request again, and checks each condition again. Exit 1 if it refused a commit or had to leave one waiting, and 5 if \
            the server is out of reach.
            """,
        options: [Sync.follow],
        examples: [
            Example("Join a shared log", "todolog sync 'postgres://events@db.example/shop?log=todos'"),
            Example("Catch up after working offline", "todolog sync"),
            Example("Stay in step", "todolog sync --follow"),
        ]
    ) { call in
        try Sync(call: call).run()
    }
}

private struct Sync {
    static let follow = Option(
        "follow", help: "Sync whenever any machine has written, and wait out outages", short: "f")

    let call: Invocation

    func run() throws -> ExitCode {
        var location = try StoreLocation(call.arguments)
        location.cluster = try call.arguments.operands.first.map(NamedCluster.init) ?? location.cluster
        location.joins = location.cluster != nil
        let follows = call.arguments.has(Self.follow)
        let store = try call.store { try location.open(for: .connected, mayIdle: follows) }
        guard store.canSync else {
            throw Failure(
                "\(location.path) remembers no shared log; name one, as in todolog sync 'postgres://USER@HOST/DB?log=NAME'"
            )
        }
        guard follows else { return try report(Progress.show("Syncing") { _ in try store.sync() }) }

        // This thread only waits meanwhile.
        nonisolated(unsafe) let sync = self
        try Executor.wait { try await EventLog(store).keepInSync { _ = try sync.report($0) } }
        return .done
    }

    private func report(_ result: SyncResult) throws -> ExitCode {
        if call.wantsJSON {
            let members: [(key: String, value: JSON)] = [
                ("pulled", JSON(result.pulled)), ("pushed", JSON(result.pushed)),
                ("changed", JSON(result.changed.map(\.id))), ("refused", JSON(result.refused.flatMap(\.inputIDs))),
            ]
            try call.output.line(json: JSON(members: members))
        } else {
            let changed =
                result.changed.isEmpty
                ? "" : " \(result.changed.count.counting("outcome")) changed; todolog outbox shows how."
            try call.output.line(
                "Pulled \(result.pulled.counting("event")), and pushed \(result.pushed.grouped).\(changed)")
        }
        try call.output.flush()
        for refused in result.refused.prefix(Self.mostShown) {
            Console.error("refused \(refused.id): \(refused.reason)")
        }
        if !result.refused.isEmpty {
            Console.note("Refused commits are kept until you discard them: see todolog outbox")
        }
        if let obstacle = result.obstacle { Console.error("some commits still wait. \(obstacle)") }
        return result.refused.isEmpty && result.obstacle == nil ? .done : .no
    }

    private static let mostShown = 10
}

extension RefusedCommit {
    /// Those of its events that no server sent.
    var inputIDs: [String] { events.filter { !$0.role.isFromServer }.map(\.id) }
}
