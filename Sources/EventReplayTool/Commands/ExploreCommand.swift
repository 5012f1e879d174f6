import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

extension Command {
    static func explore(of app: App) -> Command {
        let rules = app.tool.invariants.map { "  " + $0.name }
        return Command(
            name: "explore", summary: "Look for a bug among variations of sessions",
            operands: Operands("FILE|FOLDER...", count: 1...Int.max, completion: .files),
            details: """
                Drops, repeats, swaps and splices the sessions' inputs, and exchanges values between them. Inputs that \
                trap, run away or break an invariant are shrunk and shown, with exit 1. The same files and seed give \
                the same runs.
                """ + (rules.isEmpty ? "" : "\n\nThe invariants:\n" + rules.joined(separator: "\n")),
            options: [ExploreCommand.seed, ExploreCommand.runs, ExploreCommand.output, ShrinkTimer.limit],
            examples: [
                Example("Keep what it finds", "\(app.name) explore sessions/ -o found.jsonl"),
                Example("Search longer, and elsewhere", "\(app.name) explore sessions/ --seed 7 --runs 100000"),
            ]
        ) { try ExploreCommand(app: app, call: $0).run() }
    }
}

private struct ExploreCommand {
    static let seed = Option("seed", "N", help: "Decides the variations (default 1)")
    static let runs = Option("runs", "N", help: "How many variations to try (default 1,000)")
    static let output = Option("output", "FILE", help: "Write the failure as a session", short: "o")

    let app: App
    let call: Invocation

    func run() throws -> ExitCode {
        let arguments = call.arguments
        try arguments.forbidStandardOutput(for: Self.output)
        let seed = try arguments.value(Self.seed) { text in
            guard let seed = UInt64(text) else { throw Failure("expected a whole number from 0 up, not '\(text)'") }
            return seed
        }
        let runs = try arguments.integer(Self.runs, atLeast: 1) ?? 1000
        let timer = try ShrinkTimer(arguments)
        let sessions = try arguments.sessionPaths().map { path in
            do { return try app.session(at: path, for: call) } catch { throw Failure(error).naming(path) }
        }
        if app.tool.invariants.isEmpty {
            Console.warn("the app declares no invariant, so only traps and runaway cascades can be found")
        }
        let servers = sessions.map(app.recordedServers).max { $0.count < $1.count } ?? app.tool.servers
        let exploration = try Progress.show("Exploring") { progress in
            try Session.explore(
                sessions, on: servers, invariants: app.tool.invariants, seed: seed ?? 1, runs: runs,
                watcher: timer.watcher(updating: progress))
        }
        try call.output.whileAnyoneReads { try print(exploration) }
        guard let failure = exploration.failure else { return .done }
        if let path = arguments.value(Self.output) {
            try failure.session.write(to: path)
            Console.note("Wrote \(path)")
        }
        return .no
    }

    private func print(_ exploration: Exploration) throws {
        let output = call.output
        let inputs = try exploration.failure?.session.inputs() ?? []
        guard !call.wantsJSON else {
            let failure = exploration.failure.map {
                JSON.object($0.fault.members + [("inputs", .number(inputs.count))])
            }
            return try output.line(
                json: .object([
                    ("runs", .number(exploration.runs)), ("failure", failure ?? .null),
                    ("seed", JSON(encoding: exploration.seed)),
                ]))
        }
        try output.line(exploration.description.escapingControls)
        guard !inputs.isEmpty else { return }
        try output.line()
        var table = Table([.number("position"), "input", .shrinking("data")])
        for input in inputs { table.add([String(input.position), input.type, Divergence.show(input.data)]) }
        try output.table(table)
    }
}

extension Failure {
    fileprivate func naming(_ path: String) -> Failure {
        message.firstRange(of: path) == nil ? Failure("\(path): \(message)", code: code) : self
    }
}
