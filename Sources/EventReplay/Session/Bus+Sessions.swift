import EventBus
import EventFormats
import EventStore

extension Bus {
    /// Writes ``recordedSession()`` to a file that replays on any machine. A name ending in `.lz4` compresses it.
    ///
    /// The file holds the servers' whole starting states, so it may tell of more than the session did.
    public func exportSession(to path: String) async throws {
        try await Executor.run { [store = log.store] in
            try store.read(mayRepeat: { FileSink.canStartAgain(at: path) }) { try self.excerpt(of: $0).write(to: path) }
        }
    }

    /// The bus's session so far, with whatever other writers did to the same servers meanwhile.
    ///
    /// That is every event under the session's name, from earlier launches too. For a bus without a name, it is
    /// everything since the bus opened.
    public func recordedSession() async throws -> Session {
        try await log.reading { try self.excerpt(of: $0) }
    }

    private func excerpt(of view: LogView) throws -> Session {
        let named = try session.flatMap { try LogExcerpt(view, named: $0) }
        let excerpt = try named ?? LogExcerpt(view, after: session == nil ? startPosition : view.position)
        return try excerpt.narrowedToServers().export(servers: initialServers, stream: stream).session
    }
}

extension RunawayCascade {
    /// A session of the one input, whose replay runs away again.
    public var session: Session {
        let servers = RecordedServer.list(fresh: [], start: startingStates ?? [], end: nil)
        // It never ended, so no length is recorded for its cascade.
        let alone = RecordedEvent(
            NewEvent(copying: input), position: input.position, version: input.version, recorded: input.recorded)
        return Session(header: SessionHeader(stream: stream, servers: servers), steps: [Step(first: alone)])
    }
}
