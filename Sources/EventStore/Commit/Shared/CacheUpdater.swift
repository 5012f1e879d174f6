/// Does in a cache what a shared log's revisions ask for. The caller holds the lock.
protocol CacheAltering: Sendable {
    /// Commits an intent, and does its work. It is given the new key for a rekey.
    func carryOut(_ intent: Alteration, rekeyingTo wrapping: Wrapping?, with writer: LogWriter) throws
    /// Replaces the cache's prologue, and drops all that lies before its cut. The cache may end before that.
    func install(_ prologue: SharedPrologue, with writer: LogWriter) throws
}

/// Copies a shared log's messages into the store that is its cache on this machine.
final class CacheUpdater: Sendable {
    let link: SharedLink
    let gate: WriteGate
    let alterer: any CacheAltering
    let outbox: OutboxFiles
    /// The revision whose prologue this handle last gave the cache.
    private let installed = Guarded(0)

    init(link: SharedLink, gate: WriteGate, alterer: any CacheAltering, outbox: OutboxFiles) {
        self.outbox = outbox
        self.link = link
        self.gate = gate
        self.alterer = alterer
    }

    /// Brings the cache up to date for a read, or returns false, and warns once in each outage, that it cannot.
    @discardableResult func refresh() throws -> Bool {
        var deadline = link.deadline(after: link.readPatience)
        let reason: String
        do {
            try catchUp(by: &deadline)
            return true
        } catch let outage as Outage {
            reason = "\(link.log.name) is unavailable: \(outage.reason)."
        } catch let error as EventStoreError where error.kind == .io {
            // A full or read-only disk must not stop readers.
            reason = error.message
        }
        if !link.state.withLock({ exchange(&$0.isCutOff, with: true) }) {
            warn("\(reason) Reads come from the cache, and may be behind.")
        }
        return false
    }

    var awaited: AwaitedMessage { AwaitedMessage(folder: gate.log.folder) }

    /// Copies what the shared log holds now.
    ///
    /// It fetches without the lock, so that other processes can use the cache during a long catch-up.
    func catchUp(by deadline: inout Deadline) throws {
        var last = try link.retrying(until: deadline) { try lastSequence(by: deadline) }
        if let caution = link.log.caution, !link.state.withLock({ exchange(&$0.hasCautioned, with: true) }) {
            warn(caution)
        }
        // What a replica calls confirmed leaves its outbox, so it takes in no message that a failover could still lose.
        if case let cache = try gate.log.reader(), cache.isReplica, cache.active.end.sequence < last {
            last = try link.retrying(until: deadline) {
                let shown = try lastSequence(by: deadline)
                try link.log.settle(within: deadline.attemptLimit)
                return shown
            }
        }
        while case let end = try gate.log.reader().active.end, end.sequence < last {
            try Cancellation.check()
            let messages = try link.retrying(until: deadline) { try link.fetch(end.sequence + 1...last, by: deadline) }
            // An alteration shows whole or not at all. So a message that one has revised takes the cache on to its intent.
            last = max(last, try writeMissing(messages, askedAt: end.position))
            deadline.renew()
        }
        link.state.withLock { $0.isCutOff = false }
    }

    /// The number of the last message in the cache.
    func sequence() throws -> Int { try gate.log.reader().active.end.sequence }

    /// Where the cache stands. That is read back from its file only if another handle wrote last.
    func end(of cache: LogReader) throws -> SharedEnd {
        let sharedLog = cache.active.segment.header.sharedLog
        let end = cache.active.end
        guard sharedLog != .none else {
            throw EventStoreError(
                .invalidInput,
                "\(gate.log.folder.path) holds a log of its own, so it cannot be a cache of \(link.log.name). "
                    + "Use a new folder.", remedy: .copyIntoSharedLog)
        }
        link.cipher.notice(end.epoch)
        // The skip to a cut moves the position alone.
        if let known = link.state.withLock({ $0.lastWritten }), known.sequence == end.sequence,
            known.point.position == end.position
        {
            return known
        }
        var point = try cache.historyPoint(at: end.position)
        // On its way to a cut, a cache may end in a gap.
        if point != .lost(at: end.position) || end.position == 0 {
            let intents = try cache.alterations(whenEndWas: end.position..<end.position + 1).filter { $0.sequence > 0 }
            point = intents.reduce(point) { $0.followed(by: $1) }
        }
        return SharedEnd(log: sharedLog, sequence: end.sequence, point: point)
    }

