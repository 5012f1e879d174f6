extension Block {
    /// The rows that an alteration concerns, whether or not it has been carried out. For a forgetting, the block needs its
    /// payload.
    func rows(concernedBy alteration: Alteration) -> [Int] {
        switch alteration.job {
        case .erase(let target):
            let rows = EventRun(self, matching: target.query.through(alteration.through))?.map(\.row) ?? []
            guard alteration.takesCascades else { return rows }
            return Set(rows.map { $0 - ordinal(at: $0) }).sorted().flatMap { $0...$0 + cascadeCount(at: $0) }
        case .forget(let subject):
            return (0..<max(alteration.through + 1 - first, 0)).clamped(to: 0..<count).filter { names(subject, at: $0) }
        case .retract(let last):
            return Array((alteration.from - first..<last + 1 - first).clamped(to: 0..<count))
        case .readmit, .repair, .prune, .convert:
            return []
        }
    }

    /// Those of them that still hold what it removes. If it `blanks`, the block needs its payload.
    func unerased(_ alteration: Alteration) -> [Int] {
        rows(concernedBy: alteration).filter {
            alteration.retracted != nil || replacement(at: $0, by: alteration) != nil
        }
    }

    /// What an erase or a forgetting leaves of a row that it concerns. Nil if it has nothing to take there.
    func replacement(at row: Int, by alteration: Alteration) -> Replacement? {
        guard !isErased(at: row) else { return nil }
        guard alteration.blanks else { return .erased }
        let event = RecordedEvent(self, row: row)
        let data = alteration.blanking(event.data, as: "data", ofType: event.type)
        let metadata = alteration.blanking(event.metadata, as: "metadata", ofType: event.type)
        guard data.bytes != event.data.bytes || metadata.bytes != event.metadata.bytes else { return nil }
        return Replacement(data: data, metadata: metadata)
    }

    /// Makes these rows read as the alteration leaves them. Nothing else may be using the block.
    func replace(_ rows: some Sequence<Int>, by alteration: Alteration) {
        var all = replacements ?? [:]
        for row in rows { all[row] = replacement(at: row, by: alteration) ?? all[row] }
        replacements = all
    }

    private func names(_ subject: String, at row: Int) -> Bool {
        func isIn(_ document: Bytes) -> Bool {
            guard Blanking.mayName(subject, document) else { return false }
            var isFound = false
            Blanking.forEachPersonalValue(in: document) { found, _ in
                isFound = isFound || found.utf8.elementsEqual(subject.utf8)
            }
            return isFound
        }
        return isIn(data(at: row)) || isIn(metadata(at: row))
    }
}

extension Alteration {
    /// What it leaves of the `data` or the `metadata` of an event that it concerns, if it `blanks`.
    func blanking(_ document: JSON, as root: String, ofType type: String) -> JSON {
        forgotten.map(document.forgetting) ?? document.nulling(fields, as: root, ofType: type)
    }
}
