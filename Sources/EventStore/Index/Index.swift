/// Says in which buckets of positions a stream, type, tag or id may occur.
///
/// It is a cache: a chain of runs on disk, each about half the size of the one before, and entries in memory for the
/// rest of the log. Any handle may extend the chain, and whatever is missing or wrong is read from the log again.
final class Index: Sendable {
    private let state: Guarded<IndexState>

    init(in folder: Folder) { state = Guarded(IndexState(folder: folder.index)) }

    /// Runs `body` with an index that covers at least the view.
    func consult<Result: Sendable>(for view: LogView, _ body: (borrowing IndexState) throws -> Result) throws -> Result
    {
        try state.withLock { state in
            try state.droppingUnreadableRuns { state in
                try state.catchUp(to: view)
                return try body(state)
            }
        }
    }

    /// Brings the runs on disk up to the view, unless so little is missing that reading it again costs next to nothing.
    func save(through view: LogView) throws {
        try state.withLock { state in
            try state.droppingUnreadableRuns { state in
                try state.catchUp(to: view)
                if state.isWorthSaving { try state.save(view) }
            }
        }
    }

    func discard() throws {
        try state.withLock { state in
            state = IndexState(folder: state.folder)
            try state.folder.removeDurably()
        }
    }
}

struct IndexState: ~Copyable, Sendable {
    fileprivate let folder: Folder
    private var runs: [IndexRun] = []
    private var recent = RecentEntries()
    /// The end of what the runs and the recent entries cover together.
    private var end = Mark.start
    /// What it would cost another process to make the recent entries, in events. A block counts as 32.
    private var recentCost = 0
    /// Set while the runs cannot be written, so that not every block tries again.
    private var postponedCount = 0
    private var hasLoaded = false
    private var unreadable: Set<String> = []

    fileprivate init(folder: Folder) { self.folder = folder }

    /// The key's buckets within a range, in order.
    func buckets(of key: IndexKeys.Key, in range: ClosedRange<Int>) throws -> [Int] {
        var found: [Int] = []
        let (lowest, highest) = (
            IndexKeys.entry(key, bucket: range.lowerBound), IndexKeys.entry(key, bucket: range.upperBound)
        )
        for run in runs where run.buckets.overlaps(range) {
            for index in try run.rank(of: lowest)..<run.count {
                let entry = try run[index]
                if entry > highest { break }
                if found.last != IndexKeys.bucket(of: entry) { found.append(IndexKeys.bucket(of: entry)) }
            }
        }
        let older = found.count
        let floor = max(range.lowerBound, found.last.map { $0 + 1 } ?? 0)
        recent.forEachBucket(of: key) { bucket in
            if bucket >= floor && bucket <= range.upperBound { found.append(bucket) }
            return bucket >= floor
        }
        found[older...].reverse()
        return found
    }

    /// The key's last bucket up to `limit`.
    func lastBucket(of key: IndexKeys.Key, through limit: Int) throws -> Int? {
        var found: Int?
        recent.forEachBucket(of: key) { bucket in
            if bucket <= limit { found = bucket }
            return found == nil
        }
        if let found { return found }
        for run in runs.reversed() where run.buckets.lowerBound <= limit {
            let rank = try run.rank(of: IndexKeys.entry(key, bucket: limit) + 1)
            if rank > 0, case let entry = try run[rank - 1], entry >> 32 == key { return IndexKeys.bucket(of: entry) }
        }
        return nil
    }

    fileprivate var isWorthSaving: Bool { recentCost >= 2048 }

    fileprivate mutating func droppingUnreadableRuns<Result>(_ body: (inout Self) throws -> Result) throws -> Result {
        // Each round rules out one more file, and a name that is written anew is trusted again only so often.
        for _ in 0..<64 {
            do {
                return try body(&self)
            } catch let run as IndexRun.Unreadable {
                unreadable.insert(run.name)
                adopt(Array(runs.prefix { $0.name != run.name }))
            }
        }
        throw EventStoreError(.io, "What is written to \(folder.path) does not read back. The disk is failing.")
    }

