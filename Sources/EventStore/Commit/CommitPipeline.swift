/// One caller's append. It is a class so that it passes through the queue as one reference.
package final class AppendRequest: Sendable {
    let batch: EventBatch
    let conditions: [Condition]
    /// Whether an id that is taken for other content skips its event, rather than fail the commit.
    let skipsConflicts: Bool
    let lastTry: LastTry?

    package init(batch: EventBatch, conditions: [Condition], skipsConflicts: Bool = false, lastTry: LastTry? = nil) {
        self.batch = batch
        self.conditions = conditions
        self.skipsConflicts = skipsConflicts
        self.lastTry = lastTry
    }
}

/// Chooses an append's events anew, under the lock, if a condition on a query has failed.
package struct LastTry: Sendable {
    enum Outcome {
        case append(EventBatch)
        case settled(Receipt)
    }

    /// Whether it is only for a write that several appends share.
    let onlyInCompany: Bool
    let run: @Sendable (Transaction) throws -> Outcome
}

/// Every commit of one handle, which is one opening of a store, goes through here. docs/engine.md has a glossary.
///
/// Sendable because only the holder of the store's lock touches its variables.
final class CommitPipeline: @unchecked Sendable {
    private enum Attempt<Value> {
        case committed(Value)
        /// The decision threw, or staged no event.
        case wroteNothing(Result<Value, any Error>)
        case lostRace
    }

    private let gate: WriteGate
    private let context: ViewContext
    private let now: @Sendable () -> Timestamp
    private let makeTarget: @Sendable () -> any CommitTarget
    /// The random number from which events without an id get theirs. All of a handle's commits share it, so a block
    /// that holds many of them stores it once.
    private let seed: Int
    /// Streams' last versions, kept from one commit to the next.
    private var versions: VersionTable?
    private var hasWarnedOfClock = false
    /// The Swift types whose names the log is known to remember. Only a repair, or a sync that refuses a commit, can lose those.
    private var remembered = (epoch: Epoch.first, tail: Int?.none, schemas: Set<ObjectIdentifier>())
    /// The blocks that its target takes.
    private let layout: BlockLayout

    init(
        gate: WriteGate, context: ViewContext, now: @escaping @Sendable () -> Timestamp, layout: BlockLayout,
        makeTarget: @escaping @Sendable () -> any CommitTarget
    ) {
        self.gate = gate
        self.context = context
        self.now = now
        self.layout = layout
        self.makeTarget = makeTarget
        seed = Int(context.files.random() % UInt64(Commit.seeds.upperBound))
    }

    /// Lets `decide` stage events on the latest log, and returns once they are durable. If it throws, nothing is written.
    ///
    /// On a shared log, `decide` runs again each time that another machine turns out to have committed first.
    func commit<Value>(_ decide: (Transaction) throws -> Value) throws -> Value {
        var target = makeTarget()
        defer { target.finish() }
        // A shared log's cache catches up here. On the local disk there is nothing to prepare, and one attempt is enough.
        try target.prepare()

        while true {
            // 1. Take the lock, and recover from whatever an earlier writer left unfinished.
            let attempt: Attempt<Value> = try gate.withWriter { writer in
                // 2. Look at the log as it now is. No writer of this machine can change it until the lock is released.
                guard let view = try target.beginAttempt(on: gate.view(under: writer, context)) else {
                    return .lostRace
                }

                // 3. Let the caller check ids and conditions, and stage events. They get their positions and versions.
                let transaction = try beginTransaction(on: view)
                let result = Result { try decide(transaction) }
                guard case .success(let value) = result, var placed = transaction.finish() else {
                    return .wroteNothing(result)
                }
                placed.names = try namesToRemember(of: transaction.schemas, in: view.log)

                // 4. Compress, write and sync them, and record the new end of the log. Only now can a reader see them.
                guard try target.makeDurable(placed, writer: writer) else { return .lostRace }

                // 5. The staged versions have become the log's, so the next commit need not look them up.
                versions?.confirm(through: transaction.position)
                return .committed(value)
            }

            // 6. The lock is free again. Answer, unless the decision rested on a shared log that had already moved on.
            switch attempt {
            case .committed(let value): return value
            case .wroteNothing(let result):
                guard try target.sawLatestLog() else { continue }
                let value = try result.get()
                try target.vouchForLog()
                return value
            case .lostRace: try target.catchUpWithWinner()
            }
        }
    }

