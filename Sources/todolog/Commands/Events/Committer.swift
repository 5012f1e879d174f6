import EventBus
import EventFormats
import EventStore
import EventStoreCommandLine

/// Commits `append`'s batches, and answers for each once it is durable.
final class Committer {
    /// How many requests the app's servers have refused.
    private(set) var refused = 0

    private let load: Load
    private let options: AppendOptions
    private let call: Invocation
    private let printsEachCommit: Bool
    private var guards: AppendGuards
    /// Made for the first batch with events of the app. Other batches never load its servers.
    private var bus: BlockingBus?
    /// The end of the log after the last commit.
    private var position = 0

    init(_ load: Load, options: AppendOptions, call: Invocation) {
        self.load = load
        self.options = options
        self.call = call
        printsEachCommit = call.wantsJSON
        guards = options.guards
    }

    func commit(_ batch: InputBatch) throws {
        let conditions = try guards.conditions(for: batch.events)
        let refusedBefore = refused
        // One event is committed in less time than it takes to watch for Control-Z.
        let commit =
            options.readsFiles
            ? try call.withoutStopping { try append(batch, conditions: conditions) }
            : try append(batch, conditions: conditions)
        position = commit.receipt.position
        if printsEachCommit { try acknowledge(commit, refused: refused - refusedBefore) }
        if load.commitsInBatches { try guards.advance(past: commit.receipt, in: call.store(for: .writing)) }
    }

    func finish() throws {
        if load.reached == nil {
            position = try endOfExistingLog()
            if printsEachCommit {
                try acknowledge(Load.Commit(Receipt(position: position), start: position), refused: 0)
            }
        }
        if !printsEachCommit && !options.isQuiet { try call.output.line(summary) }
        try call.output.flush()
        bus?.saveSnapshotIfDue()
    }

    /// The error, with what had been committed before it.
    func failure(after error: any Error) -> Failure {
        var failure = Failure(error)
        guard load.commitsInBatches else {
            if load.reached != nil { failure.message += "\nThe commit itself was made. \(summary)" }
            return failure
        }
        let before = load.reached.map { "Earlier batches stay committed, through \($0). \(summary)" }
        failure.message += "\n" + (before ?? "No batch was committed before this.")
        if let extent = load.report.extent(call.arguments) { failure.message += "\n" + extent }
        return failure
    }

    private var summary: String {
        let report = load.report
        var text = "Appended \(report.appended.counting("event"))"
        if refused > 0 { text += " (\(refused.grouped) refused)" }
        if report.duplicates > 0 { text += ", skipped \(report.duplicates.counting("duplicate"))" }
        if report.conflicts > 0 { text += ", skipped \(report.conflicts.counting("conflict"))" }
        return text + "; the log ends at position \(position)."
    }

    private func append(_ batch: InputBatch, conditions: [Condition]) throws -> Load.Commit {
        let store = try call.store(for: .writing, mayIdle: load.commitsInBatches)
        guard concernsApp(batch.events) else { return try load.commit(batch, to: store, conditions: conditions) }
        return try load.commit(batch, to: store) { try appendThroughBus(batch, conditions: conditions, to: store) }
    }

    private func concernsApp(_ events: EventBatch) -> Bool {
        let requests = call.app.requests
        return requests.stream.withBytes { stream in
            (0..<events.count).contains {
                sameBytes(events.stream(at: $0), stream) && requests.includes(events.type(at: $0))
            }
        }
    }

    private func appendThroughBus(_ batch: InputBatch, conditions: [Condition], to store: Store) throws -> Load.Commit {
        let bus = try self.bus ?? call.app.bus(on: store)
        self.bus = bus
        let commit = try bus.append(
            batch.events, inputs: batch.requests.map(\.index), conditions: conditions,
            skippingConflicts: options.loading.skipsConflicts, outcome: call.app.refusal)
        var requests = batch.requests[...]
        for (index, reason) in commit.outcomes {
            requests = requests.drop { $0.index < index }
            Console.error((requests.first?.place.map { "\($0): " } ?? "") + "refused: " + reason)
        }
        refused += commit.outcomes.count
        return Load.Commit(commit.receipt, start: commit.start)
    }

    private func acknowledge(_ commit: Load.Commit, refused: Int) throws {
        let receipt = commit.receipt
        let from = commit.positions.map { String($0.lowerBound) } ?? "null"
        let conflicts = options.loading.skipsConflicts ? #","conflicts":\#(receipt.conflicts)"# : ""
        try call.output.line(
            #"{"appended":\#(receipt.appended),"duplicates":\#(receipt.duplicates),"refused":\#(refused)"#
                + #"\#(conflicts),"from":\#(from),"position":\#(receipt.position)}"#)
        try call.output.flush()
    }

    /// Input with no events writes nothing, so it creates no store.
    private func endOfExistingLog() throws -> Int {
        do {
            return try call.store(for: .existing).view().position
        } catch let error as EventStoreError where error.kind == .notAStore {
            return 0
        }
    }
}