    /// Writes messages that follow the cache's end. Returns the number of the last revision that has a part in them, or 0.
    @discardableResult func write(_ messages: [SharedMessage], with writer: LogWriter) throws -> Int {
        guard let last = messages.last else { return 0 }
        var latest = messages.reduce(0) { max($0, $1.revision) }
        if writer.active.segment.header.belongsToReplica {
            if latest > 0 { try outbox.holdMoment(of: gate.log.reader(at: writer.active)) }
            try outbox.noteStored(
                in: messages, after: writer.active.end.sequence, of: writer.active.segment.header.store)
        }
        try awaited.raise(to: latest)
        var rest = messages[...]
        while let next = rest.first {
            let commits = rest.prefix { $0.intent == nil }
            rest.removeFirst(max(commits.count, 1))
            guard var intent = next.intent else {
                try write(commits: commits, with: writer)
                continue
            }
            if next.bringsPrologue { latest = max(latest, try fetchPrologue(of: next.revision, with: writer)) }
            intent.epoch = writer.active.end.epoch.nextBeginning
            let wrapping = intent.conversion == nil ? nil : try link.asking { try link.cipher.keys(by: $0).wrapping }
            try alterer.carryOut(intent, rekeyingTo: wrapping, with: writer)
        }
        link.state.withLock {
            $0.lastWritten = last.end
            $0.confirmedAt = link.now
        }
        return latest
    }

    private func write(commits: ArraySlice<SharedMessage>, with writer: LogWriter) throws {
        if let first = commits.first, first.prologue != nil {
            try install(from: first, with: writer)
            if first.frames.isEmpty { try writer.pass(message: first.sequence) }
        }
        try writer.remember(commits.flatMap { $0.names?.families ?? [] })
        let frames = commits.flatMap(\.frames)
        guard !frames.isEmpty else { return }
        if frames.contains(where: \.header.kind.isGap) { try writer.adopt(.removals) }
        try writer.writeCommits(frames, endingWith: commits.last { $0.commit != nil }?.commit)
    }

    /// Gives the cache the prologue that a revision made, unless a later one has replaced it. Returns which is the latest.
    private func fetchPrologue(of revision: Int, with writer: LogWriter) throws -> Int {
        guard installed.withLock({ $0 != revision }) else { return revision }
        let first = try link.message(1)
        guard first.prologue != nil, first.revision >= revision else {
            throw SharedMessage.damage(at: first.sequence, of: link.log.name)
        }
        try awaited.raise(to: first.revision)
        if first.revision == revision { try install(from: first, with: writer) }
        return first.revision
    }

    private func install(from message: SharedMessage, with writer: LogWriter) throws {
        guard let prologue = message.prologue else { return }
        link.state.withLock { $0.lastWritten = nil }
        try writer.remember(message.names?.families ?? [])
        try alterer.install(prologue, with: writer)
        installed.withLock { $0 = message.revision }
    }

    private func warn(_ message: String) {
        let diagnostic = Diagnostic(.warning, message)
        guard let warn = link.sharing.warn else { return gate.log.diagnostics.report(diagnostic) }
        warn(message)
        gate.log.diagnostics.reportToHandler(diagnostic)
    }

    private func lastSequence(by deadline: Deadline) throws -> Int {
        let cached = try gate.log.read { cache, _ in try end(of: cache) }
        let last = try link.log.lastSequence(creatingIfMissing: false, within: deadline.attemptLimit)
        guard last >= cached.sequence else {
            guard last > 0, try link.fetch(1...1, by: deadline)[0].base.log == cached.log else { throw link.anotherLog }
            // A new leader soon gets past this. A cluster that was restored from a backup does not.
            throw Outage(
                "it ends at message \(last), before this cache does, so it may have lost commits. "
                    + "A repair of this cache puts them back")
        }
        // Later messages say what they build on. If there are none, ask whether the two histories are the same.
        if last == cached.sequence, link.state.withLock({ $0.confirmedAt == nil }) {
            try link.confirm(cached, by: deadline)
        }
        return last
    }

    /// Another process may have written some of the messages since they were fetched. If it was cut off on its way through a prune,
    /// it may have skipped to the cut, past their place. Then none is written, and they must be fetched again.
    ///
    /// - Parameter position: Where the cache ended before they were fetched or published.
    @discardableResult func writeMissing(_ messages: [SharedMessage], askedAt position: Int) throws -> Int {
        try gate.withWriter { writer in
            let log = gate.log.reader(at: writer.active)
            guard try log.position == position || awaited.isReached(by: log) else { return 0 }
            var cached = try end(of: log)
            if let same = messages.first(where: { $0.sequence == cached.sequence }) {
                try link.require(same.end, toBe: cached)
            }
            let missing = messages.filter { $0.sequence > cached.sequence }
            for message in missing {
                try link.require(message, toFollow: cached)
                cached = message.end
            }
            return try write(missing, with: writer)
        }
    }
}
