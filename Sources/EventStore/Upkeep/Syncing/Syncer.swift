/// Brings a replica and its shared log together. It pulls and pushes without the store's lock, so writers go on.
///
/// Any number of syncs may run at once. Only one can publish each message, and the others find its commits there.
struct Syncer: Sendable {
    /// What one sync has done.
    struct Tally {
        var pulled = 0
        var pushed = 0
        /// Why some commits could not be pushed from here.
        var obstacle: String?
    }

    /// Small enough for any server's messages.
    private static var messageBytes: Int { 256 << 10 }

    static var assurance: String { " The outbox keeps what waits, for the next sync." }

    let cache: CacheUpdater
    let renewer: OutboxRenewer
    let dependants: Dependants
    let context: ViewContext

    private var link: SharedLink { cache.link }
    private var gate: WriteGate { cache.gate }
    private var outbox: OutboxFiles { renewer.outbox }

    /// The whole story of one sync. docs/engine.md tells it too.
    ///
    /// - Parameter patience: How long it goes on without progress.
    func sync(patience: Duration? = nil) throws -> Tally {
        try gate.requireWritable()
        var run = Run(start: try confirmedPosition(), deadline: link.deadline(after: patience))
        defer { if run.owesNotice { link.peers.finish() } }
        do {
            // 1. Make sure of the log at the other end.
            try connect(by: run.deadline)
            // 2. Pull. Then judge the next waiting commits on what is now true, and push them, until none is left.
            try link.reportingOutage { while try pushNext(in: &run) {} }
            try dependants.showStatesToSharedLog()
        } catch {
            // Whatever has been pulled or pushed still shows at once. If this fails too, the next sync does it.
            try? Cancellation.ignoring { try finish(&run) }
            throw Self.worded(error)
        }
        // 3. Replace the outbox by one that holds only what is left.
        try finish(&run)
        return run.tally
    }

    private struct Run {
        /// The confirmed position when it began.
        let start: Int
        var deadline: Deadline
        var tally = Tally()
        var rebase: Rebase?
        /// Commits that were written later are left to the next sync, so that a busy writer cannot keep this one from ending.
        var lastToPush = 0
        var messageBytes = Syncer.messageBytes
        var isInStep = false
        var owesNotice = false
    }

    /// What was decided under the lock for one message.
    private struct Push {
        let rebase: Rebase
        let commits: ArraySlice<WaitingCommit>
        let step: Rebase.Step
        let base: SharedEnd
        /// Nil if the shared log knows the names of all waiting events.
        let names: NameCatalog?
    }

    private func confirmedPosition() throws -> Int {
        guard try gate.log.reader().isReplica else {
            throw EventStoreError(.invalidInput, "\(outbox.folder.path) is no replica, so it has nothing to sync with.")
        }
        return try outbox.state().log?.base ?? gate.log.reader().position
    }

    /// A replica learns its log's id when it first reaches the server.
    func connect(by deadline: Deadline) throws {
        guard try !gate.log.reader().active.segment.header.belongsToCache else { return }
        let origin = try link.origin(within: deadline.remaining)
        try gate.withWriter { if !$0.active.segment.header.belongsToCache { try $0.becomeCache(of: origin) } }
    }

    /// Returns false when there is no more to push.
    private func pushNext(in run: inout Run) throws -> Bool {
        try Cancellation.check()
        if !run.isInStep { try pull(in: &run) }
        let started = link.now
        guard let push = try gate.withWriter({ try judgeNext(in: &run, under: $0) }) else { return false }
        let (rebase, commits, step) = (push.rebase, push.commits, push.step)
        run.tally.obstacle = step.obstacle

        if var placed = step.transaction.finish() {
            placed.names = push.names
            let message = try SharedMessage(pushing: placed, after: push.base)
            do {
                guard try link.publish(message, by: run.deadline) else {
                    return try giveWayToWinner(&run, after: link.now - started)
                }
            } catch let error as EventStoreError where error.remedy == .smallerCommits {
                if commits.count == 1 { rebase.findings[commits[commits.startIndex].id] = .refused(error.message) }
                run.messageBytes = commits.count == 1 ? Self.messageBytes : run.messageBytes / 2
                return true
            }
            run.owesNotice = true
            run.deadline.renew()
            try cache.writeMissing([message], askedAt: push.base.point.position)
            run.isInStep = try cache.sequence() >= message.sequence
            run.tally.pushed += placed.versions.count
        }
        try gate.withWriter { _ in try rebase.accept(step, isConfirmed: true) }
        return step.obstacle == nil
    }

