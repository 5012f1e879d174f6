import EventBus
import EventStore

extension Bus {
    /// A session of one input whose outcome a sync has changed. It starts from the states that the input met in the end, and
    /// records the answers that it got at first. So its replay shows the change as a divergence.
    ///
    /// - Throws: `.invalidInput` if it is no input of this bus, and `.pruned` if it has left the log.
    public func session(of changed: ChangedOutcome) async throws -> Session {
        try await log.reading { [initialServers, stream] view in
            try Session(of: changed, on: ServerSet(initialServers, stream: stream), in: view)
        }
    }
}

extension Session {
    /// - Parameter servers: In their initial states.
    package init(of changed: ChangedOutcome, on servers: ServerSet, in view: LogView) throws {
        let before = changed.before
        guard before[0].role == .input, servers.streams.contains(before[0].stream) else {
            throw EventStoreError(
                .invalidInput,
                "\(changed.id.debugDescription) is no input of the bus \(servers.stream.debugDescription).")
        }
        // It may have been moved again since it changed.
        guard let input = try view.event(withID: changed.id, in: before[0].stream) else {
            throw EventStoreError(.pruned, "The input \(changed.id.debugDescription) is no longer in the log.")
        }
        let start = view.upTo(input.position - 1)
        var header = try LogExcerpt(start, after: start.position).export(
            servers: servers.servers, stream: servers.stream
        ).session.header
        for index in header.servers.indices { header.servers[index].ending = nil }

        var versions: [String: Int] = [:]
        let events = try before.enumerated().map { ordinal, old in
            let version = try (versions[old.stream] ?? start.version(of: old.stream)) + 1
            versions[old.stream] = version
            return RecordedEvent(
                NewEvent(copying: old), position: input.position + ordinal, version: version, recorded: input.recorded,
                request: old.request, ordinal: ordinal, cascadeCount: old.cascadeCount)
        }
        self.init(header: header, steps: [Step(first: events[0], responses: Array(events.dropFirst()))])
    }
}
