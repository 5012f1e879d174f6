import EventBus
import EventFormats
import EventStore

extension EventLog {
    /// Every named session, in the order in which they began. It reads no event's data.
    public func sessions() async throws -> [SessionSummary] {
        try await reading { try SessionSummary.all(in: $0) }
    }

    /// A named session, with whatever other writers did to the same servers meanwhile.
    ///
    /// - Parameters:
    ///   - stream: The stream of the bus that recorded it.
    ///   - servers: That bus's servers, in their initial states.
    /// - Throws: `EventStoreError` if no event of that bus bears the name.
    public func session(named name: String, stream: String, on servers: [any Server]) async throws -> Session {
        try await reading { view in
            let own = BusStreams(stream, of: servers).queries.map {
                $0.tags(ServerSet.sessionTagPrefix + name).limit(1)
            }
            guard let excerpt = try LogExcerpt(view, named: name),
                try own.contains(where: { try !view.events($0).isEmpty })
            else {
                let others = try SessionSummary.all(in: view).map(\.name).filter { $0 != name }
                let hint = Suggestion.closest(to: name, among: others).map { " Did you mean \"\($0)\"?" } ?? ""
                throw EventStoreError(.invalidInput, "The stream \(stream) has no session \"\(name)\".\(hint)")
            }
            return try excerpt.export(servers: servers, stream: stream).session
        }
    }
}
