/// Replaces an outbox by one that follows the end of the confirmed log. It needs no server. The caller holds the lock.
///
/// The new files count once the outbox's record names them, so a crash leaves the old outbox or the new one.
struct OutboxRenewer: Sendable {
    /// Many commits share each write to the new log.
    private static var stepBytes: Int { 1 << 20 }
    /// Older outcomes that have changed, and have been reported, are let go.
    private static var changesKept: Int { 1000 }

    let outbox: OutboxFiles
    let runners: InputRunners

    /// Does nothing unless the outbox can no longer be read with the confirmed log.
    func renewIfUnfit(after view: LogView) throws {
        if try !outbox.isReadable(outbox.state(), with: view.log) { try renew(after: view) }
    }

    /// Nil if nothing waits.
    ///
    /// - Parameter extra: A removal that the confirmed log may not record, since it found nothing to take there.
    func rebase(onto view: LogView, alsoRemoving extra: Alteration? = nil) throws -> Rebase? {
        try requireWhole(view)
        let state = try outbox.state()
        guard let log = state.log else { return nil }
        let all = runners.all
        var flaws: [ObjectIdentifier: String] = [:]
        let whole = try log.resume(after: view)
        for runner in all {
            do {
                try runner.requireReadable(state.fits(view.log) ? whole : view)
            } catch let error as EventStoreError where error.kind == .undecodable || error.kind == .pruned {
                flaws[ObjectIdentifier(runner)] = error.message
            }
        }
        return Rebase(
            log, of: outbox, in: view.log.epoch, removals: try removals(since: state.record, in: view, and: extra),
            isInPlace: state.record.epoch == view.log.epoch && extra == nil, runners: all, flaws: flaws)
    }

    /// - Parameter begun: One that has dealt with some of the commits already.
    func renew(after view: LogView, finishing begun: Rebase? = nil, alsoRemoving extra: Alteration? = nil) throws {
        try requireWhole(view)
        let old = try outbox.state().record
        var record = old
        record.log = 0
        let rebase = try begun ?? rebase(onto: view, alsoRemoving: extra)
        if let rebase { try moveRest(of: rebase, after: view, in: &record) }

        var new = rebase?.rulings ?? []
        // These have taken in every removal that the log still records.
        if old.epoch != view.log.epoch { new = try clear(new, by: Removals(intents: []), in: view) }
        if !new.isEmpty || old.epoch != view.log.epoch || extra != nil {
            let kept = try clear(outbox.rulings(in: old), by: removals(since: old, in: view, and: extra), in: view)
            try outbox.draft(Self.trimmed(kept + new), of: view.storeID, in: &record)
        }
        record.epoch = view.log.epoch
        if record != old { try outbox.replace(with: record) }
    }

    private func moveRest(of rebase: Rebase, after view: LogView, in record: inout OutboxRecord) throws {
        let old = try rebase.log.resume(after: view).log
        var next: WaitingLog?
        while let tail = old.tail, case let commits = try rebase.next(within: Self.stepBytes, of: tail),
            !commits.isEmpty
        {
            let families = try old.names().families
            let names = try view.log.names()
            let log = try next ?? outbox.draftLog(after: view.log, names: names.adding(families) ?? names, in: &record)
            next = log
            let step = try rebase.step(commits, after: log.resume(after: view), movesHeld: true)
            try step.transaction.finish().map(log.append)
            try rebase.accept(step, isConfirmed: false)
        }
        if try next?.resume(after: view).position == view.position { record.log = 0 }
    }

    /// Another pull may be on its way through an erase or a prune, or may have been cut off there.
    func requireWhole(_ view: LogView) throws {
        let awaited = AwaitedMessage(folder: outbox.folder)
        guard try awaited.isReached(by: view.log) else { throw awaited.refusal }
    }

    private func removals(since record: OutboxRecord, in view: LogView, and extra: Alteration?) throws -> Removals {
        let own = extra.map { [$0] } ?? []
        guard record.epoch != view.log.epoch else { return Removals(intents: own) }
        let news = try view.log.shownAlterations(from: 0).filter { $0.destroysContent && $0.epoch > record.epoch }
        // An intent is pruned once the cut has passed the end that the log had then.
        guard let prologue = try view.log.prologue(), prologue.cut.point.position > record.base else {
            return Removals(intents: news + own)
        }
        // No message is older than the one before it.
        let placed = try outbox.state().log?.resume(after: view).log.tail?.log.active.segment.header.recorded
        return Removals(intents: news + own, pruned: Removals.Pruned(prologue: prologue, heardUntil: placed))
    }

    /// A changed outcome is a copy of confirmed events, which a removal may name by their positions. So those all go, and one that
    /// has yet to be reported keeps only its events' names.
    private func clear(_ rulings: [Ruling], by removals: Removals, in view: LogView) throws -> [Ruling] {
        try rulings.compactMap { ruling in
            let isTaken = ruling.reason == nil && !removals.isEmpty
            guard !isTaken || ruling.isNews else { return nil }
            func cleared(_ packed: PackedEvents) throws -> PackedEvents {
                guard case let records = packed.events, !records.isEmpty else { return packed }
                let events = try removals.applied(to: records) ?? records.map(NewEvent.init(copying:))
                return try PackedEvents(records, as: events.map { isTaken ? $0.erased : try forgetting($0, in: view) })
            }
            var left = ruling
            (left.before, left.after) = (try cleared(ruling.before), try cleared(ruling.after))
            return left
        }
    }

    /// A forgetting may have been pruned before this replica heard of it, and then only its tombstone tells.
    private func forgetting(_ event: NewEvent, in view: LogView) throws -> NewEvent {
        var left = event
        left.data = try event.data.removingPersonalValues(where: view.hasForgotten)
        left.metadata = try event.metadata.removingPersonalValues(where: view.hasForgotten)
        return left
    }

    static func trimmed(_ rulings: [Ruling]) -> [Ruling] {
        func mayGo(_ ruling: Ruling) -> Bool { ruling.reason == nil && !ruling.isNews }
        var excess = rulings.count(where: mayGo) - changesKept
        return rulings.filter { !mayGo($0) || exchange(&excess, with: excess - 1) <= 0 }
    }
}
