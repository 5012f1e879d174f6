extension LogView {
    /// A change ends with the commit in which it reaches one of these.
    private static var changeEvents: Int { 1 << 14 }
    private static var changeBytes: Int { 8 << 20 }
    /// Each event keeps its whole block in memory, so the events that were passed over count too.
    private static var changeExamined: Int { 16 * changeEvents }

    /// The next change after a checkpoint, or from the beginning if that is nil. It may be empty. On a replica, it has only
    /// confirmed events.
    ///
    /// - Throws: `.pruned` if pruning has passed the checkpoint.
    public func change(_ query: Query = .all, after given: Checkpoint?) throws -> Change {
        try confirmed.change(query, after: given, repeatingBlanked: true)
    }

    /// - Parameter repeatingBlanked: False for a caller that reads by itself what is left at the removed positions.
    package func change(_ query: Query, after given: Checkpoint?, repeatingBlanked: Bool) throws -> Change {
        guard !query.isBackward, query.maximumCount == .max else {
            throw EventStoreError(.invalidInput, "Changes cannot be read backward, or with a limit.")
        }
        context.types.check(untyped: query)
        let queryHash = "\(query.fingerprint) \(query.lowerPosition) \(query.upperPosition)".withBytes {
            XXHash.hash($0)
        }
        var change = try beginChange(after: given, queryHash: queryHash, matching: query)
        if repeatingBlanked { change.events = try eventsLeft(at: change.removed, matching: query) }
        try readEvents(matching: query, into: &change)
        return change
    }

    /// All of a change but its events.
    private func beginChange(after given: Checkpoint?, queryHash: UInt64, matching query: Query) throws -> Change {
        if var given = try given.map(log.adopting), given.queryHash == queryHash {
            // A copy that has had its whole range misses nothing that a prune takes, so it moves up to the cut.
            if case let cut = try log.prunedThrough(), query.upperPosition <= given.position, given.position < cut {
                given.position = cut
                given.fingerprint = try log.historyPoint(at: cut).fingerprint
            }
            switch try log.standing(of: given) {
            case .goesOn:
                return Change(checkpoint: try informed(given))
            case .removed(let removals):
                var change = Change(checkpoint: try informed(given))
                try report(removals, in: &change)
                return change
            case .prunedPast(let cut):
                throw EventStoreError(
                    .pruned,
                    "The checkpoint is at position \(given.position), but the log has been pruned through \(cut). "
                        + "The copy cannot be brought up to date. Start it again with no checkpoint.")
            case .anotherHistory, .unknown:
                break
            }
        }
        var change = Change(checkpoint: try log.portableCheckpoint(at: log.prunedThrough()))
        change.checkpoint.queryHash = queryHash
        change.startsOver = given != nil
        change.lacksPrunedEvents = try mayHavePruned(query)
        return change
    }

    /// The same place, for a copy that now knows of every alteration that this view shows.
    private func informed(_ given: Checkpoint) throws -> Checkpoint {
        try given.position <= position ? log.informed(given) ?? given : given
    }

    /// False if the copy was told of an alteration that this history has not had.
    package func holdsLastAlteration(of checkpoint: Checkpoint) throws -> Bool {
        try log.holdsLastAlteration(of: checkpoint)
    }

    // MARK: What was removed

    /// Each removal that the log still records and that reaches pruned events. It is for a copy that starts over but keeps
    /// those. Each comes with the first position that it does not reach.
    package func removalsOfPrunedEvents() throws -> [(removal: Change, end: Int)] {
        let first = try firstPosition
        let checkpoint = try log.checkpointInHandle()
        return try log.shownAlterations(from: 0).filter { $0.from < first && $0.destroysContent }.map { removal in
            var change = Change(checkpoint: checkpoint)
            change.add(removal, reachingPruned: true)
            return (change, min(first, removal.through + 1))
        }
    }

    private func report(_ removals: [Alteration], in change: inout Change) throws {
        let first = try firstPosition
        let end = change.checkpoint.position
        for removal in removals {
            change.add(removal, reachingPruned: removal.from < first)
            // What it lost has been pruned since, and nothing shows which positions those were.
            guard removal.isRepair, removal.from < first else { continue }
            context.diagnostics.warnOnce("A copy of the log may hold pruned events that a repair had lost before.")
        }
        let named = change.removed.filter { $0.lowerBound <= end }.map { $0.clamped(to: 1...end) }
        change.removed = try (named + positions(takenBy: removals.filter { $0.retracted == nil }, through: end))
            .joiningNeighbours()
    }

    /// The matching events at these positions that still have their content, or some of it.
    private func eventsLeft(at removed: [ClosedRange<Int>], matching query: Query) throws -> [RecordedEvent] {
        guard log.active.segment.header.features.contains(.blanking) else { return [] }
        var found: [RecordedEvent] = []
        for positions in removed {
            var scan = scan(query.after(positions.lowerBound - 1).through(positions.upperBound))
            // They may be scattered, so none keeps its block in memory.
            while let run = try scan.next() { found += run.filter { !$0.isErased }.map(\.detached) }
        }
        return found
    }

    /// The intent of an erase or a repair names no positions, so the envelopes and the gaps have to tell.
    func positions(takenBy removals: [Alteration], through end: Int) throws -> [ClosedRange<Int>] {
        guard let earliest = removals.map(\.from).min() else { return [] }
        var found: [ClosedRange<Int>] = []
        var cursor = log.cursor()
        var next = max(earliest, try firstPosition)
        let needsPayloads = removals.contains { $0.forgotten != nil }
        while next <= end {
            let (frame, segment) = try cursor.frame(holding: next, withPayload: needsPayloads)
            if frame.header.kind == .events {
                guard let block = try? needsPayloads ? Block(whole: frame) : Block(envelopeOf: frame) else {
                    throw segment.damage(in: frame.header)
                }
                let positions = removals.flatMap(block.rows(concernedBy:)).map { block.first + $0 }
                found += positions.filter { $0 <= end }.map { $0...$0 }.joiningNeighbours()
            } else if frame.header.kind == .lost {
                found.append(next...min(frame.header.last, end))
            }
            next = frame.header.last + 1
        }
        return found
    }

    // MARK: What is new

    private func readEvents(matching query: Query, into change: inout Change) throws {
        // A checkpoint from a later view has been told of erases that this view may not show.
        guard change.checkpoint.position <= position, try log.hasReached(change.checkpoint) else {
            change.isCaughtUp = change.checkpoint.position >= position
            return
        }
        var scan = scan(query.after(change.checkpoint.position))
        var end: Int?
        var bytes = 0
        while let run = try scan.next() {
            for event in run where event.position <= end ?? .max {
                change.events.append(event)
                bytes += event.dataBytes.count + event.metadataBytes.count
            }
            guard let last = run.last?.position else { continue }
            let isFull =
                change.events.count >= Self.changeEvents || bytes >= Self.changeBytes
                || scan.examinedCount >= Self.changeExamined
            if isFull, end == nil { end = try log.endOfCommit(holding: last) }
            if let end, last >= end { break }
        }
        let point = try log.historyPoint(at: min(end ?? position, position))
        change.checkpoint.position = point.position
        change.checkpoint.fingerprint = point.fingerprint
        change.isCaughtUp = change.checkpoint.position == position
    }
}

