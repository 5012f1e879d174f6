import EventStore

/// The one stream of events that all parts of an app talk through.
///
/// ```swift
/// let bus = try await Bus(log, stream: "bank", servers: [Teller()], session: "launch-42")
/// let cascade = try await bus.send(Bank.requestWithdrawal(cents: 900))
/// ```
///
/// An input and its cascade are one commit. They are computed on the state that all earlier commits of all processes
/// left, so the log is one serial history. Use a bus from any number of tasks; sends that overlap share a sync.
public final class Bus: Sendable {
    /// The log that the bus records to.
    public let log: EventLog

    /// The stream that holds the bus's events, except for those whose `eventStream` names another.
    public let stream: String

    /// The name that tags this bus's inputs and their cascades as `session:NAME`.
    public let session: String?

    /// The servers as they were given, before any event.
    package let initialServers: [any Server]

    /// The end of the log when the bus opened.
    package let startPosition: Int

    private let observers: Observers
    let dispatcher: Dispatcher
    let streams: BusStreams

    /// Opens a bus, and rebuilds the servers' states from a snapshot and the events after it.
    ///
    /// - Parameter servers: The servers in their initial states. They hear each event in this order.
    public convenience init(_ log: EventLog, stream: String, servers: [any Server], session: String? = nil) async throws
    {
        try await self.init(log, stream: stream, servers: servers, session: session, declaresNames: true)
    }

    /// - Parameter declaresNames: False for events whose names are part of the store's own format, as the todos' are.
    package init(_ log: EventLog, stream: String, servers: [any Server], session: String?, declaresNames: Bool)
        async throws
    {
        let observers = Observers()
        (dispatcher, startPosition) = try await Executor.run {
            let core = BlockingBus(
                log.store, servers: try ServerSet(servers, stream: stream), declaresNames: declaresNames)
            Rerunner.lend(try ServerSet(servers, stream: stream), to: log.store)
            let dispatcher = try Dispatcher(core, observers: observers)
            core.enrol()
            core.saveSnapshotIfDue()
            return (dispatcher, core.position)
        }
        self.log = log
        self.stream = stream
        self.streams = BusStreams(stream, of: servers)
        self.session = session
        self.initialServers = servers
        self.observers = observers
    }

    /// Runs an input's cascade and commits it. Observers have heard it by the time this returns.
    ///
    /// If it throws, no state has changed and no observer has heard; only after `outcomeUnknown` may the commit
    /// turn up later. Cancelling the task does not take a send back.
    ///
    /// - Parameters:
    ///   - id: Makes a retry safe: an input with an id that the stream holds runs no server, and gets the recorded
    ///     outcome. The same id with other content is a conflict.
    ///   - time: When it happened, by default now. Servers read it as `context.time`.
    /// - Throws: `EventStoreError`, ``RunawayCascade``, or `EncodingError` for an event that JSON cannot hold.
    ///   A server's refusal is a response, not an error.
    @discardableResult
    public func send<Event: DomainEvent>(
        _ input: Event, id: String? = nil, time: Timestamp? = nil, tags: [String] = [], metadata: JSON = [:]
    ) async throws -> Cascade<Event> {
        try await dispatcher.send(self.input(input, id: id, time: time, tags: tags + sessionTags, metadata: metadata))
    }

    /// Returns a copy of a server, with every commit so far applied.
    public func state<S: Server>(of _: S.Type) async throws -> S {
        try await server(S.self).value
    }

    /// A server's state, kept up to date for a view.
    @MainActor public func live<S: Server>(_: S.Type) -> LiveValue<S> {
        log.live(matching: S.readsOnlyEnvelopes ? .all : streams.cover) { [self] in try await server(S.self) }
    }

    private func server<S: Server>(_: S.Type) async throws -> (value: S, position: Int) {
        let (server, position) = try await dispatcher.inspectWithPosition { $0.server(S.self) }
        guard let server else { throw EventStoreError(.invalidInput, "\(S.name) is not a server of this bus.") }
        return (server, position)
    }

    /// Calls `handler` for each event of the given types, after its commit and in the order of the log.
    ///
    /// ```swift
    /// let token = bus.observe(Bank.self, types: ["declined"]) { event, record in alerts.show(event) }
    /// ```
    ///
    /// Observers are where side effects live. They never hear the events of a rebuild. They hear other processes'
    /// commits, except for their reports, before the next send, or at once during ``follow()``. On a replica they hear each
    /// cascade once, as it first was: `log.outbox()` tells if a sync has changed it.
    ///
    /// Handlers run one at a time on the bus's own thread, and hold up the next commit, so keep them short.
    /// To send from one, start a task.
    ///
    /// - Parameters:
    ///   - types: The cases to hear, by their names, which include their former ones. Nil hears all of `Event`'s.
    ///   - onError: Told of an event that could not be read or decoded, in place of the log's diagnostics. The
    ///     subscription goes on.
    /// - Returns: A token that keeps the subscription for as long as it lives.
    public func observe<Event: DomainEvent>(
        _: Event.Type, types: [String]? = nil, _ handler: @escaping @Sendable (Event, RecordedEvent) -> Void,
        onError: (@Sendable (any Error) -> Void)? = nil
    ) -> ObserverToken {
        log.store.types.check(.types(types ?? []), of: "an observer", against: Event.schema)
        let report: @Sendable (any Error) -> Void = { [diagnostics, stream] error in
            diagnostics.report(
                Diagnostic(.unheardEvent, "An observer of \(stream) has missed an event. \(error)", error: error))
        }
        return ObserverToken(Observer(types: types, onError: onError ?? report, handler: handler), in: observers)
    }

    /// Passes other processes' commits to the servers and observers as they happen, until the task is cancelled.
    public func follow() async throws {
        try await log.onNews(matching: streams.cover) { _ in _ = try await dispatcher.refresh() }
    }

    var sessionTags: [String] { session.map { [ServerSet.sessionTagPrefix + $0] } ?? [] }

    /// Encodes an input for the stream that it belongs to.
    func input<Event: DomainEvent>(
        _ input: Event, id: String? = nil, time: Timestamp? = nil, tags: [String] = [], metadata: JSON = [:]
    ) throws -> NewEvent {
        var event = try NewEvent(input, stream: stream, id: id, time: time, tags: tags, metadata: metadata)
        event.stream = try streams.stream(of: input, type: event.type)
        log.store.types.register(Event.schema)
        return event
    }
}
