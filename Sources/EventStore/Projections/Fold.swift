import EventJSON

/// Whatever a `Projector` can keep up with a log: one projection, or all the servers of a bus.
package protocol Fold {
    /// Tells its snapshots from those of other code and other initial states.
    var snapshotKey: String { get throws }
    /// The same without version numbers. A snapshot replaces any other of its family.
    var snapshotFamily: String { get throws }
    var filter: Query { get }
    var readsPayloads: Bool { get }

    mutating func take(_ record: RecordedEvent) throws
    /// Returns to the initial state.
    mutating func reset()
    func pack(into output: inout ByteBuffer) throws
    mutating func unpack(_ bytes: Bytes) throws
}

extension Fold {
    package var snapshotFamily: String { get throws { try snapshotKey } }
    package var readsPayloads: Bool { true }
}

/// One projection, with JSON for its snapshots.
package struct ProjectionFold<State: Projection>: Fold, Sendable {
    package var state: State
    package let filter: Query
    private let initial: State

    package init(_ initial: State) {
        self.initial = initial
        state = initial
        filter = initial.filter
    }

    package var snapshotKey: String {
        get throws { "\(try snapshotFamily) \(State.version)" }
    }

    package var snapshotFamily: String {
        get throws { "\(State.name) \(try JSON(encoding: initial))" }
    }

    package var readsPayloads: Bool { !State.readsOnlyEnvelopes }

    package mutating func take(_ record: RecordedEvent) throws { try state.take(record) }

    package mutating func reset() { state = initial }

    package func pack(into output: inout ByteBuffer) throws { try ByteEncoder.encode(state, to: &output) }

    package mutating func unpack(_ bytes: Bytes) throws {
        state = try ByteDecoder.decode(State.self, fromValidated: bytes)
    }
}
