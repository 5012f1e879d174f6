/// Whatever a `Projector` can keep up with a log: one projection, or all the servers of a bus.
package protocol Fold {
    /// Tells its snapshots from those of other types and other initial states in this build.
    var snapshotKey: String { get throws }
    /// The part of that which other builds share. A snapshot replaces any other of its family.
    var snapshotFamily: String { get throws }
    var filter: Query { get }
    /// Matches at least the events that it needs from a position on. It may be narrower than `filter`.
    func filter(after position: Int, in view: LogView) throws -> Query
    var readsPayloads: Bool { get }
    /// Decoding to do ahead, on another core, for `take(_ run:)` to use.
    var preparation: Scan.Preparation? { get }

    /// Tells the registry which Swift types it is about to read.
    func register(with types: TypeRegistry, reading view: LogView) throws

    /// Throws if it would skip an event after this position that is of its own family.
    func requireReadable(after position: Int, in view: LogView) throws
    mutating func take(_ record: RecordedEvent) throws
    mutating func take(_ run: EventRun) throws
    /// Goes from the initial state to the one that the pruned events led to, or throws if that cannot be known.
    mutating func start(after past: PrunedPast) throws
    /// Whether a state that took the events through `cut` before they were pruned is still the one to go on with.
    func outlivesPruning(through cut: Int) -> Bool
    /// Returns to the initial state.
    mutating func reset()
    func pack(into output: inout ByteBuffer) throws
    mutating func unpack(_ bytes: Bytes) throws
}

extension Fold {
    package var snapshotFamily: String { get throws { try snapshotKey } }
    package func filter(after position: Int, in view: LogView) -> Query { filter }
    package var readsPayloads: Bool { true }
    package func register(with types: TypeRegistry, reading view: LogView) throws {}
    package func requireReadable(after position: Int, in view: LogView) throws {}
    package var preparation: Scan.Preparation? { nil }

    package mutating func take(_ run: EventRun) throws {
        for record in run { try take(record) }
    }
}

/// One projection, with JSON for its snapshots.
package struct ProjectionFold<State: Projection>: Fold, Sendable {
    package var state: State
    private let initial: State
    private let events: TypedFilter<State.Event>
    private let envelopes = State.envelopeFeeder

    package init(_ initial: State) {
        self.initial = initial
        state = initial
        events = TypedFilter(initial.filter)
    }

    package var filter: Query { events.query }

    package var snapshotKey: String {
        get throws { "\(try snapshotFamily) \(State.identity)" }
    }

    package var snapshotFamily: String {
        get throws { "\(State.name) \(RuntimeType(State.self).fullName) \(try StateCoding.encode(initial))" }
    }

    package var readsPayloads: Bool { envelopes == nil }

    package func register(with types: TypeRegistry, reading view: LogView) throws {
        try initial.register(with: types, reading: view)
    }

    package func requireReadable(after position: Int, in view: LogView) throws {
        try view.requireReadable(filter.after(position), as: events.schema, by: State.name)
    }

    package mutating func take(_ record: RecordedEvent) throws {
        if let envelopes { envelopes.feed(&state, record) } else { try state.take(record, through: events) }
    }

    package var preparation: Scan.Preparation? {
        guard State.Event.self != AnyEvent.self, !events.schema.hasSplits else { return nil }
        return { [schema = events.schema] run in DecodedRun(run, schema: schema) }
    }

    package mutating func take(_ run: EventRun) throws {
        guard let prepared = run.prepared else { return try run.forEachEvent { try take($0) } }
        try unsafeDowncast(prepared, to: DecodedRun<State.Event>.self).apply(to: &state, recordsFrom: run)
    }

    var scope: ProjectionScope { ProjectionScope(filter) }

    package mutating func start(after past: PrunedPast) throws { state = try past.state(of: initial, in: scope) }

    package func outlivesPruning(through cut: Int) -> Bool {
        !State.mayStartAfterPruning && (State.entities.key == nil || !state.isFinished)
    }

    package mutating func reset() { state = initial }

    package func pack(into output: inout ByteBuffer) throws {
        output.append(contentsOf: try StateCoding.encodeFaithfully(state).bytes)
    }

    package mutating func unpack(_ bytes: Bytes) throws {
        // The key holds the initial state's JSON, which is no use if another initial state has the same.
        try StateCoding.encodeFaithfully(initial)
        state = try StateCoding.decode(State.self, from: bytes)
    }
}
