import EventStore

/// Runs inputs through a set of servers and commits them with their cascades.
///
/// Its calls block, and it is for one thread at a time. ``Bus`` is its async face.
package final class BlockingBus {
    /// What one commit did.
    package struct Commit<Outcome> {
        package var receipt: Receipt

        /// The end of the log before the commit.
        package let start: Int

        /// What the caller kept of each input's cascade, by the input's index in the batch, in order.
        package var outcomes: [(index: Int, value: Outcome)] = []

        /// The position of each input that an earlier commit holds, by its index in the batch.
        package var originals: [Int: Int] = [:]

        /// The indexes of the inputs that were left out because the caller no longer wanted them.
        var unwanted: Set<Int> = []

        /// Set on a replica, where the commit waits in the outbox.
        var stretch: Stretch?
    }

    /// The ends of a replica before and after a commit.
    struct Stretch {
        let confirmedPosition: Int
        let start: Checkpoint
        let end: Checkpoint
    }

    package let store: Store
    package let servers: ServerSet

    private var projector: Projector<ServerSet>
    private let keeper: InputKeeper?

    /// Whether the servers have heard events that are not committed. Rather than copy their states before every
    /// commit, the bus starts over from the last snapshot after the rare one that fails.
    private var isAheadOfLog = false
    private var isEnrolled = false
    /// As of the last catch-up.
    private(set) var isOnReplica = false

    /// The Swift types whose names the log is to remember.
    private let schemas: [any AnyEventSchema]

    /// - Parameters:
    ///   - keepsInputs: False for a caller that has them elsewhere, as the recorder of a loop does.
    ///   - declaresNames: Whether the log is to remember the names of the servers' events.
    package init(_ store: Store, servers: ServerSet, keepsInputs: Bool = true, declaresNames: Bool = false) {
        schemas = declaresNames ? servers.schemas : []
        self.store = store
        self.servers = servers
        projector = Projector(servers)
        store.dependants.keep(servers.keptState)
        keeper = keepsInputs && !store.isInMemory ? InputKeeper(in: store, stream: servers.stream) : nil
    }

    /// Brings the servers to the end of the log, and returns that position.
    @discardableResult
    package func catchUp() throws -> Int {
        try store.read { view in
            try catchUp(to: view)
            isOnReplica = view.isReplica
            servers.confirmedPosition = view.confirmedPosition
        }
        if keeper?.since == nil { keeper?.since = projector.position }
        return projector.position
    }

    var position: Int { projector.position }

    /// Puts the bus on the store's list of dependants. Its first commit does so too.
    func enrol() {
        if !exchange(&isEnrolled, with: true) { store.dependants.enrol(servers.keptState) }
    }

    private func catchUp(to view: LogView) throws {
        if isAheadOfLog { projector.reset() }
        isAheadOfLog = true  // A catch-up that throws may leave an event applied to only some servers.
        try projector.catchUp(to: view)
        isAheadOfLog = false
    }

    /// Saves a snapshot of the servers if enough has happened since the last one.
    package func saveSnapshotIfDue() {
        if !isAheadOfLog { projector.saveIfDue(in: store) }
    }

    /// Makes one commit of `batch`, with each input followed by its cascade.
    ///
    /// The batch's other events, copied cascades among them, set off nothing, but the servers apply them.
    ///
    /// - Parameters:
    ///   - inputs: The indexes of the events to run, ascending. They must be in the servers' streams.
    ///   - isWanted: Is asked of each input just before it would run, under the lock and after all earlier ones.
    ///   - afterInput: Is called on a replica once an input has been staged, to say how a sync is to treat it.
    ///   - outcome: Picks what to keep of a cascade. It is called before the commit, and maybe more than once.
    package func append<Outcome>(
        _ batch: EventBatch, inputs: [Int], conditions: [Condition] = [], skippingConflicts: Bool = false,
        isWanted: (Int) -> Bool = { _ in true }, afterInput: (Int, Transaction) -> Void = { _, _ in },
        outcome: ([Message]) throws -> Outcome?
    ) throws -> Commit<Outcome> {
        var suspect: Int?
        while true {
            try catchUp()  // The bulk of it, so that other writers wait only for the tail.
            do {
                let (commit, end) = try store.transact { transaction in
                    try catchUp(to: transaction.view)
                    let verdicts = try transaction.screen(
                        batch, conditions: conditions, skippingConflicts: skippingConflicts)
                    if !schemas.isEmpty { transaction.declare(schemas + batch.schemas) }
                    isAheadOfLog = true
                    defer { keeper?.release() }
                    var writer = CascadeWriter<Outcome>(
                        batch, to: transaction, servers: servers, keeper: keeper, suspect: suspect)
                    let view = transaction.view
                    try writer.write(
                        verdicts: verdicts, inputs: inputs, isWanted: isWanted,
                        afterInput: { if view.isReplica { afterInput($0, $1) } },
                        outcome: outcome)
                    var commit = writer.commit
                    let end = try transaction.checkpointInHandle
                    if view.isReplica {
                        commit.stretch = Stretch(
                            confirmedPosition: view.confirmedPosition, start: try view.checkpointInHandle, end: end)
                    }
                    return (commit, end)
                }
                projector.advance(to: end)
                isAheadOfLog = false
                enrol()
                return commit
            } catch let found as UnexplainedRunaway {
                // The states from before that input are gone, so go the same way again and keep them this time.
                suspect = found.index
            }
        }
    }
}
