/// What becomes of an event. One that a server sent shares the verdict of its input.
package enum Verdict: Equatable, Sendable {
    case fresh
    /// Its stream has its id, with equal type and data: at `position`, or if that is nil earlier in the same batch.
    case duplicate(position: Int?)
    /// Its stream has its id with other content, and the caller asked for such events to be skipped.
    case conflict
}

extension Transaction {
    /// Finds a batch's duplicates and checks its conditions, against the log and what is staged. It stages nothing.
    package func screen(_ batch: EventBatch, conditions: [Condition], skippingConflicts: Bool) throws -> [Verdict] {
        var verdicts = [Verdict](repeating: .fresh, count: batch.count)
        if batch.hasIDs {
            stagedIDs.addRest(of: staged)
            var search = IDSearch(batch, in: self)
            for (index, row) in batch.rows.enumerated() {
                if row.ordinal > 0 {
                    verdicts[index] = verdicts[index - 1]
                } else if row.idCount > 0 {
                    verdicts[index] = try search.verdict(at: index, skippingConflicts: skippingConflicts)
                }
            }
        }
        // A retry of a call that succeeded must succeed, although that call has itself falsified its conditions.
        guard verdicts.isEmpty || verdicts.contains(.fresh) else { return verdicts }
        try conditions.forEach(check)
        rest(on: conditions)
        return verdicts
    }

    func screen(_ request: AppendRequest) throws -> [Verdict] {
        try screen(request.batch, conditions: request.conditions, skippingConflicts: request.skipsConflicts)
    }

    /// Throws if an id that a staged cascade derives, such as `x#1`, is one that another event was given.
    ///
    /// Screening cannot tell: a cascade's length is known only once its servers have run.
    func checkDerivedIDs(from start: Int) throws {
        let batch = staged
        guard batch.hasIDs, batch.hasCascades else { return }
        stagedIDs.addRest(of: batch)
        var finder = EventFinder(view)
        var id = ByteBuffer()
        for index in start..<batch.count {
            let row = batch.rows[index]
            let stream = batch.stream(at: index)
            let given = batch.id(of: batch.rows[index - Int(row.ordinal)])
            guard !given.isEmpty else { continue }
            var found: Int?
            id.truncate()
            id.append(given)
            if row.ordinal > 0 {
                EventID.write(suffixOf: Int(row.ordinal), to: &id)
                found =
                    try finder.position(ofInput: id.bytes, in: stream)
                    ?? stagedIDs.row(withID: id.bytes, in: stream).map { view.position + 1 + $0 }
            } else if let (request, ordinal) = EventID.origin(ofDerived: given),
                let input = stagedIDs.row(withID: request, in: stream), input + ordinal < index,
                batch.rows[input + ordinal].ordinal == ordinal
            {
                found = view.position + 1 + input + ordinal
            }
            if let found { throw EventStoreError(.id(id.bytes.text, stream: stream.text, found: found)) }
        }
    }

    private func check(_ condition: Condition) throws {
        switch condition.rule {
        case .version(let expected, let stream):
            let found = try knownVersion(of: stream)
            if found != expected { throw EventStoreError(.version(stream: stream, expected: expected, found: found)) }
        case .exists(let stream):
            guard try knownVersion(of: stream) == 0 else { return }
            throw EventStoreError(
                .version(stream: stream, expected: 1, found: 0),
                saying: "Expected stream \(stream.debugDescription) to exist, but it has no events.")
        case .noEvents(let given, let after):
            let query = try view.includingRenames(given.unordered.after(after))
            var scan = view.scan(query.limit(1), payloads: false)
            let found = try scan.next()?.first ?? stagedEvents(matching: query.limit(1)).first
            if let found { throw EventStoreError(.query(after: after, found: found.position)) }
            try view.requireUnpruned(
                query, for: "The condition", advice: "Nothing was written. Ask only about later positions.")
        case .noChanges(let given, let checkpoint):
            let query = try view.includingRenames(given)
            let after = checkpoint.position
            switch try view.news(matching: query, since: checkpoint) {
            case .event(let found): throw EventStoreError(.query(after: after, found: found))
            case .alteration(let found):
                throw EventStoreError(
                    .query(after: after, found: found),
                    saying:
                        "Expected the log to be as it was at position \(after), but events from position \(found) on "
                        + "have been removed since.")
            case nil:
                guard let staged = stagedEvents(matching: query.unordered.limit(1)).first else { return }
                throw EventStoreError(.query(after: after, found: staged.position))
            }
        }
    }

