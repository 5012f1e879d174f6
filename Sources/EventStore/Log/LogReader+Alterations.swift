extension LogReader {
    /// The alterations that began while the log ended at one of these positions, oldest first. Those that began among
    /// pruned events are forgotten.
    func alterations(whenEndWas ends: Range<Int> = 0..<Int.max) throws -> [Alteration] {
        guard epoch > .first else { return [] }
        var found: [Alteration] = []
        var next = max(ends.lowerBound, (try? prunedThrough()) ?? 0) + 1
        while next <= ends.upperBound {
            let span = try span(holding: next)
            found += try intents(in: span).filter { ends.contains($0.through) }
            if span.segment === active.segment { break }
            next = span.last + 1
        }
        // A prune that met a full disk may have stated its intent twice. And a segment comes up again if the next one has
        // just been merged into it. Intents that a repair has fetched from a shared log differ only in their numbers there.
        var seen: Set<[Int]> = []
        return found.filter { seen.insert([$0.epoch.number, $0.sequence]).inserted }
    }

    /// No later commit may be recorded before this. A cache may never have seen the last commits before a prune or a retraction,
    /// so a shared log's intent stands in for them.
    func latestRecorded() throws -> Timestamp {
        if let tail { return tail.log.active.end.recorded }
        let end = active.end
        guard active.segment.header.belongsToCache, active.segment.first > end.position else { return end.recorded }
        let intents = try alterations(whenEndWas: end.position..<end.position + 1).filter { $0.sequence > 0 }
        return intents.compactMap(\.time).reduce(end.recorded, max)
    }

    /// The alterations whose work some files may not show yet.
    ///
    /// There are several if a repair or a prune has taken over one that was interrupted. No commit comes between them.
    func unfinishedAlterations() throws -> [Alteration] { try active.unfinishedAlterations() }

    /// The epoch whose outcome this reader shows.
    ///
    /// An erase or a retraction counts from the moment that its intent is committed, because a scan hides what it has yet
    /// to remove. What a repair loses is known only once it has finished.
    func shownEpoch() throws -> Epoch {
        try unfinishedAlterations().last?.isRepair == true ? epoch.lastFinished : epoch.onceFinished
    }

    /// Each intent begins a segment, so usually only the frames before the first event need reading.
    private func intents(in span: SealedSegments.Span) throws -> [Alteration] {
        let leading = try span.segment.intents(upTo: span.limit, pastEvents: false)
        guard span.segment !== active.segment, span.segment.header.features.contains(.mergedIntents) else {
            return leading
        }
        // A merge may have put more of them after events. The next segment's header tells whether any is still to come,
        // unless a repair has made it up.
        let reached = leading.last?.epoch.finished ?? span.segment.header.epoch
        let next = try self.span(holding: span.last + 1).segment.header.epoch
        guard next != reached || next == .first else { return leading }
        return try span.segment.intents(upTo: span.limit, pastEvents: true)
    }
}

extension Segment {
    /// Reads only frames' headers, and the intents themselves.
    func intents(upTo limit: Int, pastEvents: Bool) throws -> [Alteration] {
        var found: [Alteration] = []
        var window = window(limit: limit)
        var offset = header.end
        window.expect(1024)
        while let header = try window.header(at: offset), pastEvents || header.kind != .events {
            if header.kind.isIntent, let intent = Alteration(try window.frame(header, at: offset, withPayload: true)) {
                found.append(intent)
            }
            offset += header.frameSize
        }
        return found
    }
}

extension ActiveSegment {
    /// Set while some files may be encrypted and others plain.
    func unfinishedConversion() throws -> Alteration.Conversion? {
        guard end.epoch.isUnfinished, segment.header.features.isSuperset(of: [.encrypted, .conversions]) else {
            return nil
        }
        return try unfinishedAlterations().compactMap(\.conversion).last { $0 != .rekey }
    }

    /// The alterations that have begun and not finished, oldest first.
    func unfinishedAlterations() throws -> [Alteration] {
        guard end.epoch.isUnfinished else { return [] }
        var unfinished: [Alteration] = []
        try segment.forEachFrame(upTo: end.offset, through: end.position) { frame in
            if frame.header.kind == .finished { unfinished = [] }
            if let intent = Alteration(frame), intent.epoch != unfinished.last?.epoch { unfinished.append(intent) }
        }
        guard !unfinished.isEmpty else {
            throw EventStoreError(Damage(file: segment.name, from: end.position + 1, through: 0, "has lost an intent"))
        }
        return unfinished
    }
}
