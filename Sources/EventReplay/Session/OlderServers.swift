import EventBus
import EventStore

/// A server that a session recorded in an earlier version, and how today's version was started in its place.
///
/// Responses are still compared. The final state is not, since it may have changed its shape.
public struct OlderServer: Hashable, Sendable, CustomStringConvertible {
    /// Where the starting state came from.
    public struct Start: Hashable, Sendable, CustomStringConvertible {
        /// The start's name.
        public let description: String

        /// The session began in the server's initial state, so today's initial state was used.
        public static let fresh = Start(description: "fresh")
        /// The recorded state decoded as it was.
        public static let decoded = Start(description: "decoded")
        /// The recorded state went through the server's `migrate(_:from:)`.
        public static let migrated = Start(description: "migrated")
    }

    /// The server's name.
    public let name: String
    /// Its version in the session.
    public let recordedVersion: Int
    /// Its version now.
    public let version: Int
    /// Where the starting state came from.
    public let start: Start

    /// One sentence that says all of this.
    public var description: String {
        let source =
            switch start {
            case .fresh: "its own initial state"
            case .migrated: "the recorded state, migrated"
            default: "the recorded state as it is"
            }
        return "\(name) was recorded in version \(recordedVersion). Version \(version) started from \(source)."
    }
}

extension SessionHeader {
    /// Puts `available` into the session's starting states. One that the session does not name stays as it is.
    func start(_ available: [any Server]) throws -> (servers: ServerSet, older: [OlderServer]) {
        let missing = servers(missingFrom: available)
        guard missing.isEmpty else {
            let names = missing.joined(separator: ", ")
            throw EventStoreError(.invalidInput, "The session was recorded with servers that are not here: \(names).")
        }
        let set = try ServerSet(available, stream: stream)
        // A program that lacks the servers takes the one stream that it sees for the bus's own.
        if servers.contains(where: { $0.version == RecordedServer.unknownVersion }),
            set.streams.prefixes.contains(where: stream.hasPrefix)
        {
            let advice = "Export it again with a program that has these servers."
            throw EventStoreError(
                .invalidInput, "The session names an entity's stream, \(stream), as its bus's. \(advice)")
        }
        var older: [OlderServer] = []
        for server in available.map({ type(of: $0) }) {
            guard let recorded = servers.first(where: { $0.name == server.name }) else { continue }
            if recorded.version == server.version {
                try set.restore([ServerState(name: recorded.name, version: recorded.version, state: recorded.state)])
                continue
            }
            let start = try recorded.carryOver(to: server, in: set)
            guard recorded.version != RecordedServer.unknownVersion else { continue }
            older.append(
                OlderServer(name: server.name, recordedVersion: recorded.version, version: server.version, start: start)
            )
        }
        return (set, older)
    }
}

extension RecordedServer {
    fileprivate func carryOver(to server: any Server.Type, in set: ServerSet) throws -> OlderServer.Start {
        let situation = "The session starts from a state of \(name) version \(version), and this is version"
        guard version < server.version else {
            throw EventStoreError(.invalidInput, "\(situation) \(server.version). Replay it with a newer program.")
        }
        if isFresh { return .fresh }
        var start = OlderServer.Start.migrated
        do {
            var current = state
            do { current = try server.migrated(state, from: version) } catch is Unwritten { start = .decoded }
            try set.restore([ServerState(name: name, version: server.version, state: current)])
        } catch {
            let advice =
                start == .decoded
                ? "Give \(name) a `migrate(_:from:)`." : "Mend \(name).migrate(_:from:) for that state."
            throw EventStoreError(.invalidInput, "\(situation) \(server.version). \(advice) \(error)")
        }
        return start
    }
}
