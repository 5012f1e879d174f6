extension LogView {
    private static var changeEvents: Int { 1 << 14 }
    private static var changeBytes: Int { 8 << 20 }

    /// The next change after a checkpoint, or from the beginning if that is nil. It may be empty.
    ///
    /// - Throws: `.pruned` if pruning has passed the checkpoint.
    public func change(_ query: Query = .all, after given: Checkpoint?) throws -> Change {
        guard !query.isBackward, query.maximumCount == .max else {
            throw EventStoreError(.invalidInput, "Changes cannot be read backward, or with a limit.")
        }
        context.types.check(untyped: query)
        let queryHash = "\(query.fingerprint) \(query.lowerPosition) \(query.upperPosition)".withBytes {
            XXHash.hash($0)
        }
        var change: Change
        if let given, given.logID == log.logID, given.queryHash == queryHash,
            let news = try alterations(sinceHistoryAt: given)
        {
            change = Change(checkpoint: given)
            try report(news, in: &change)
        } else {
            change = Change(checkpoint: try beginning(queryHash: queryHash))
            (change.startsOver, change.lacksPrunedEvents) = (given != nil, try mayHavePruned(query))
        }
        try readEvents(matching: query, into: &change)
        return change
    }

    private func beginning(queryHash: UInt64) throws -> Checkpoint {
        let last = try finishedAlterations(from: 0).last
        return Checkpoint(
            logID: log.logID, queryHash: queryHash, point: try log.historyPoint(at: log.prunedThrough()),
            epoch: epoch.lastFinished, lastAlteration: last.map(Checkpoint.AlterationID.init) ?? .none)
    }

    // MARK: Is the copy still of this history?

    /// What has been altered since the checkpoint. Nil if this log's history is not the one that it came from.
    private func alterations(sinceHistoryAt checkpoint: Checkpoint) throws -> [Alteration]? {
        // Another thread may have got the checkpoint from a later view than this one.
        guard checkpoint.position <= position, checkpoint.epoch <= epoch.lastFinished else {
            let latest = try log.latest()
            guard checkpoint.position <= latest.position, checkpoint.epoch <= latest.epoch else { return nil }
            return try LogView(log: latest, context: context).alterations(sinceHistoryAt: checkpoint).map { _ in [] }
        }
        let pruned = try log.prunedThrough()
        guard checkpoint.position >= pruned else {
            throw EventStoreError(
                .pruned,
                "The checkpoint is at position \(checkpoint.position), but the log has been pruned through \(pruned). "
                    + "The copy cannot be brought up to date. Start it again with no checkpoint.")
        }
        // A commit that a repair has lost cannot be compared, so the copy starts over then too.
        guard try log.historyPoint(at: checkpoint.position) == checkpoint.point, try holdsLastAlteration(of: checkpoint)
        else { return nil }

        let news =
            checkpoint.epoch == epoch.lastFinished
            ? [] : try finishedAlterations(from: checkpoint.position).filter { $0.epoch > checkpoint.epoch }
        // If a repair has lost an intent, there is no telling what that did.
        return news.count == checkpoint.epoch.alterationCount(until: epoch.lastFinished) ? news : nil
    }

    /// False if the copy was told of an alteration that this history has not had.
    package func holdsLastAlteration(of checkpoint: Checkpoint) throws -> Bool {
        let known = checkpoint.lastAlteration
        guard known != .none, try known.through >= log.prunedThrough() else { return true }
        return try known.through <= position
            && log.alterations(whenEndWas: known.through..<known.through + 1)
                .contains { Checkpoint.AlterationID($0) == known }
    }

    private func finishedAlterations(from start: Int) throws -> [Alteration] {
        try log.alterations(whenEndWas: start..<Int.max).filter { $0.epoch < epoch.lastFinished }
    }

    // MARK: What was removed

    /// Each erase and retraction that the log still records and that reaches pruned events. It is for a copy that starts
    /// over but keeps those. An erase comes with the first position that it does not reach.
    package func removalsOfPrunedEvents() throws
        -> (retracted: [ClosedRange<Int>], erased: [(target: Change.Erased, end: Int)])
    {
        let first = try firstPosition
        var (retracted, erased) = ([ClosedRange<Int>](), [(target: Change.Erased, end: Int)]())
        for alteration in try finishedAlterations(from: 0) where alteration.from < first {
            switch alteration.job {
            case .retract(let last) where alteration.from <= last: retracted.append(alteration.from...last)
            case .erase(let target):
                erased.append(
                    (Change.Erased(target, cascades: alteration.takesCascades), min(first, alteration.through + 1)))
            default: break
            }
        }
        return (retracted, erased)
    }

    /// A repair takes over an interrupted erase or retraction, whose epoch then looks finished before its work is done. A
    /// copy may have taken its events meanwhile, so it is told again. No commit comes between the two.
    private func removals(takenOverBy repair: Alteration, knownTo checkpoint: Checkpoint) throws -> [Alteration] {
        try log.alterations(whenEndWas: repair.through..<repair.through + 1)
            .filter { $0.destroysContent && $0.epoch < checkpoint.epoch }
    }

    private func report(_ latest: [Alteration], in change: inout Change) throws {
        guard let last = latest.last else { return }
        let repair = latest.first(where: \.isRepair)
        let news = try (repair.map { try removals(takenOverBy: $0, knownTo: change.checkpoint) } ?? []) + latest
        let (first, end) = (try firstPosition, change.checkpoint.position)
        var removed: [ClosedRange<Int>] = []
        for alteration in news {
            switch alteration.job {
            case .retract(let last) where alteration.from <= min(last, end):
                removed.append(alteration.from...min(last, end))
            case .erase(let target) where alteration.from < first:
                change.prunedErasures.append(Change.Erased(target, cascades: alteration.takesCascades))
            default: break
            }
        }
        let searched = news.filter { $0.target != nil || $0.isRepair }
        var (cursor, next) = (log.cursor(), max(searched.map(\.from).min() ?? .max, first))
        while next <= end {
            let (frame, segment) = try cursor.frame(holding: next, withPayload: false)
            if frame.header.kind == .events {
                guard let block = try? Block(envelopeOf: frame) else {
                    throw segment.damage(in: frame.header)
                }
                let positions = searched.flatMap(block.rows(concernedBy:)).map { block.first + $0 }
                removed += positions.filter { $0 <= end }.map { $0...$0 }.joiningNeighbours()
            } else if try frame.header.kind == .lost
                || frame.header.kind == .retracted && !isOfFinishedRetraction(frame.header)
            {
                // A repair or a retraction that is still under way counts too. It has taken the events that would show
                // what an erase concerned.
                removed.append(next...min(frame.header.last, end))
            }
            next = frame.header.last + 1
        }
        // What a repair lost may have been pruned since, and then nothing shows which positions those were.
        if searched.contains(where: { $0.isRepair && $0.from < first }) {
            context.diagnostics.warnOnce("A copy of the log may hold pruned events that a repair had lost before.")
        }
        change.removed = removed.joiningNeighbours()
        (change.checkpoint.epoch, change.checkpoint.lastAlteration) = (epoch.lastFinished, .init(last))
    }

    private func isOfFinishedRetraction(_ gap: FrameHeader) throws -> Bool {
        try finishedAlterations(from: gap.last).contains {
            if case .retract(let last) = $0.job { $0.from <= gap.first && gap.last <= last } else { false }
        }
    }

    // MARK: What is new

    private func readEvents(matching query: Query, into change: inout Change) throws {
        // A checkpoint from a later view has been told of erases that this view may not show.
        guard change.checkpoint.position <= position, change.checkpoint.epoch <= epoch else {
            change.isCaughtUp = change.checkpoint.position >= position
            return
        }
        var scan = scan(query.after(change.checkpoint.position))
        var (end, bytes) = (Int?.none, 0)
        while let run = try scan.next() {
            for event in run where event.position <= end ?? .max {
                change.events.append(event)
                bytes += event.dataBytes.count + event.metadataBytes.count
            }
            guard let last = run.last?.position else { continue }
            // Each event keeps its whole block in memory, so the events that were passed over count too.
            if end == nil,
                change.events.count >= Self.changeEvents || bytes >= Self.changeBytes
                    || scan.examinedCount >= 16 * Self.changeEvents
            {
                end = try log.endOfCommit(holding: last)
            }
            if let end, last >= end { break }
        }
        change.checkpoint.point = try log.historyPoint(at: min(end ?? position, position))
        change.isCaughtUp = change.checkpoint.position == position
    }
}

extension Alteration {
    fileprivate var isRepair: Bool { if case .repair = job { true } else { false } }
}

extension Change.Erased {
    fileprivate init(_ target: EraseTarget, cascades: Bool) {
        switch target {
        case .stream(let name): self.init(stream: name, tag: nil, includesCascades: cascades)
        case .tag(let name): self.init(stream: nil, tag: name, includesCascades: cascades)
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
