/// Puts back the last messages of a shared log from a cache, after the server has lost them.
struct Restorer {
    let reviser: Reviser

    private var cache: CacheUpdater { reviser.cache }
    private var link: SharedLink { cache.link }

    func putBack() throws {
        guard case let count = try publishMissing(), count > 0 else { return }
        let message = "\(link.log.name) had lost its last commits. This cache has put \(count) back."
        cache.gate.log.diagnostics.report(Diagnostic(.warning, message))
    }

    /// Returns how many messages the server lacked.
    private func publishMissing() throws -> Int {
        try cache.gate.withWriter { writer in
            let log = cache.gate.log.reader(at: writer.active)
            let cached = try cache.end(of: log)
            let last = try link.lastSequence()
            guard last < cached.sequence else { return 0 }
            guard try cache.awaited.isReached(by: log) else {
                throw refusal("this cache had only some of an erase or a prune")
            }
            guard last > 0, case var end = try link.message(last).end, end.log == cached.log else {
                throw link.anotherLog
            }
            guard try end.point.position >= log.prunedThrough() else {
                throw refusal("this cache has pruned some of them")
            }
            var intents = try log.alterations(whenEndWas: end.point.position..<Int.max).filter { $0.sequence > 0 }[...]
            try requireSameHistory(at: end, in: log, intents: intents.filter { $0.sequence <= last })
            intents = intents.drop { $0.sequence <= last }
            guard !intents.contains(where: { $0.conversion != nil }) else {
                throw refusal("one of them changed the key")
            }

            link.state.withLock { $0.confirmedAt = nil }
            var names = try Optional(log.active.names()).flatMap { $0.families.isEmpty ? nil : $0 }
            while end.sequence < cached.sequence {
                var message: SharedMessage
                let isStored: Bool
                if let intent = intents.first, intent.sequence == end.sequence + 1 {
                    intents.removeFirst()
                    // The cache has only its latest prologue, which belongs with the last intent.
                    let prologue = intents.isEmpty ? try prologue(of: log) : nil
                    message = SharedMessage(intent, at: reviser.context.now(), after: end)
                    isStored = try reviser.putBack(.init(intent: intent, prologue: prologue), after: end, from: log)
                } else {
                    message = try commit(after: end, in: log)
                    message.names = names.take()
                    if message.frames.contains(where: \.header.kind.isGap) {
                        message.revision = intents.last?.sequence ?? cached.sequence
                    }
                    isStored = try link.reportingOutage { try link.publish(message, by: link.deadline()) }
                }
                // Another cache may be putting back the same.
                if !isStored { try link.require(link.message(message.sequence).end, toBe: message.end) }
                end = message.end
            }
            link.peers.finish()
            return cached.sequence - last
        }
    }

    private func requireSameHistory(at end: SharedEnd, in log: LogReader, intents: [Alteration]) throws {
        guard end.point.position <= log.position,
            try intents.reduce(log.historyPoint(at: end.point.position), { $0.followed(by: $1) }) == end.point
        else { throw link.divergence(at: end.sequence) }
    }

    private func prologue(of log: LogReader) throws -> SharedPrologue? {
        try log.prologue() == nil ? nil : FirstSegment(in: log, merging: .everythingIntoSegment).sharedPrologue()
    }

    /// The message that follows, as it would be by now.
    private func commit(after end: SharedEnd, in log: LogReader) throws -> SharedMessage {
        var message = SharedMessage(after: end)
        var frames: [Frame] = []
        var cursor = log.cursor()
        var identity: UInt64?
        var next = end.point.position + 1
        while next <= log.position {
            let (frame, segment) = try cursor.frame(holding: next, withPayload: true)
            let last: Int
            if frame.header.kind == .retracted {
                guard let commit = RetractedCommits(frame)?.commit(at: next) else {
                    throw segment.damage(in: frame.header)
                }
                guard identity ?? commit.identity == commit.identity else { break }
                (identity, last) = (commit.identity, min(commit.last, frame.header.last))
                var gap = RetractedCommits()
                gap.sequence = message.sequence
                gap.add(commit: commit.identity, through: last)
                frames.append(gap.frame(for: next..<last + 1))
            } else {
                guard let block = try? Block(whole: frame) else { throw segment.damage(in: frame.header) }
                let start = next - block.first
                let rows =
                    start..<(start..<block.count).partitionPoint { block.commit(at: $0).sequence > message.sequence }
                guard !rows.isEmpty else { break }
                guard block.commit(at: start).sequence == message.sequence else {
                    throw link.divergence(at: end.sequence)
                }
                (identity, last) = (block.commit(at: start).identity, block.first + rows.upperBound - 1)
                let repacker = Repacker(allowing: .plain) { frames.append($0) }
                try repacker.add(block, frame.header, rows: rows)
                try repacker.flush()
            }
            next = last + 1
        }
        guard !frames.isEmpty else { throw refusal("it cannot tell where some retracted commits ended") }
        try message.setFrames(frames)
        return message
    }

    private func refusal(_ reason: String) -> EventStoreError {
        EventStoreError(
            .damaged,
            "\(link.log.name) has lost its last commits, and they cannot be put back: \(reason). Keep this cache, and copy "
                + "its events into a new log.", remedy: .copyIntoSharedLog)
    }
}
