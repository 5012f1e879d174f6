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
        guard prologue.hasEveryTombstone else { return true }
        func occurs(_ subject: Tombstone.Subject, _ name: [UInt8]) throws -> Bool {
            try name.withUnsafeBytes { name in
                try subject == .tag && !Tombstone.isKept(forTag: name)
                    || prologue.tombstone(of: subject, name)?.position ?? 0 > query.lowerPosition
            }
        }
        let categories = (query.streams + query.prefixes).compactMap { name in
            name.withUnsafeBytes { $0.category.flatMap { Tombstone.isKept(forCategory: $0) ? Array($0) : nil } }
        }
        func occurs(type: [UInt8]) throws -> Bool {
            try occurs(.type, type) && categories.allSatisfy { try occurs(.typeInCategory, $0 + type) }
        }
        func occurs(_ clause: Query.Clause) throws -> Bool {
            try clause.tags.allSatisfy { try occurs(.tag, $0) }
                && (clause.types.isEmpty || clause.types.contains(where: occurs(type:)))
        }
        return try query.streams.allSatisfy { try occurs(.stream, $0) }
            && categories.allSatisfy { try occurs(.category, $0) }
            && query.alternatives.allSatisfy { try $0.contains(where: occurs(_:)) }
    }

    /// For whoever must not miss an event. `who` begins a sentence.
    package func requireUnpruned(_ query: Query, for who: @autoclosure () -> String, advice: String) throws {
        guard try mayHavePruned(query) else { return }
        throw EventStoreError(
            .pruned,
            "\(who()) needs the events after position \(query.lowerPosition), but those through "
                + "\(try log.prunedThrough()) have been pruned. \(advice)")
    }

    /// A reader that names the position to go on from is told if pruning has passed it.
    package func warnIfPruned(_ query: Query) throws {
        guard query.lowerPosition > 0, try mayHavePruned(query) else { return }
        context.diagnostics.report(Diagnostic(missing: query.lowerPosition + 1..<(try firstPosition), by: "This read"))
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
