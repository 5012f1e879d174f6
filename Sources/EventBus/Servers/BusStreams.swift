import EventStore

/// The streams that belong to one bus: its own, and those of its entities.
package struct BusStreams: Sendable {
    /// The bus's own stream.
    let own: String

    /// How the names of the entities' streams begin, sorted.
    package let prefixes: [String]

    package init(_ own: String, of servers: [any Server]) {
        self.own = own
        prefixes = Set(servers.flatMap(\.entityStreamPrefixes)).sorted()
    }

    package var hasEntities: Bool { !prefixes.isEmpty }

    /// An event is in one of the streams if it matches one of these.
    package var queries: [Query] { [.stream(own)] + prefixes.map { .streams(prefix: $0) } }

    /// One query that matches every event of the streams. If there are entities, it may match others too.
    var cover: Query {
        guard !prefixes.isEmpty else { return .stream(own) }
        let shared = prefixes.reduce(Array(own.unicodeScalars)) { shared, prefix in
            zip(shared, prefix.unicodeScalars).prefix { $0 == $1 }.map(\.0)
        }
        return shared.isEmpty ? .all : .streams(prefix: String(String.UnicodeScalarView(shared)))
    }

    package func contains(_ stream: String) -> Bool { stream.withBytes(contains) }

    package func contains(_ stream: Bytes) -> Bool {
        own.withBytes { sameBytes($0, stream) } || prefixes.contains { stream.starts(with: $0.utf8) }
    }

    /// The stream that an event belongs to. `type` is for the error.
    package func stream(of event: some DomainEvent, type: @autoclosure () -> String) throws -> String {
        try resolve(event.eventStream, of: type())
    }

    /// The stream that an event of this type has named, if it is one of these. Nil stands for the bus's own.
    func resolve(_ named: String?, of type: @autoclosure () -> String) throws -> String {
        guard let named else { return own }
        guard contains(named) else {
            throw EventStoreError(
                .invalidInput,
                """
                \(type()) names the stream \(named.debugDescription), which the servers of \(own.debugDescription) would \
                never read again. Add its prefix to the `streamPrefixes` of a server's event type.
                """)
        }
        return named
    }
}

extension Server {
    fileprivate var entityStreamPrefixes: [String] { Event.streamPrefixes }
}
