extension LogView {
    /// The first position that has not been pruned. It is 1 until the log is first pruned.
    public var firstPosition: Int {
        get throws { try log.prunedThrough() + 1 }
    }

    /// False only if no pruned event matched the query.
    package func mayHavePruned(_ query: Query) throws -> Bool {
        guard let prologue = try log.prologue(),
            query.lowerPosition < min(prologue.cut.point.position, query.upperPosition)
        else { return false }
        // No event is in two streams.
        if let stream = query.streams.first {
            guard query.streams.allSatisfy({ $0 == stream }), query.prefixes.allSatisfy(stream.starts(with:)) else {
                return false
            }
        }
        guard prologue.hasEveryTombstone else { return true }
        return try PrunedNames(prologue: prologue, query: query).mayMatch()
    }

    /// The earliest time from which no pruned event happened. Nil if none has been pruned.
    package var wholeSince: Timestamp? {
        get throws {
            guard let cut = try log.prologue()?.cut, cut.point.position > 0 else { return nil }
            if let latest = cut.latestTime { return Timestamp(microseconds: latest.microseconds + 1) }
            // The cut does not say. Events seldom happen after they are recorded, and the pruned ones were recorded first.
            var scan = scan(.all.limit(1), payloads: false)
            return try scan.next()?.first?.recorded ?? log.active.end.recorded
        }
    }

    /// Whether the log can tell of each name if it has been pruned.
    package var knowsPrunedNames: Bool {
        get throws { try log.prologue()?.hasEveryTombstone != false }
    }

    /// For whoever must not miss an event. `who` begins a sentence.
    func requireUnpruned(_ query: Query, for who: @autoclosure () -> String, advice: String) throws {
        guard try mayHavePruned(query) else { return }
        throw EventStoreError(
            .pruned,
            "\(who()) needs the events after position \(query.lowerPosition), but those through "
                + "\(try log.prunedThrough()) have been pruned. \(advice)")
    }

    /// A reader that names the position or the time to begin at is told if pruning has passed it.
    package func warnIfPruned(_ query: Query) throws {
        let reachesPrunedTimes = try query.since > .min && query.since < wholeSince?.microseconds ?? .min
        guard query.lowerPosition > 0 || reachesPrunedTimes, try mayHavePruned(query) else { return }
        context.diagnostics.report(Diagnostic(missing: query.lowerPosition + 1..<(try firstPosition), by: "This read"))
    }
}

/// Asks the tombstones whether an event after a query's lower position had each of the names that the query demands.
private struct PrunedNames {
    let prologue: Prologue
    let query: Query
    /// Those of its streams and prefixes, where they leave tombstones.
    private let categories: [[UInt8]]

    init(prologue: Prologue, query: Query) {
        self.prologue = prologue
        self.query = query
        categories = (query.streams + query.prefixes).compactMap { name in
            name.withUnsafeBytes { $0.category.flatMap { Tombstone.isKept(forCategory: $0) ? Array($0) : nil } }
        }
    }

    func mayMatch() throws -> Bool {
        try query.streams.allSatisfy { try occurs(.stream, $0) }
            && categories.allSatisfy { try occurs(.category, $0) }
            && query.alternatives.allSatisfy { try $0.contains(where: mayMatch) }
    }

    private func mayMatch(_ clause: Query.Clause) throws -> Bool {
        try clause.tags.allSatisfy(occurs(tag:))
            && (clause.types.isEmpty || clause.types.contains(where: occurs(type:)))
    }

    private func occurs(type: [UInt8]) throws -> Bool {
        try occurs(.type, type) && categories.allSatisfy { try occurs(.typeInCategory, $0 + type) }
    }

    private func occurs(tag: [UInt8]) throws -> Bool {
        // Some tags leave no tombstones, so any of those may have been there.
        if tag.starts(with: Tombstone.decisionTagPrefix.utf8) { return true }
        if let colon = tag.firstIndex(of: UInt8(ascii: ":")), try occurs(.unkeptTags, Array(tag[...colon])) {
            return true
        }
        return try occurs(.tag, tag)
            && query.streams.allSatisfy { stream in
                try !prologue.knowsTags(inStream: stream)
                    || occurs(.tagInStream, Tombstone.name(ofTag: tag, in: stream))
            }
    }

    private func occurs(_ subject: Tombstone.Subject, _ name: [UInt8]) throws -> Bool {
        try prologue.lastPosition(of: subject, name) > query.lowerPosition
    }
}

extension Diagnostic {
    init(missing positions: Range<Int>, by reader: String) {
        self.init(
            .missedEvents,
            "\(reader) misses positions \(positions.lowerBound) to \(positions.upperBound - 1), which have been pruned."
        )
    }
}