    private func pull(in run: inout Run) throws {
        if try outbox.state().log != nil { link.peers.giveWay() }
        // Fetching renews a deadline, and other writers' progress must not put off this sync's.
        var spare = link.deadline(after: run.deadline.remaining)
        try cache.catchUp(by: &spare)
        if run.rebase == nil { run.deadline.renew() }
        run.isInStep = true
    }

    /// Nil if there is nothing more to push.
    private func judgeNext(in run: inout Run, under writer: LogWriter) throws -> Push? {
        let view = gate.view(under: writer, context)
        try renewer.requireWhole(view)
        if try current(in: &run, view) == nil {
            // An erase must reach the outbox on the disk before any of that is pushed.
            if try outbox.state().record.epoch != view.log.epoch { try renewer.renewIfUnfit(after: view) }
            run.rebase = try renewer.rebase(onto: view)
            run.lastToPush = try run.rebase?.log.resume(after: view).position ?? 0
        }
        guard let rebase = run.rebase, let tail = try rebase.log.resume(after: view).log.tail else { return nil }
        let commits = try rebase.next(within: run.messageBytes, of: tail)
        guard let first = commits.first, first.positions.lowerBound <= run.lastToPush else { return nil }
        return Push(
            rebase: rebase, commits: commits, step: try rebase.step(commits, after: view, movesHeld: false),
            base: try cache.end(of: view.log), names: try view.log.names().adding(tail.log.names().families))
    }

    /// The run's rebase, unless another process has replaced the outbox or the log has been altered. What that had pushed is then
    /// found again among the confirmed events.
    private func current(in run: inout Run, _ view: LogView) throws -> Rebase? {
        guard let rebase = run.rebase,
            try rebase.log.number != outbox.state().record.log || rebase.epoch != view.log.epoch
        else {
            return run.rebase
        }
        run.rebase = nil
        return nil
    }

    private func giveWayToWinner(_ run: inout Run, after attempt: Duration) throws -> Bool {
        if run.deadline.hasPassed { throw Outage("other writers kept getting there first") }
        link.peers.claim(attempt * 4)
        run.owesNotice = true
        run.isInStep = false
        // A shorter step has a better chance, and the winner's message may take a moment to show.
        run.messageBytes = max(run.messageBytes / 2, Self.messageBytes / 64)
        link.sleep(for: .milliseconds(1))
        return true
    }

    private func finish(_ run: inout Run) throws {
        try gate.withWriter { writer in
            let view = gate.view(under: writer, context)
            let state = try outbox.state()
            let rebase = try current(in: &run, view)
            if rebase?.hasMoved == true || state.log?.base ?? view.position != view.position || !state.fits(view.log) {
                try renewer.renew(after: view, finishing: rebase)
            }
            run.tally.pulled = max(view.position - run.start - max(rebase?.ownCount ?? 0, run.tally.pushed), 0)
            try outbox.removeFiles(notNamedBy: outbox.state().record)
            // An address that has not been tried must not replace one that is known to be right.
            let isWorthKeeping = run.isInStep || !view.log.active.segment.header.belongsToCache
            if let address = link.sharing.address, isWorthKeeping, try outbox.address() != address {
                try outbox.remember(address: address)
            }
        }
    }

    /// A sync that is cut off has lost nothing, whether or not its last message arrived.
    private static func worded(_ error: any Error) -> any Error {
        guard let error = error as? EventStoreError, error.kind == .outcomeUnknown || error.kind == .unavailable else {
            return error
        }
        let cause = error.message.replacing(" Nothing was written.", with: "").replacing(
            " Events with ids are safe to append again.", with: "")
        return EventStoreError(.unavailable, cause + assurance)
    }
}
