extension Store {
    /// Whether the store is a replica. It is told by its newest segment, or if that is damaged by its outbox.
    package var isReplica: Bool {
        get throws { try Self.isReplica(folder) }
    }

    /// The same for a store that has not been opened. It is false for whatever cannot be opened.
    package static func isReplica(at path: String) -> Bool {
        (try? isReplica(Folder(store: path, in: PosixFileSystem(), keyring: Keyring(nil, isLenient: true)))) == true
    }

    private static func isReplica(_ folder: Folder) throws -> Bool {
        do {
            return try Segment(first: Segment.list(in: folder).last ?? 1, through: 0, in: folder).header
                .belongsToReplica
        } catch let error as EventStoreError where error.kind == .damaged {
            return try folder.size(of: OutboxRecord.fileName) > 0
        }
    }

    /// The address that its last sync went to, without a password.
    package var rememberedAddress: String? {
        get throws { try isReplica ? outbox.address() : nil }
    }

    func join(isNew: Bool) throws {
        if options.checksBeforeJoining, !isNew, let link = reviser?.cache.link {
            if try log.reader().position == 0 { try link.checkUnlessUnavailable() } else { _ = try link.origin() }
        }
        if let reviser, try log.reader().active.segment.header.belongsToCache { try takeCursors(of: reviser.cache) }
        try Joiner(gate: gate, outbox: outbox, caches: context.caches).join()
    }

    /// A cache's consumers go on from where they were, though their cursors are this machine's from now on.
    private func takeCursors(of cache: CacheUpdater) throws {
        let link = cache.link
        let shared = SharedShelf(link)
        let files = try shared?.list().filter { $0.hasSuffix(Cursors.suffix) }.map {
            ($0, try shared?.contents(of: $0))
        }
        // This also makes sure that it is a cache of that very log.
        var deadline = link.deadline()
        try link.reportingOutage { try cache.catchUp(by: &deadline) }
        guard let shared, let files else { return }
        for case (let name, let file?) in files {
            guard let saved = try Cursors(on: shared).parse(file, named: name) else { continue }
            let cursor = Cursor(position: saved.point.position, filter: saved.filter)
            try Cursors(on: FolderShelf(store: folder)).save(cursor, as: saved.name, in: log.reader())
        }
    }

    // MARK: Reading

    /// The confirmed log and then the outbox. Nil if that must be renewed first.
    func addingOutbox(to given: LogView) throws -> LogView? {
        try outbox.reading { state in
            // The outbox is looked at first. A commit that has left it by then is among the confirmed events that are found next.
            let tail = try state.log?.tail(isUnderLock: given.isUnderLock)
            let view = given.isUnderLock ? given : LogView(log: try log.reader(), context: context)
            guard try outbox.isReadable(state, with: view.log) else { return nil }
            guard let waiting = state.log, let tail else { return view }
            return waiting.view(of: tail, after: view)
        }
    }

    /// The same as `view()`, for one who needs no more than its frames.
    func reader() throws -> LogReader {
        let confirmed = try log.reader()
        return confirmed.isReplica ? try view().log : confirmed
    }

    /// Another process may be in the middle of pulling an erase or a prune. That is waited for, as long as it makes progress.
    func renewOutbox() throws {
        var reached = -1
        while true {
            do {
                return try gate.withWriter { try renewer.renewIfUnfit(after: gate.view(under: $0, context)) }
            } catch let error as EventStoreError where error.kind == .unavailable {
                guard exchange(&reached, with: try log.reader().active.end.sequence) < reached else { throw error }
                pause(for: .milliseconds(250))
            }
        }
    }

    package func outboxStatus() throws -> Outbox {
        try read { view in
            let rulings = try view.isReplica ? outbox.reading { try outbox.rulings(in: $0.record) } : []
            return Outbox(
                pending: view.position - view.confirmedPosition, confirmedPosition: view.confirmedPosition,
                refused: rulings.compactMap(RefusedCommit.init), changed: rulings.compactMap(ChangedOutcome.init))
        }
    }

    // MARK: Syncing

    /// Whether this handle has a shared log to sync with.
    package var canSync: Bool { syncer != nil }

    /// All that decides what a sync would do, as numbers to compare. Nil if it cannot tell.
    func syncMark() -> [Int]? {
        guard let link = syncer?.cache.link else { return nil }
        let shared = try? link.log.lastSequence(creatingIfMissing: false, within: link.deadline().attemptLimit)
        let own = try? read { [$0.position, $0.confirmedPosition, try outbox.state().record.lastNumber] }
        return shared.flatMap { shared in own.map { $0 + [shared, inputRunners.all.count] } }
    }

