/// Decides what one write holds, under the lock. It only reads; a `CommitTarget` makes the result durable.
///
/// A write is what one sync makes durable. It usually holds one commit, but appends that overlap share a write, and
/// each is a commit of its own.
package final class Transaction {
    /// The log before anything that is staged here.
    package let view: LogView
    /// The clock's time, which events without a time of their own get.
    package let now: Timestamp
    /// When the commit counts as recorded. It is later than `now` if an earlier commit's clock was ahead.
    package var recorded: Timestamp { commit.recorded }

    var seed: Int { commit.seed }

    private(set) var staged = EventBatch(capacity: 0)
    /// Whether `staged` is the caller's own batch, which saves a copy and keeps what it has packed.
    private var isBorrowed = false
    @exclusivity(unchecked) private var versions: [Int] = []
    /// The commits that have ended, and the count of staged events at the end of each.
    private var commits: [Commit] = []
    private var commitEnds: [Int] = []
    private var tickets: [Ticket] = []
    /// The time and seed of the commit that is being staged. Only a sync has several in one write.
    private var commit: Commit
    /// On a replica, that of the commit that is being staged.
    var ticket = Ticket()
    private let table: VersionTable
    @exclusivity(unchecked) private var versionFinder: EventFinder
    /// The Swift types whose events are staged. The log remembers their names.
    private(set) var schemas: [any AnyEventSchema] = []
    /// The ids of what is staged. It is filled only if a later batch is screened.
    let stagedIDs = IDTable()
    /// The event of the log that screening found last, which a receipt tells the version of.
    var lastStoredDuplicate = (position: 0, version: 0)

    init(view: LogView, versions table: VersionTable, commit: Commit, now: Timestamp) {
        self.view = view
        self.table = table
        self.commit = commit
        self.now = now
        versionFinder = EventFinder(view.upTo(table.base))
    }

    /// The end of the log, counting what is staged.
    package var position: Int { view.position + versions.count }

    package var stagedCount: Int { versions.count }

    /// The stream's last version, counting what is staged.
    package func version(of stream: String) throws -> Int {
        try stream.withBytes { try table.advance($0, by: 0, finder: &versionFinder) }
    }

    /// The id that an event without one gets if it is staged at `position`.
    package func generatedID(at position: Int) -> String {
        EventID.generated(position: position, commit: commit(holding: position - view.position - 1))
    }

    /// The end of the log once what is staged has been committed, for a holder that never leaves its handle.
    package var checkpointInHandle: Checkpoint {
        get throws {
            var end = try view.checkpointInHandle
            guard position > end.position else { return end }
            end.position = position
            if view.isReplica { end.fingerprint = commit(holding: versions.count - 1).fingerprint(at: position) }
            return end
        }
    }

    /// Says that events of these Swift types may be staged without them.
    package func declare(_ more: [any AnyEventSchema]) {
        for schema in more where !schemas.contains(where: { $0 === schema }) { schemas.append(schema) }
    }

    /// The event as it will be stored: without the personal values of anyone whom the log has forgotten.
    package func admitted(_ event: NewEvent) throws -> NewEvent {
        guard mayHaveForgotten else { return event }
        func isGone(_ subject: String) throws -> Bool {
            guard try view.hasForgotten(subject) else { return false }
            view.context.diagnostics.warnOnce(
                "A new value about \(subject.debugDescription) is left out, since the log has forgotten that subject. If "
                    + "they have returned, readmit them first.")
            return true
        }
        var admitted = event
        admitted.data = try event.data.removingPersonalValues(where: isGone)
        admitted.metadata = try event.metadata.removingPersonalValues(where: isGone)
        return admitted
    }

    package var mayHaveForgotten: Bool { view.log.active.segment.header.features.contains(.blanking) }

    /// Stages whole cascades of a batch. If this throws, the transaction must be given up.
    package func stage(_ batch: EventBatch, _ range: Range<Int>) throws {
        declare(batch.schemas)
        if mayHaveForgotten, batch.mayHoldPersonalValues(in: range) {
            ownStaged()
            for index in range { try staged.append(admitted(batch[index])) }
        } else if staged.count == 0 && range.count == batch.count && batch.isPacked {
            staged = batch
            isBorrowed = true
        } else {
            ownStaged()
            staged.append(batch, range)
        }
        try assignVersions()
    }

    /// Stages one event. If this throws, the transaction must be given up.
    package func stage(_ event: NewEvent) throws -> RecordedEvent {
        ownStaged()
        try staged.append(admitted(event))
        try assignVersions()
        return record(staged: staged.count - 1)
    }

    /// Stages the fresh events of a screened batch, as a commit of its own.
    func stageCommit(_ batch: EventBatch, verdicts: [Verdict]) throws -> Receipt {
        var receipt = Receipt(position: 0)
        var freshFrom = 0
        for (index, verdict) in verdicts.enumerated() {
            let weight = batch.rows[index].ordinal == 0 ? 1 : 0
            switch verdict {
            case .fresh:
                receipt.appended += weight
                continue
            case .duplicate: receipt.duplicates += weight
            case .conflict: receipt.conflicts += weight
            }
            if freshFrom < index { try stage(batch, freshFrom..<index) }
            freshFrom = index + 1
        }
        if freshFrom < batch.count { try stage(batch, freshFrom..<batch.count) }
        endCommit()
        receipt.position = position
        receipt.version = try lastVersion(of: batch, verdict: verdicts.last)
        return receipt
    }

    /// The version that a batch's last event has got, now or when it was first appended.
    private func lastVersion(of batch: EventBatch, verdict: Verdict?) throws -> Int {
        switch verdict {
        case nil, .conflict: 0
        case .fresh: versions[versions.count - 1]
        case .duplicate(let position?) where position > view.position: versions[position - view.position - 1]
        case .duplicate(lastStoredDuplicate.position): lastStoredDuplicate.version
        case .duplicate(let position?): try view.events(Query.all.after(position - 1).through(position))[0].version
        case .duplicate(nil): try version(of: batch.stream(at: batch.count - 1).text)
        }
    }

    /// The staged events with their positions and versions, ready to be written. Nil if nothing was staged.
    func finish() -> Placement? {
        endCommit()
        guard !versions.isEmpty else { return nil }
        return Placement(
            batch: staged, first: view.position + 1, versions: versions, commits: commits, now: now, tickets: tickets)
    }

    /// Oldest first, whatever the query's direction.
    func stagedEvents(matching query: Query) -> [RecordedEvent] {
        var found: [RecordedEvent] = []
        for (index, row) in staged.rows.enumerated() where query.mayMatch(row, of: staged) {
            guard found.count < query.maximumCount else { break }
            if case let event = record(staged: index), query.matches(event) { found.append(event) }
        }
        return found
    }

    /// A staged event as it will read back, but for the length of its cascade.
    package func record(staged index: Int) -> RecordedEvent {
        var event = staged[index]
        let ordinal = Int(staged.rows[index].ordinal)
        let given = staged.id(of: staged.rows[index - ordinal])
        let inputID = given.isEmpty ? generatedID(at: view.position + 1 + index - ordinal) : given.text
        if ordinal == 0 { event.id = inputID }
        event.time = event.time ?? now
        return RecordedEvent(
            event, position: view.position + 1 + index, version: versions[index],
            recorded: commit(holding: index).recorded,
            request: ordinal > 0 ? inputID : nil, ordinal: ordinal)
    }

    // MARK: Commits

    /// Has a replica check these again when it syncs the commit that is being staged.
    func rest(on conditions: [Condition]) {
        if view.isReplica { ticket.grounds += conditions.compactMap { $0.ground(in: view) } }
    }

    /// Has a replica drop the commit that is being staged, if an event that matches comes before it.
    package func lapse(after query: Query) {
        ticket.grounds.append(Ground(kind: .noEvents, query: query))
        ticket.lapses = true
    }

    /// Has a replica keep the cascades of the commit that is being staged as they are.
    package func makeFinal() { ticket.isFinal = true }

    /// Whatever is staged next is another commit.
    package func endCommit() {
        defer { ticket = Ticket() }
        commit.count = versions.count - (commitEnds.last ?? 0)
        guard commit.count > 0 else { return }
        commits.append(commit)
        commitEnds.append(versions.count)
        if view.isReplica { tickets.append(ticket) }
    }

    /// Begins a commit that was first made earlier.
    func beginCommit(recorded: Timestamp, seed: Int) {
        endCommit()
        commit.recorded = max(commit.recorded, recorded)
        commit.seed = seed
    }

    /// Stages the events of such a commit exactly as they are stored. A generated id stays generated.
    func stage(copying events: [RecordedEvent]) throws {
        ownStaged()
        for event in events {
            guard case .block(let block) = event.storage else { preconditionFailure("it is in no log") }
            staged.append(block, row: event.row)
        }
        try assignVersions()
    }

    private func commit(holding index: Int) -> Commit {
        guard index < commitEnds.last ?? 0 else { return commit }
        return commits[commitEnds.indices.partitionPoint { commitEnds[$0] > index }]
    }

    private func ownStaged() {
        guard isBorrowed else { return }
        let copy = EventBatch()
        copy.append(staged, 0..<staged.count)
        staged = copy
        isBorrowed = false
    }

    private func assignVersions() throws {
        let batch = staged
        try batch.checkCommitSize()
        guard view.position + batch.count <= Limits.position else {
            throw EventStoreError(.invalidInput, "The log is full: it holds at most \(Limits.position) events.")
        }
        try checkDerivedIDs(from: versions.count)
        table.beginStaging()
        table.prefetch(versions.count..<batch.count, of: batch)
        for index in versions.count..<batch.count {
            versions.append(try table.advance(batch.stream(at: index), by: 1, finder: &versionFinder))
        }
    }
}
