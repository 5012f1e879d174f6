import EventBus
import EventStore

/// What came of running a session's inputs through servers.
///
/// No divergence is good news only for what was compared, so a regression test should expect ``isVerified``.
public struct Replay: Sendable {
    /// The first difference from the recording. The replay stopped after that cascade.
    public internal(set) var divergence: Divergence?

    /// The input that trapped, ran away or broke an invariant, where ``Session/check(on:invariants:)`` found one.
    public internal(set) var fault: SessionFault?

    /// The servers that the session recorded in an earlier version, and how they were started.
    public internal(set) var olderServers: [OlderServer] = []

    /// Whether this is a crashed session, and the servers now came through its last input.
    ///
    /// That input has no recorded cascade, so its responses count as ``unchecked``.
    public internal(set) var survivedFatalInput = false

    /// The events that the servers were given or sent.
    public internal(set) var events = 0

    /// Those of ``events`` that no server sent.
    public internal(set) var inputs = 0

    /// The responses that were compared with recorded ones.
    public internal(set) var compared = 0

    /// The responses that were not: none was recorded, an erase or repair came between, or it was a rerun. So are those of
    /// a cascade that has lost a personal value, if the servers now answer otherwise.
    public internal(set) var unchecked = 0

    /// The last input that was played, and then its cascade as the servers gave it.
    public internal(set) var lastCascade: [RecordedEvent] = []

    /// How many steps were taken from the session.
    var stepCount = 0

    /// Those of ``unchecked`` that answer a fatal input.
    package internal(set) var fatalResponses = 0

    /// Whether every recorded server's final state was compared too.
    package internal(set) var comparedFinalState = false

    /// The senders of cascades in other streams, which these servers cannot check.
    package internal(set) var otherSenders: Set<String> = []

    package internal(set) var servers: [any Server] = []

    /// Whether there were events, something was compared, nothing was left unchecked, and nothing went wrong.
    public var isVerified: Bool {
        divergence == nil && fault == nil && events > 0 && unchecked == 0 && (compared > 0 || comparedFinalState)
    }

    /// A server as the replay left it.
    ///
    /// - Precondition: It is one of the servers that the session was replayed on.
    public func state<S: Server>(of _: S.Type) -> S {
        guard let server = servers.lazy.compactMap({ $0 as? S }).first else {
            preconditionFailure("\(S.name) is not one of the servers of this replay")
        }
        return server
    }
}

extension Replay {
    /// The servers as they are, before any input.
    package init(_ set: ServerSet) {
        self.init()
        servers = set.servers
    }
}

extension Session {
    /// Feeds the inputs to `servers` and compares each cascade, and then the final states, with the recorded ones.
    ///
    /// A server that traps ends the process, as it would in the app. ``check(on:invariants:)`` survives that.
    ///
    /// - Parameters:
    ///   - servers: In their initial states. Those that the session names are given its starting states.
    ///   - position: Stops after the cascade that holds this position.
    /// - Throws: `EventStoreError` if the file is cut short or needs other servers, and `RunawayCascade`.
    ///   A divergence is a result, not an error.
    public func replay(on servers: [any Server], through position: Int? = nil) throws -> Replay {
        try Replayer(self, on: servers, plan: .init(through: position)).playToEnd()
    }

    /// Feeds the inputs to `servers` and compares nothing, to see what would have happened.
    ///
    /// - Parameters:
    ///   - skipping: The positions of inputs to leave out.
    ///   - position: Stops after the cascade that holds this position.
    public func rerun(on servers: [any Server], skipping: Set<Int> = [], through position: Int? = nil) throws -> Replay
    {
        try Replayer(self, on: servers, plan: .init(compares: false, through: position, skipped: skipping)).playToEnd()
    }
}