    /// - Parameter reports: False leaves what it refuses or changes for the next sync to report.
    @discardableResult package func sync(patience: Duration? = nil, reports: Bool = true) throws -> SyncResult {
        guard let syncer else {
            throw EventStoreError(
                .invalidInput, "\(folder.path) was not opened as a replica of a shared log, so it cannot sync.")
        }
        let bytes = try enforcer.map { _ in try Segment.byteCount(in: folder) }
        let tally = try syncer.sync(patience: patience)
        if let bytes { enforcer?.notice(written: try Segment.byteCount(in: folder) - bytes) }
        var news: [Ruling] = []
        if reports, try outbox.state().record.hasNews {
            try editRulings { rulings in
                news = rulings.filter(\.isNews)
                for index in rulings.indices { rulings[index].isNews = false }
                rulings = OutboxRenewer.trimmed(rulings)
            }
        }
        return SyncResult(
            pulled: tally.pulled, pushed: tally.pushed, changed: news.compactMap(ChangedOutcome.init),
            refused: news.compactMap(RefusedCommit.init), obstacle: tally.obstacle)
    }

    /// Removes the first ruling that `isIt` picks. Returns false if there is none.
    func discardRuling(where isIt: (Ruling) -> Bool) throws -> Bool {
        var isFound = false
        guard try isReplica else { return false }
        try editRulings { rulings in
            guard let index = rulings.firstIndex(where: isIt) else { return }
            rulings.remove(at: index)
            isFound = true
        }
        return isFound
    }

    /// Discards the first refused commit that has an event with this id, or else such a changed outcome, or else such a waiting commit.
    package func discard(id: String) throws -> Bool {
        try discardRuling { $0.reason != nil && $0.before.events.contains { $0.id == id } }
            || discardRuling { $0.id == id }
            || discardWaiting(id: id)
    }

    func discardWaiting(id: String) throws -> Bool {
        try gate.withWriter { writer in
            let view = gate.view(under: writer, context)
            guard view.isReplica else { return false }
            try renewer.renewIfUnfit(after: view)
            guard let tail = try outbox.state().log?.resume(after: view).log.tail,
                let commit = try WaitingCommits().first(in: tail.log, where: { $0.events.contains { $0.id == id } })
            else { return false }
            let rebase = try renewer.rebase(onto: view)
            rebase?.findings[commit.id] = .discarded
            try renewer.renew(after: view, finishing: rebase)
            return true
        }
    }

    private func editRulings(_ edit: (inout [Ruling]) -> Void) throws {
        try gate.withWriter { writer in
            var record = try outbox.state().record
            var rulings = try outbox.rulings(in: record)
            let count = rulings.count
            edit(&rulings)
            guard rulings.count != count || record.hasNews != rulings.contains(where: \.isNews) else { return }
            try outbox.removeFiles(notNamedBy: record)
            try outbox.draft(rulings, of: writer.active.segment.header.store, in: &record)
            try outbox.replace(with: record)
        }
    }

    // MARK: Altering

    /// A cache catches up first, so that it tells what the alteration itself would do.
    func previewing<Result>(_ preview: () throws -> Result) throws -> Result {
        if case let view = try view(), view.position > view.confirmedPosition {
            view.warn("This counts only confirmed events. Those that wait in the outbox would be synced first.")
        }
        return try preview()
    }

    /// On a replica, it syncs first, and afterwards takes the removed text out of what is left in the outbox.
    func altering<Result>(alsoRemoving removal: Alteration? = nil, _ alter: () throws -> Result) throws -> Result {
        guard syncer != nil else { return try alter() }
        do {
            try sync(reports: false)
        } catch let error as EventStoreError where error.kind == .unavailable {
            let cause = error.message.replacing(Syncer.assurance, with: "")
            throw EventStoreError(
                .unavailable,
                "\(cause) Nothing was removed, and no later sync will do it. Run it again when the server answers.")
        }
        let result = try alter()
        try gate.withWriter { writer in
            try renewer.renew(after: gate.view(under: writer, context), alsoRemoving: removal)
            if removal != nil { try context.caches.discard(where: \.holdsEventData) }
        }
        return result
    }

    /// A sync may put other events at the positions of waiting ones.
    func requireConfirmed(through position: Int) throws {
        guard try isReplica, case let confirmed = try view().confirmedPosition, position > confirmed else { return }
        throw EventStoreError(
            .invalidInput,
            "Only the positions through \(confirmed) are confirmed, and a sync may put other events at the later ones. Sync, and look "
                + "at the positions again. Nothing was removed.")
    }
}