    fileprivate mutating func catchUp(to view: LogView) throws {
        guard end.position < view.position else { return }
        let isFirstUse = !hasLoaded
        if isFirstUse || view.position - end.position > 1 << 16 {
            let stored = try storedRuns(view)
            if stored.last?.end.position ?? 0 > end.position { adopt(stored) }
            hasLoaded = true
        }
        while end.position < view.position {
            try read(view)
            if recent.count >= Self.recentLimit + postponedCount { try saveIfPossible(view) }
        }
        // A script's process is gone in a moment, so it saves now what the next one would have to read again.
        if isFirstUse && isWorthSaving {
            try saveIfPossible(view)
            try catchUp(to: view)
        }
    }

    private static var recentLimit: Int { 1 << 18 }

    /// Indexes the log from `end`, until the view or the room for recent entries ends.
    private mutating func read(_ view: LogView) throws {
        var cursor = view.cursor()
        repeat {
            let next = end.position + 1
            guard
                let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { end = .lost(at: $0) })
            else { continue }
            let rows = next - block.first..<block.count
            view.keys.add(block, rows: rows, to: &recent)
            recentCost += 32 + rows.count
            end = block.mark(at: block.count - 1)
        } while end.position < view.position && recent.count < Self.recentLimit + postponedCount
    }

    private mutating func saveIfPossible(_ view: LogView) throws {
        do {
            try save(view)
        } catch let error as EventStoreError where error.kind == .io {
            // Read-only media or a full disk: the entries serve as well from memory.
        }
        postponedCount = recent.count
    }

    /// Adds the recent entries to the chain on disk. If another handle has changed that chain, takes its instead.
    fileprivate mutating func save(_ view: LogView) throws {
        try folder.create()
        let directory = try folder.files.open(folder.path, for: .directory)
        guard try directory.tryLock() else { return }
        defer { directory.unlock() }
        let stored = try storedRuns(view)
        if stored.last?.end != runs.last?.end { return adopt(stored) }
        if stored.map(\.name) != runs.map(\.name) { runs = stored }

        var (kept, count) = (runs.count, recent.count)
        while kept > 0, runs[kept - 1].count <= 2 * count { (kept, count) = (kept - 1, count + runs[kept - 1].count) }
        let merged = try IndexRun.write(
            Array(runs[kept...]), recent.sorted(), from: kept > 0 ? runs[kept - 1].end : .start, to: end, in: folder,
            store: view.storeID)
        unreadable.remove(merged.name)
        adopt(runs[..<kept] + [merged])
        for name in try folder.list() where !runs.contains(where: { $0.name == name }) { try folder.remove(name) }
    }

    private mutating func adopt(_ chain: [IndexRun]) {
        (runs, recent, recentCost, postponedCount) = (chain, RecentEntries(), 0, 0)
        end = chain.last?.end ?? .start
    }

    /// The longest chain on disk that describes this log.
    private func storedRuns(_ view: LogView) throws -> [IndexRun] {
        var chain: [IndexRun] = []
        // A merge by another handle can remove a file between the listing and the opening.
        for _ in 0..<3 {
            chain = []
            if (try? extend(&chain, store: view.storeID)) != nil { break }
        }
        while let last = chain.last, try !view.confirms(last.end) { chain.removeLast() }
        return chain
    }

    private func extend(_ chain: inout [IndexRun], store: LogID) throws {
        let stored = try folder.list().filter { !unreadable.contains($0) }.compactMap(IndexRun.positions(named:))
        for (after, through) in stored.sorted(by: { ($0.after, $1.through) < ($1.after, $0.through) }) {
            let end = chain.last?.end ?? .start
            guard after == end.position else { continue }
            let run = try IndexRun.open(IndexRun.name(after: after, through: through), in: folder, store: store)
            if let run, run.start == end { chain.append(run) }
        }
    }
}

extension IndexRun {
    fileprivate var buckets: ClosedRange<Int> {
        IndexKeys.bucket(holding: start.position + 1)...IndexKeys.bucket(holding: end.position)
    }
}