extension Change {
    /// Adds what an intent itself says. Which of the log's events it has changed, only they can tell.
    fileprivate mutating func add(_ removal: Alteration, reachingPruned: Bool) {
        if let retracted = removal.retracted, !retracted.isEmpty { removed.append(ClosedRange(retracted)) }
        guard reachingPruned else { return }
        func erased(stream: String? = nil, tag: String? = nil) -> Erased {
            Erased(stream: stream, tag: tag, includesCascades: removal.takesCascades, fields: removal.fields)
        }
        if let subject = removal.forgotten { forgotten.append(subject) }
        switch removal.target {
        case .stream(let name): prunedErasures.append(erased(stream: name))
        case .tag(let name): prunedErasures.append(erased(tag: name))
        case .positions(let range): removed.append(range)
        case nil: break
        }
    }
}

extension [ClosedRange<Int>] {
    /// The same positions, in order, in as few ranges as can be.
    fileprivate func joiningNeighbours() -> Self {
        sorted { $0.lowerBound < $1.lowerBound }.reduce(into: []) { ranges, next in
            guard let last = ranges.last, last.upperBound + 1 >= next.lowerBound else { return ranges.append(next) }
            ranges[ranges.count - 1] = last.lowerBound...Swift.max(last.upperBound, next.upperBound)
        }
    }
}

extension LogView {
    /// Whether anything has been erased, forgotten or retracted that the holder of a checkpoint has yet to hear of.
    package func hasRemovals(since checkpoint: Checkpoint) throws -> Bool {
        try !log.removals(unheardAt: checkpoint).isEmpty
    }
}
