import EventStore

/// Each server has a base state of its own, so that one can be added, dropped or migrated without the others. Timers
/// and effects need none, since pruning stops short of the oldest that is pending.
extension ServerSet {
    /// What a prune needs to keep these servers' states.
    package var keptState: KeptState {
        let servers = initialServers
        let stream = stream
        let streams = streams
        let rebuilt: @Sendable (LogView) throws -> ServerSet = { view in
            var projector = Projector(try ServerSet(servers, stream: stream))
            try projector.catchUp(to: view)
            return projector.fold
        }
        let bus = KeptState.Bus(
            stream: stream, reach: hearsOtherStreams ? Reach() : Reach(streams: [stream], prefixes: streams.prefixes),
            tagRules: WorkID.tagRules, owns: { streams.contains($0) },
            oldestPendingWork: { try WorkLedger(bus: stream, asOf: $0).oldestRequest })
        return KeptState(bus: bus) { cut in try rebuilt(cut).members.map { try $0.baseState(at: cut) } }
    }

    package func start(after past: PrunedPast) throws {
        for member in members { try member.start(after: past) }
    }

    /// A forced prune may have taken the request of pending work, which is then no longer to be done.
    package func outlivesPruning(through cut: Int) -> Bool { ledger.oldestRequest ?? .max > cut }
}

extension KeptState {
    /// Keeps the servers of a bus that is not open on the handle that prunes. They are given in their initial states.
    public init(servers: [any Server], stream: String) throws {
        self = try ServerSet(servers, stream: stream).keptState
    }
}
