/// Copies a shared log's messages into the store that is its cache on this machine.
struct CacheUpdater: Sendable {
    /// Longer than a reconnection takes, and shorter than an election: a reader is better off with the cache.
    private static var readPatience: Duration { .seconds(3) }

    let link: SharedLink
    let gate: WriteGate
    /// Commits an intent in the cache, and does its work. It is given the new key for a rekey.
    let alter: @Sendable (Alteration, Wrapping?, LogWriter) throws -> Void

    /// Brings the cache up to date for a read, or warns once in each outage that it cannot.
    func refresh() throws {
        let wasCutOff = link.state.withLock { $0.isCutOff }
        var deadline = link.deadline(after: wasCutOff ? .zero : min(link.sharing.timeout, Self.readPatience))
        let reason: String
        do {
            return try catchUp(by: &deadline)
        } catch let outage as Outage {
            reason = "\(link.log.name) is unavailable: \(outage.reason)."
        } catch let error as EventStoreError where error.kind == .io {
            // A full or read-only disk must not stop readers.
            reason = error.message
        }
        guard !link.state.withLock({ exchange(&$0.isCutOff, with: true) }) else { return }
        warn("\(reason) Reads come from the cache, and may be behind.")
    }

    /// Copies what the shared log holds now.
    ///
    /// It fetches without the lock, so that other processes can use the cache during a long catch-up.
    func catchUp(by deadline: inout Deadline) throws {
        let last = try link.retrying(until: deadline) { try lastSequence(by: deadline) }
        if let caution = link.log.caution, !link.state.withLock({ exchange(&$0.hasCautioned, with: true) }) {
            warn(caution)
        }
        while case let next = try sequence() + 1, next <= last {
            try Cancellation.check()
            try writeMissing(link.retrying(until: deadline) { try link.fetch(next...last, by: deadline) })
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
        if let known = link.state.withLock({ $0.lastWritten }), known.sequence == end.sequence { return known }
        return SharedEnd(log: sharedLog, sequence: end.sequence, point: try cache.historyPoint(at: end.position))
    }

    /// Writes messages that follow the cache's end.
    func write(_ messages: [SharedMessage], with writer: LogWriter) throws {
        guard let last = messages.last else { return }
        var rest = messages[...]
        while let next = rest.first {
            let commits = rest.prefix { $0.intent == nil }
            rest.removeFirst(max(commits.count, 1))
            if var intent = next.intent {
                intent.epoch = writer.active.end.epoch.nextBeginning
                try alter(intent, link.reportingOutage { try link.cipher.keys(by: link.deadline()).wrapping }, writer)
            } else {
                try writer.remember(commits.flatMap { $0.names?.families ?? [] })
                try writer.writeCommits(commits.flatMap(\.frames), endingWith: commits.last?.commit)
            }
        }
        link.state.withLock {
            $0.lastWritten = last.end
            $0.confirmedAt = link.now
        }
    }

    /// Changes the shared log's key, unless another machine has changed it to this one. The cache follows as it catches up.
    func rekey(to wrapping: Wrapping) throws {
        var deadline = link.deadline()
        try link.reportingOutage {
            var isDone = false
            while true {
                try catchUp(by: &deadline)
                let present = try link.retrying(until: deadline) { try link.cipher.keys(by: deadline).wrapping }
                if isDone || present.key.secret === wrapping.key.secret { return }
                let cache = try gate.log.reader()
                var message = SharedMessage(base: try end(of: cache), frames: [], commit: nil)
                message.intent = Alteration(.rekey, after: cache.active.end)
                message.intent?.time = gate.log.folder.files.now()
                message.intent?.sequence = cache.active.end.sequence + 1
                isDone = try link.publish(message, rekeyingTo: wrapping, by: deadline)
                if !isDone, deadline.hasPassed { throw Outage("other writers kept getting there first") }
            }
        }
        link.peers.finish()
    }

    private func warn(_ message: String) {
        link.sharing.warn(message)
        gate.log.diagnostics.reportToHandler(Diagnostic(.warning, message))
    }

    private func lastSequence(by deadline: Deadline) throws -> Int {
        let cached = try gate.log.read { cache, _ in try end(of: cache) }
        let last = try link.log.lastSequence(creatingIfMissing: false, within: deadline.attemptLimit)
        guard last >= cached.sequence else {
            guard last > 0, try link.fetch(1...1, by: deadline)[0].base.log == cached.log else { throw link.anotherLog }
            // A new leader soon gets past this. A cluster that was restored from a backup does not.
            throw Outage("it ends at message \(last), before this cache does, so it may have lost commits")
        }
        // Later messages say what they build on. If there are none, ask whether the two histories are the same.
        if last == cached.sequence, link.state.withLock({ $0.confirmedAt == nil }) {
            try link.confirm(cached, by: deadline)
        }
        return last
    }

    /// Another process may have written some of the messages since they were fetched.
    private func writeMissing(_ messages: [SharedMessage]) throws {
        try gate.withWriter { writer in
            var cached = try end(of: gate.log.reader(at: writer.active))
            if let same = messages.first(where: { $0.sequence == cached.sequence }) {
                try link.require(same.end, toBe: cached)
            }
            let missing = messages.filter { $0.sequence > cached.sequence }
            for message in missing {
                try link.require(message.base, toBe: cached)
                cached = message.end
            }
            try write(missing, with: writer)
        }
    }
}