    /// A stream that shows no event may have had some, if a prune has kept no tombstones.
    private func knownVersion(of stream: String) throws -> Int {
        let version = try version(of: stream)
        guard version == 0, try view.log.prologue()?.cut.hasForgottenNames == true else { return version }
        throw EventStoreError(
            .pruned,
            "The stream \(stream.debugDescription) has no events now, but the log was pruned without keeping names, so it "
                + "cannot tell whether there were any. Nothing was written. Append without a condition on its version.")
    }
}

/// Looks for a batch's ids: in the log, in what is staged, and earlier in the batch.
private struct IDSearch {
    private let batch: EventBatch
    private let transaction: Transaction
    private var finder: EventFinder
    private let keys: [IndexKeys.Key]
    private let mayRepeat: [Bool]
    private let earlier = IDTable()
    /// What the index has said of a stretch of rows.
    private var asked = 0..<0
    private var mayBeInLog = [Bool]()
    /// The position after the last event that was found, if the row before this one was found.
    private var expected: Int?

    init(_ batch: EventBatch, in transaction: Transaction) {
        self.batch = batch
        self.transaction = transaction
        finder = EventFinder(transaction.view)
        keys = transaction.view.keys.ids(of: batch)
        mayRepeat = Self.mayRepeat(keys)
    }

    /// False for each key that surely occurs once. Most do, and their ids then need no place in a table.
    private static func mayRepeat(_ keys: [IndexKeys.Key]) -> [Bool] {
        var counts = [UInt8](repeating: 0, count: 16 * keys.count)
        let slots = keys.map { [size = counts.count] in Int((UInt64($0) &* UInt64(size)) >> 32) }
        for slot in slots { counts[slot] = min(counts[slot], 1) + 1 }
        return slots.map { counts[$0] > 1 }
    }

    mutating func verdict(at index: Int, skippingConflicts: Bool) throws -> Verdict {
        let row = batch.rows[index]
        let id = batch.id(of: row)
        let stream = batch.stream(of: row)
        let (position, isSame): (Int?, Bool)
        if let stored = try storedEvent(at: index, withID: id, in: stream) {
            position = stored.position
            transaction.lastStoredDuplicate = (stored.position, stored.version)
            isSame = try repeats(row, data: batch.data(of: row), stored) || repeatsButForBlanks(row, stored)
        } else if let other = transaction.stagedIDs.row(withID: id, in: stream) {
            position = transaction.view.position + 1 + other
            isSame = repeats(row, other, of: transaction.staged)
        } else if mayRepeat[index], let other = earlier.add(index, of: batch) {
            position = nil
            isSame = repeats(row, other, of: batch)
        } else {
            return .fresh
        }
        if isSame { return .duplicate(position: position) }
        if skippingConflicts { return .conflict }
        throw EventStoreError(.id(id.text, stream: stream.text, found: position))
    }

    /// A file that is loaded again meets its events in their order. Looking there first spares a search of the index
    /// for each, whose cost grows once the index no longer fits its cache.
    private mutating func storedEvent(at index: Int, withID id: Bytes, in stream: Bytes) throws -> RecordedEvent? {
        var stored = try expected.flatMap { try finder.event(at: $0, withID: id, in: stream) }
        if stored == nil {
            if !asked.contains(index) {
                // New ids are best asked about in bulk, and known ones not at all. So the stretch grows while it is used.
                let count = index == asked.upperBound ? max(asked.count * 8, 16) : 16
                asked = index..<min(index + count, batch.count)
                mayBeInLog = try finder.mayHoldIDs(of: batch, keys: keys, in: asked)
            }
            if mayBeInLog[index - asked.lowerBound] { stored = try finder.event(withID: id, in: stream) }
        }
        expected = stored.map { $0.position + $0.cascadeCount + 1 }
        return stored
    }

