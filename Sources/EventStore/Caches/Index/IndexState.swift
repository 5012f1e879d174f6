/// What one handle knows of the index: the runs that it has opened, and entries in memory for the rest of the log.
struct IndexState: ~Copyable, Sendable {
    /// Each failed attempt rules out one more file, and a name that is written anew is trusted again only so often.
    static var attemptLimit: Int { 64 }

    private let folder: Folder
    private let diagnostics: Diagnostics
    private var searches: [RunSearch] = []
    private var recent = RecentEntries()
    /// The end of what the runs and the recent entries cover together.
    private var end = HistoryPoint.start
    /// What it would cost another process to make the recent entries, in events. A block counts as 32.
    private var recentCost = 0
    /// Set while the runs cannot be written, so that not every block tries again.
    private var postponedCount = 0
    private var hasLoaded = false
    private var unreadable: Set<String> = []
    /// Rises whenever the chain is replaced.
    private var generation = 0
    /// A reader of an earlier epoch may show events that the index lacks, since they had gone when it was made.
    private(set) var earliestEpoch = Epoch.first

    init(folder: Folder, diagnostics: Diagnostics) {
        self.folder = folder
        self.diagnostics = diagnostics
    }

    /// The key's buckets within a range, in order.
    func buckets(of key: IndexKeys.Key, in range: ClosedRange<Int>) throws -> [Int] {
        var found: [Int] = []
        for search in searches where search.run.buckets.overlaps(range) {
            try search.forEachBucket(of: key, in: range) { if found.last != $0 { found.append($0) } }
        }
        let older = found.count
        let floor = max(range.lowerBound, found.last.map { $0 + 1 } ?? 0)
        recent.forEachBucket(of: key) { bucket in
            if bucket >= floor && bucket <= range.upperBound { found.append(bucket) }
            return bucket >= floor
        }
        if found.count > older + 1 { found[older...].reverse() }
        return found
    }

    /// False for each key that has no bucket up to `limit`. Going run by run lets the processor overlap the reads of memory.
    func holds(_ keys: [IndexKeys.Key], through limit: Int) throws -> [Bool] {
        var held = keys.map { recent.holds($0) }
        for search in searches {
            for index in keys.indices where search.mayHold(keys[index]) && !held[index] {
                held[index] = try search.lastBucket(of: keys[index], through: limit) != nil
            }
        }
        return held
    }

    /// The key's last bucket up to `limit`.
    func lastBucket(of key: IndexKeys.Key, through limit: Int) throws -> Int? {
        var found: Int?
        recent.forEachBucket(of: key) { bucket in
            if bucket <= limit { found = bucket }
            return found == nil
        }
        if let found { return found }
        for search in searches.reversed() where search.run.buckets.lowerBound <= limit {
            if let bucket = try search.lastBucket(of: key, through: limit) { return bucket }
        }
        return nil
    }

    /// A run that stays in the chain keeps its cache and its filter.
    private var runs: [IndexRun] {
        get { searches.map(\.run) }
        set { searches = newValue.map { run in searches.first { $0.run.describesSame(as: run) } ?? RunSearch(run) } }
    }

    private var isWorthSaving: Bool { recentCost >= 2048 }

    mutating func droppingUnreadableRuns<Result>(_ body: (inout Self) throws -> Result) throws -> Result {
        for _ in 0..<Self.attemptLimit {
            do {
                return try body(&self)
            } catch let run as IndexRun.Unreadable {
                drop(run)
            }
        }
        throw EventStoreError(.io, "What is written to \(folder.path) does not read back. The disk is failing.")
    }

    mutating func drop(_ run: IndexRun.Unreadable) {
        unreadable.insert(run.name)
        adopt(Array(runs.prefix { $0.name != run.name }))
    }

    mutating func forget() {
        adopt([])
        hasLoaded = false
        unreadable = []
    }

    mutating func discard() throws {
        forget()
        try folder.removeDurably()
    }

