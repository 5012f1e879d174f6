/// Adds recent entries to a chain of runs, as one new run that takes in those of about its own size.
///
/// It shares nothing with the index that planned it, and so runs without that index's mutex.
struct IndexMerge: Sendable {
    let chain: [IndexRun]
    /// In the order of the log, through `end`.
    let recent: [UInt64]
    let end: HistoryPoint
    let folder: Folder
    /// The folder, locked against other merges until `write` returns.
    let lock: any File
    let store: LogID
    let generation: Int

    /// Returns the new chain, and removes every other file.
    func write() throws -> [IndexRun] {
        defer { lock.unlock() }
        var kept = chain[...]
        var count = recent.count
        while let last = kept.last, last.count <= 2 * count { count += kept.removeLast().count }
        let run = try recent.sortedByKey().withUnsafeBufferPointer { sorted in
            var entries = try MergedEntries(chain[kept.endIndex...], sorted)
            defer { withExtendedLifetime(entries) {} }
            return try IndexRun.write(
                count: count, from: kept.last?.end ?? .start, to: end, in: folder, store: store
            ) {
                try entries.take()
            }
        }
        kept.append(run)
        for name in try folder.list() where !kept.contains(where: { $0.name == name }) { try folder.remove(name) }
        return Array(kept)
    }

}

/// Gives the entries of several runs and a sorted list, in one order.
private struct MergedEntries {
    private let readers: [RunReader]
    /// What is left of each reader's page, and then of the list.
    private var rests: [UnsafeBufferPointer<UInt64>.Iterator]
    /// The next entry of each, or the largest number once it has ended.
    private var heads: [UInt64]

    init(_ runs: ArraySlice<IndexRun>, _ sorted: UnsafeBufferPointer<UInt64>) throws {
        readers = runs.map(RunReader.init)
        rests = runs.map { _ in UnsafeBufferPointer(start: nil, count: 0).makeIterator() } + [sorted.makeIterator()]
        heads = rests.map { _ in .max }
        for source in heads.indices { try advance(source) }
    }

    @inline(__always) mutating func take() throws -> UInt64 {
        var source = 0
        var smallest = UInt64.max
        for (index, head) in heads.enumerated() where head < smallest {
            source = index
            smallest = head
        }
        try advance(source)
        return smallest
    }

    @inline(__always) private mutating func advance(_ source: Int) throws {
        heads[source] = try rests[source].next() ?? turnPage(of: source)
    }

    private mutating func turnPage(of source: Int) throws -> UInt64 {
        guard source < readers.count, let page = try readers[source].nextPage() else { return .max }
        rests[source] = page.makeIterator()
        return rests[source].next() ?? .max
    }
}