    /// `data` stands for the row's own. Erased data cannot be compared, so then the type alone decides.
    private func repeats(_ row: EventBatch.Row, data: Bytes, _ stored: RecordedEvent) -> Bool {
        defer { withExtendedLifetime(stored) {} }
        if let isSame = repeatsInTodaysForm(row, data: data, stored) { return isSame }
        guard sameBytes(batch.type(of: row), stored.typeBytes) else { return false }
        return stored.isErased || row.isErased || sameBytes(data, stored.dataBytes)
            || JSON.equal(data, stored.dataBytes)
    }

    /// Whether the two differ only in values that have been forgotten or erased.
    private func repeatsButForBlanks(_ row: EventBatch.Row, _ stored: RecordedEvent) throws -> Bool {
        guard !row.isErased else { return false }
        let given = JSON(validated: batch.data(of: row))
        var data = given.blanked(like: stored.data)
        if transaction.mayHaveForgotten {
            for erase in try transaction.view.log.alterations(whenEndWas: stored.position..<Int.max)
            where !erase.fields.isEmpty && (erase.takesCascades || erase.target?.query.matches(stored) == true) {
                data = erase.blanking(data, as: "data", ofType: stored.type)
            }
        }
        if data.bytes.withUnsafeBytes({ repeats(row, data: $0, stored) }) { return true }
        return !given.blankSubjects.isEmpty && sameBytes(batch.type(of: row), stored.typeBytes)
            && stored.data.blanked(like: given) == data
    }

    /// A typed event may have been stored by an earlier version of the app, under another name or in another form.
    /// Nil if the row is not typed, or the stored event cannot be read as its type.
    private func repeatsInTodaysForm(_ row: EventBatch.Row, data: Bytes, _ stored: RecordedEvent) -> Bool? {
        guard !batch.schemas.isEmpty else { return nil }
        let type = batch.type(of: row).text
        for schema in batch.schemas {
            guard let name = schema.names.name(ofStored: type) else { continue }
            if stored.isErased { return schema.names.name(ofStored: stored.type) == name }
            guard let forms = try? schema.modernized((stored.type, stored.data, stored.schemaVersion)) else { continue }
            if forms.contains(where: { $0.type == type && $0.data == JSON(validated: data) }) { return true }
            if !forms.isEmpty, stored.schemaVersion != row.schemaVersion { return false }
        }
        return nil
    }

    private func repeats(_ row: EventBatch.Row, _ index: Int, of other: EventBatch) -> Bool {
        guard sameBytes(batch.type(of: row), other.type(at: index)) else { return false }
        guard !row.isErased, !other.rows[index].isErased else { return true }
        if sameBytes(batch.data(of: row), other.data(at: index)) { return true }
        let earlier = JSON(validated: other.data(at: index))
        return JSON(validated: batch.data(of: row)).blanked(like: earlier) == earlier
    }
}

/// Finds rows of one batch by stream and id.
final class IDTable {
    private lazy var storage = Storage()
    private var addedCount = 0

    private final class Storage {
        @exclusivity(unchecked) var keys = NameTable()
        @exclusivity(unchecked) var rows: [Int] = []
        @exclusivity(unchecked) var key = ByteBuffer()

        func setKey(id: Bytes, stream: Bytes) {
            key.truncate()
            key.append(littleEndian: UInt16(stream.count))
            key.append(stream)
            key.append(id)
        }
    }

    func row(withID id: Bytes, in stream: Bytes) -> Int? {
        guard addedCount > 0 else { return nil }
        storage.setKey(id: id, stream: stream)
        return storage.keys.find(storage.key.bytes).map { storage.rows[$0] }
    }

    /// Adds a row, unless an earlier one has its stream and id; then returns that one.
    @discardableResult func add(_ index: Int, of batch: EventBatch) -> Int? {
        let storage = storage
        storage.setKey(id: batch.id(of: batch.rows[index]), stream: batch.stream(at: index))
        let number = storage.keys.intern(storage.key.bytes)
        addedCount = index + 1
        guard number == storage.rows.count else { return storage.rows[number] }
        storage.rows.append(index)
        return nil
    }

    /// Adds the rows after the last one added.
    func addRest(of batch: EventBatch) {
        for index in addedCount..<batch.count where batch.rows[index].idCount > 0 { add(index, of: batch) }
        addedCount = batch.count
    }
}
