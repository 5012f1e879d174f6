import EventBus
import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

/// A command-line tool that replays, shrinks, redacts and explores the sessions of your own servers.
///
/// This is the whole `main.swift` of an executable target:
///
/// ```swift
/// import Bank
/// import EventReplayTool
///
/// ReplayTool.main(servers: [Teller()])
/// ```
public struct ReplayTool: Sendable {
    let servers: [any Server]
    let stream: String?
    let invariants: [Invariant]

    /// Whether a replay asks the invariants too. The command line can override it.
    package var replaysWithInvariants = true

    /// Servers that follow each replay from their initial states, and that no session needs to have recorded.
    package var onlookers: [any Server] = []

    /// Reads requests that were never recorded. Without one, every event of such a file is a request.
    package var importer: RequestImporter?

    /// Shows the servers' states. The default shows their JSON.
    package var presenter: any StatePresenter = JSONPresenter()

    package init(servers: [any Server], stream: String? = nil, invariants: [Invariant] = []) {
        self.servers = servers
        self.stream = stream
        self.invariants = invariants
    }

    /// Runs the process's command line on these servers, and exits.
    ///
    /// - Parameters:
    ///   - servers: The app's servers, in their initial states. For a recorded loop, these are `RecordableState.servers`.
    ///   - stream: The stream of the servers' bus, if it is always the same. Redaction then keeps its name. A session file
    ///     names its own stream. Without this, a log is searched for the first one that the servers answered.
    ///   - invariants: The rules that a replay checks, and that exploring tries to break.
    ///   - key: Opens the log that `--store` names, if the app's logs are encrypted.
    public static func main(
        servers: [any Server], stream: String? = nil, invariants: [Invariant] = [], key: EncryptionKey? = nil
    ) -> Never {
        let tool = ReplayTool(servers: servers, stream: stream, invariants: invariants)
        let name = CommandLine.arguments.first?.split(separator: "/").last.map(String.init) ?? "replay-tool"
        let commands = tool.commands(ofProgram: name) { call in
            guard let path = call.arguments.value(.store) else {
                throw Failure("name a session file, or a log with --store DIR")
            }
            var options = Store.Options(create: false)
            options.key = key
            return try call.store { try Store.open(at: path, options: options) }
        }
        var program = Program(
            name: name, version: servers.map { "\(type(of: $0).name)/\(type(of: $0).version)" }.joined(separator: " "),
            summary: "Replays, shrinks, redacts and explores sessions. Without a command, it replays.",
            groups: [.init("Commands", commands)], globalOptions: [.store, .stream])
        program.defaultCommand = "replay"
        program.main()
    }

    /// The tool's commands, for a program that has others too and finds its store in its own way.
    package func commands(ofProgram name: String, store: @escaping @Sendable (Invocation) throws -> Store) -> [Command]
    {
        let app = App(name: name, tool: self, store: store)
        return [.sessions(of: app), .export(of: app), .replay(of: app), .explore(of: app)]
    }
}

/// Tells which events of a file without a recording are requests to the servers, and checks them.
package struct RequestImporter: Sendable {
    let includes: @Sendable (_ type: String) -> Bool
    let check: @Sendable (_ type: String, _ data: JSON) throws -> Void

    /// - Parameters:
    ///   - includes: Whether events of this type belong in the servers' stream, unless they name another.
    ///   - check: Throws if such an event cannot be an input. The tool adds the file and the line.
    package init(
        includes: @escaping @Sendable (_ type: String) -> Bool,
        check: @escaping @Sendable (_ type: String, _ data: JSON) throws -> Void
    ) {
        self.includes = includes
        self.check = check
    }
}

extension Option {
    fileprivate static let store = Option("store", "DIR", help: "The app's log, for sessions and export")
    static let stream = Option("stream", "S", help: "The servers' stream in that log")
}