    mutating func catchUp(to log: LogReader) throws {
        guard end.position < log.position else { return }
        let isFirstUse = !hasLoaded
        if isFirstUse || log.position - end.position > 1 << 16 {
            let stored = try storedRuns(log)
            if stored.last?.end.position ?? 0 > end.position { adopt(stored) }
            hasLoaded = true
        }
        while end.position < log.position {
            try read(log)
            if recent.count >= Self.recentLimit + postponedCount { try saveIfPossible(log) }
        }
        // A script's process is gone in a moment, so it saves now what the next one would have to read again.
        if isFirstUse && isWorthSaving {
            try saveIfPossible(log)
            try catchUp(to: log)
        }
    }

    private static var recentLimit: Int { 1 << 18 }

    /// Indexes the log from `end`, until its end or the room for recent entries ends.
    private mutating func read(_ log: LogReader) throws {
        var cursor = log.cursor()
        repeat {
            let next = end.position + 1
            guard
                let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { end = .lost(at: $0) })
            else {
                earliestEpoch = max(earliestEpoch, log.epoch.onceFinished)
                continue
            }
            let rows = next - block.first..<block.count
            recent.add(IndexKeys(store: log.storeID).entries(of: block, rows: rows))
            recentCost += 32 + rows.count
            end = block.historyPoint(at: block.count - 1)
        } while end.position < log.position && recent.count < Self.recentLimit + postponedCount
    }

    private mutating func saveIfPossible(_ log: LogReader) throws {
        do {
            if let merge = try merge(for: log) { finish(merge, with: try merge.write()) }
        } catch let error as EventStoreError where error.kind == .io {
            // Read-only media or a full disk: the entries serve as well from memory.
            diagnostics.attempt("Saving the index") { throw error }
        }
        postponedCount = recent.count
    }

    mutating func mergeIfWorthwhile(through log: LogReader) throws -> IndexMerge? {
        try droppingUnreadableRuns { state in
            try state.catchUp(to: log)
            return state.isWorthSaving ? try state.merge(for: log) : nil
        }
    }

    /// Plans to add the recent entries to the chain on disk. Nil if another merge is under way, or if another handle
    /// has changed that chain, which this one then takes instead.
    private mutating func merge(for log: LogReader) throws -> IndexMerge? {
        try folder.create()
        let directory = try folder.files.open(folder.path, for: .directory)
        // Closing it, as any early return does, gives the lock up.
        guard try directory.tryLock() else { return nil }
        let stored = try storedRuns(log)
        guard stored.last?.end == runs.last?.end else {
            adopt(stored)
            return nil
        }
        runs = stored
        return IndexMerge(
            chain: stored, recent: recent.list, end: end, folder: folder, lock: directory, store: log.storeID,
            generation: generation)
    }

    /// Whatever was indexed during the merge is read from the log again.
    mutating func finish(_ merge: IndexMerge, with chain: [IndexRun]) {
        guard merge.generation == generation else { return }
        unreadable.subtract(chain.map(\.name))
        adopt(chain)
    }

    private mutating func adopt(_ chain: [IndexRun]) {
        recent.removeAll()
        runs = chain
        recentCost = 0
        postponedCount = 0
        end = chain.last?.end ?? .start
        generation += 1
    }

    /// The longest chain on disk that describes this log.
    private mutating func storedRuns(_ log: LogReader) throws -> [IndexRun] {
        var chain: [IndexRun] = []
        // A merge by another handle can remove a file between the listing and the opening.
        for _ in 0..<3 {
            chain = []
            if (try? extend(&chain, store: log.storeID)) != nil { break }
        }
        while let last = chain.last, try !log.confirms(last.end) { chain.removeLast() }
        // Another handle may have made these runs a moment ago.
        let now = try log.files.durableEnd.epoch() ?? log.epoch
        if !chain.isEmpty { earliestEpoch = max(earliestEpoch, now.onceFinished) }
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
    /// Runs between the same two points hold the same entries.
    fileprivate func describesSame(as other: IndexRun) -> Bool {
        start == other.start && end == other.end && count == other.count
    }

    fileprivate var buckets: ClosedRange<Int> {
        IndexKeys.bucket(holding: start.position + 1)...IndexKeys.bucket(holding: end.position)
    }
}