    func commit(_ request: AppendRequest) throws -> Receipt {
        // Compressing before the lock is taken leaves less to do under it.
        _ = request.batch.blocks(effort: .fast, allowing: layout)
        return try commit { try $0.stage(request, inCompany: false).get() }
    }

    /// Makes several commits with one sync. A conflict fails only its own.
    func commit(group requests: [AppendRequest]) -> [Result<Receipt, any Error>] {
        if requests.count == 1 { return [Result { try commit(requests[0]) }] }
        do {
            return try commit { transaction in try requests.map { try transaction.stage($0, inCompany: true) } }
        } catch let error as EventStoreError where error.kind == .invalidInput {
            // Together they broke a limit, such as the size of a shared log's messages, that each alone may keep.
            let half = requests.count / 2
            return commit(group: Array(requests[..<half])) + commit(group: Array(requests[half...]))
        } catch {
            return requests.map { _ in .failure(error) }
        }
    }

    /// Nil if the log remembers the names of all these types.
    private func namesToRemember(of schemas: [any AnyEventSchema], in log: LogReader) throws -> NameCatalog? {
        if remembered.epoch != log.epoch || remembered.tail != log.tail?.number {
            remembered = (log.epoch, log.tail?.number, [])
        }
        guard schemas.contains(where: { !remembered.schemas.contains(ObjectIdentifier($0)) }) else { return nil }
        let names = try log.names().adding(schemas.compactMap(\.family))
        if names == nil { remembered.schemas.formUnion(schemas.map(ObjectIdentifier.init)) }
        return names
    }

    private func beginTransaction(on view: LogView) throws -> Transaction {
        let end = view.log.active.end
        let now = now()
        guard Timestamp.range.contains(now) else {
            throw EventStoreError(.invalidInput, "The clock is outside the years 0 to 9999. Nothing was written.")
        }
        let table = versions.flatMap { $0.describes(view.log) ? $0 : nil } ?? VersionTable(at: view.log)
        versions = table
        if !hasWarnedOfClock, let warning = Diagnostic(recorded: end.recorded, aheadOf: now) {
            hasWarnedOfClock = true
            context.diagnostics.report(warning)
        }
        // The clock may have been set back, and a commit must never be recorded before the last one.
        var emptyCommit = Commit(count: 0, recorded: max(now, try view.log.latestRecorded()), seed: seed)
        // A position of an outbox is used again after a sync, and the seed is what tells the two commits apart.
        if let tail = view.log.tail {
            emptyCommit.seed = Int(
                XXHash.hash(UInt64(tail.number), seed: UInt64(seed)) % UInt64(Commit.seeds.upperBound))
        }
        return Transaction(view: view, versions: table, commit: emptyCommit, now: now)
    }
}

extension Transaction {
    /// A failure in the result concerns this request alone. If this throws, the transaction must be given up.
    fileprivate func stage(_ request: AppendRequest, inCompany: Bool) throws -> Result<Receipt, any Error> {
        var batch = request.batch
        var verdicts: [Verdict]
        do {
            do {
                verdicts = try screen(request)
            } catch let error as EventStoreError {
                guard case .query = error.conflict, let lastTry = request.lastTry, inCompany || !lastTry.onlyInCompany
                else { throw error }
                switch try lastTry.run(self) {
                case .settled(let receipt): return .success(receipt)
                case .append(let chosen): batch = chosen
                }
                verdicts = try screen(batch, conditions: [], skippingConflicts: false)
                rest(on: request.conditions)
            }
        } catch {
            return .failure(error)
        }
        return .success(try stageCommit(batch, verdicts: verdicts))
    }
}
