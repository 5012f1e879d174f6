import EventStore

/// All todos, deleted ones too, in the order of their first write. Ids compare by their bytes.
///
/// It is flat arrays and holds no `String`, so a snapshot of it loads at the speed of a copy.
package struct TodoTable: Sendable {
    /// A todo without its text. It has no padding, so equal tables pack to equal bytes.
    private struct Row: BitwiseCopyable {
        static let notCompleted = Int64.min

        var textStart: Int
        var createdAt: Int64
        var completedAt: Int64
        /// Of all that the list shows.
        var digest: UInt64 = 0
        var idHash: UInt32
        var idBytes: UInt32
        var titleBytes: UInt32
        var subtitleBytes: UInt32
        var highPriority: UInt32
        var deleted: UInt32

        var idRange: Range<Int> { textStart..<textStart + Int(idBytes) }
        var titleRange: Range<Int> { idRange.upperBound..<idRange.upperBound + Int(titleBytes) }
        var subtitleRange: Range<Int> { titleRange.upperBound..<titleRange.upperBound + Int(subtitleBytes) }
        var textRange: Range<Int> { textStart..<subtitleRange.upperBound }
    }

    private var rows: [Row] = []

    /// Each row's id, title and subtitle, back to back. An edit adds new text and leaves the old for `compactText`.
    private var text = TableText()
    private var unusedTextBytes = 0

    /// A hash table with linear probing, at most half full. A slot holds a row's index plus 1, or 0.
    private var slots = [UInt32](repeating: 0, count: 16)

    /// How many todos are not deleted, and the sum of their digests.
    private(set) var listedCount = 0
    private(set) var listedDigest: UInt64 = 0

    package init() {}

    package var count: Int { rows.count }

    // MARK: Reading

    package subscript(id: String) -> Todo? { index(of: id).map { todo(rows[$0]) } }

    func contains(_ id: String) -> Bool { index(of: id) != nil }

    /// Nil for an unknown id.
    func isCompleted(_ id: String) -> Bool? { index(of: id).map { rows[$0].completedAt != Row.notCompleted } }

    /// The todos in the order of their first write.
    package var all: [Todo] { rows.map(todo) }

    /// The todos newest first, and the one written later first on a tie.
    package func list(includingDeleted: Bool = false) -> [Todo] {
        // The sort is stable, and quick on what is nearly in order already.
        rows.reversed().filter { includingDeleted || $0.deleted == 0 }.sorted { $0.createdAt > $1.createdAt }.map(todo)
    }

    /// The todo with exactly this id, or else all whose id starts with it.
    package func todos(matching prefix: String) -> [Todo] {
        if let todo = self[prefix] { return [todo] }
        guard !prefix.isEmpty else { return [] }
        let prefix = Array(prefix.utf8)
        return rows.filter { text.withBytes(in: $0.idRange) { $0.starts(with: prefix) } }.map(todo)
    }

    private func todo(_ row: Row) -> Todo {
        func string(_ range: Range<Int>) -> String { text.withBytes(in: range) { String(decoding: $0, as: UTF8.self) } }
        return Todo(
            id: string(row.idRange), createdAt: Timestamp(microseconds: row.createdAt),
            title: string(row.titleRange), subtitle: string(row.subtitleRange),
            priority: row.highPriority == 0 ? .normal : .high,
            completedAt: row.completedAt == Row.notCompleted ? nil : Timestamp(microseconds: row.completedAt),
            deleted: row.deleted != 0)
    }

    // MARK: Writing

    /// Adds a todo, or replaces the one with its id.
    package mutating func store(_ todo: Todo) {
        let hash = Self.hash(todo.id)
        let slot = slot(for: todo.id, hash: hash)
        var row = Row(
            textStart: text.count, createdAt: todo.createdAt.microseconds,
            completedAt: todo.completedAt?.microseconds ?? Row.notCompleted, idHash: hash,
            idBytes: UInt32(todo.id.utf8.count), titleBytes: UInt32(todo.title.utf8.count),
            subtitleBytes: UInt32(todo.subtitle.utf8.count), highPriority: todo.priority == .high ? 1 : 0,
            deleted: todo.deleted ? 1 : 0)
        row.digest = Self.digest(of: todo, in: row)
        addToList(row, times: 1)
        guard slots[slot] != 0 else {
            appendText(of: todo)
            rows.append(row)
            slots[slot] = UInt32(rows.count)
            if rows.count * 2 > slots.count { rebuildSlots() }
            return
        }
        let index = Int(slots[slot]) - 1
        let old = rows[index]
        addToList(old, times: -1)
        if holds(todo.title, at: old.titleRange), holds(todo.subtitle, at: old.subtitleRange) {
            row.textStart = old.textStart
        } else {
            appendText(of: todo)
            unusedTextBytes += old.textRange.count
        }
        rows[index] = row
        if unusedTextBytes * 2 > text.count { compactText() }
    }

    /// Takes a todo out, as if it had never been written.
    package mutating func remove(_ id: String) {
        guard let index = index(of: id) else { return }
        addToList(rows.remove(at: index), times: -1)
        compactText()
        rebuildSlots()
    }

    private mutating func addToList(_ row: Row, times: Int) {
        guard row.deleted == 0 else { return }
        listedCount += times
        listedDigest &+= row.digest &* UInt64(truncatingIfNeeded: times)
    }

    /// Logs and session files hold sums of these, so it must never change.
    private static func digest(of todo: Todo, in row: Row) -> UInt64 {
        var digest = XXHash.hash(UInt64(bitPattern: row.createdAt), seed: UInt64(row.highPriority))
        digest = XXHash.hash(UInt64(bitPattern: row.completedAt), seed: digest)
        digest = todo.id.withBytes { XXHash.hash($0, seed: digest) }
        digest = todo.title.withBytes { XXHash.hash($0, seed: digest) }
        return todo.subtitle.withBytes { XXHash.hash($0, seed: digest) }
    }

    private mutating func appendText(of todo: Todo) {
        todo.id.withBytes { text.append($0) }
        todo.title.withBytes { text.append($0) }
        todo.subtitle.withBytes { text.append($0) }
    }

    private mutating func compactText() {
        var used = TableText()
        for index in rows.indices {
            let range = rows[index].textRange
            rows[index].textStart = used.count
            text.withBytes(in: range) { used.append($0) }
        }
        text = used
        unusedTextBytes = 0
    }

    // MARK: The index by id

    private static func hash(_ id: String) -> UInt32 { UInt32(truncatingIfNeeded: id.withBytes { XXHash.hash($0) }) }

    private func index(of id: String) -> Int? {
        let entry = slots[slot(for: id, hash: Self.hash(id))]
        return entry == 0 ? nil : Int(entry) - 1
    }

    /// The slot that holds `id`, or the empty one that would.
    private func slot(for id: String, hash: UInt32) -> Int {
        var slot = Int(hash) & (slots.count - 1)
        while slots[slot] != 0 {
            let row = rows[Int(slots[slot]) - 1]
            if row.idHash == hash, holds(id, at: row.idRange) { break }
            slot = (slot + 1) & (slots.count - 1)
        }
        return slot
    }

    private func holds(_ string: String, at range: Range<Int>) -> Bool {
        text.withBytes(in: range) { stored in string.withBytes { sameBytes($0, stored) } }
    }

    private mutating func rebuildSlots() {
        var size = 16
        while size < rows.count * 3 { size *= 2 }
        slots = [UInt32](repeating: 0, count: size)
        for (index, row) in rows.enumerated() {
            var slot = Int(row.idHash) & (size - 1)
            while slots[slot] != 0 { slot = (slot + 1) & (size - 1) }
            slots[slot] = UInt32(index + 1)
        }
    }

    // MARK: Snapshots

    /// Writes the number of rows, the rows as they are in memory, and their text. A snapshot is only a local cache.
    func packed() -> [UInt8] {
        guard unusedTextBytes == 0 else {
            var tidy = self
            tidy.compactText()
            return tidy.packed()
        }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(8 + rows.count * MemoryLayout<Row>.stride + text.count)
        withUnsafeBytes(of: UInt64(rows.count).littleEndian) { bytes += $0 }
        rows.withUnsafeBytes { bytes += $0 }
        text.write(to: &bytes)
        return bytes
    }

    init(unpacking bytes: [UInt8]) throws {
        let malformed = EventStoreError(.undecodable, "The snapshot of the todos is malformed.")
        guard bytes.count >= 8,
            let count = Int(exactly: UInt64(littleEndian: bytes.withUnsafeBytes { $0.loadUnaligned(as: UInt64.self) })),
            count <= (bytes.count - 8) / MemoryLayout<Row>.stride
        else { throw malformed }
        let rowsEnd = 8 + count * MemoryLayout<Row>.stride
        let textBytes = bytes.count - rowsEnd
        // The spare room saves the first write from copying everything once more.
        rows = Array(unsafeUninitializedCapacity: count + 64) { space, filled in
            bytes[8..<rowsEnd].withUnsafeBytes(UnsafeMutableRawBufferPointer(space).copyMemory)
            filled = count
        }
        text = TableText(loaded: bytes[rowsEnd...])
        unusedTextBytes = textBytes
        for row in rows {
            guard (0...textBytes).contains(row.textStart), row.textRange.upperBound <= textBytes else {
                throw malformed
            }
            unusedTextBytes -= row.textRange.count
            addToList(row, times: 1)
        }
        rebuildSlots()
    }
}

/// Two tables with the same todos in the same order are equal, wherever their text lies and however large their index is.
extension TodoTable: Equatable {
    package static func == (left: TodoTable, right: TodoTable) -> Bool { left.all == right.all }
}

/// In session files the table is a plain array, for people to read and to compare.
extension TodoTable: Codable {
    package init(from decoder: any Decoder) throws {
        let todos = try JSON(from: decoder).withSlice { try [Todo]($0) }
        for todo in todos { store(todo) }
    }

    package func encode(to encoder: any Encoder) throws { try all.json.encode(to: encoder) }
}
