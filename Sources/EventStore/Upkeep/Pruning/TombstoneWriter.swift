/// The tombstones of a new prologue.
protocol TombstoneSource {
    /// Whether they are too many for the segment.
    var needsFile: Bool { get }
    /// The files that stay as they are.
    var keptFiles: [TombstoneFile] { get }
    /// Gives the others in order, a page at a time. Returns how many pages there were.
    @discardableResult func write(to emit: (Frame) throws -> Void) throws -> Int
}

/// All the tombstones of a shared log, as another machine has merged them.
struct CopiedTombstones: TombstoneSource {
    let pages: [Frame]
    let needsFile: Bool
    var keptFiles: [TombstoneFile] { [] }

    func write(to emit: (Frame) throws -> Void) throws -> Int {
        try pages.forEach(emit)
        return pages.count
    }
}

/// Merges the tombstones that a log has with fresh ones, and decides where the result goes.
///
/// The first segment is written anew by every prune, so it holds only a few. More than that move to a file, along with the
/// files that are not much larger. So each file is over twice the size of the next, and a tombstone is copied a few times in
/// the life of a store, not once for every prune.
struct TombstoneWriter: TombstoneSource {
    /// Which of the tombstones in files are merged too.
    enum Merging {
        /// None, and all others stay in the segment. It is for work that may not give the store a new feature.
        case withinSegment
        /// Once there are more pages than the segment is to hold, those files that are not much larger.
        case asNeeded(pagesInSegment: Int)
        /// All, which leaves no name in two places.
        case everything(pagesInSegment: Int)
        /// All, into the segment. It is for another store, which has none of the files.
        case everythingIntoSegment
        /// No tombstone is kept, old or fresh, but those of forgotten subjects.
        case forgetting
    }

    let needsFile: Bool
    let keptFiles: [TombstoneFile]

    private let fresh: FreshTombstones
    private let firstBatch: TombstonePiles
    private let merged: [TombstonePages]

    init(adding fresh: FreshTombstones, merging: Merging) throws {
        self.fresh = fresh
        let isForgetting = if case .forgetting = merging { true } else { false }
        let prologue = isForgetting ? nil : try fresh.log.prologue()
        firstBatch = try isForgetting ? fresh.lastingBatch() : fresh.batch(from: 0)

        let freshCount = firstBatch.estimatedTotal
        var pageCount = (prologue?.ownPages.count ?? 0) + (freshCount + Tombstone.perFrame - 1) / Tombstone.perFrame
        var files = prologue?.filedPages ?? []
        var merged = prologue.map { [$0.ownPages] } ?? []
        func takes(_ file: TombstonePages) -> Bool {
            switch merging {
            case .withinSegment, .forgetting: false
            case .asNeeded(let limit): pageCount > limit && file.count <= 2 * pageCount
            case .everything, .everythingIntoSegment: true
            }
        }
        while let file = files.last, takes(file) {
            pageCount += file.count
            merged.append(files.removeLast())
        }
        self.merged = merged
        keptFiles = files.compactMap(\.file)
        switch merging {
        case .asNeeded(let limit), .everything(let limit): needsFile = pageCount > limit
        case .withinSegment, .everythingIntoSegment, .forgetting: needsFile = false
        }
    }

    @discardableResult func write(to emit: (Frame) throws -> Void) throws -> Int {
        var sources = merged.map(SortedSource.init(reading:)) + [freshSource()]
        var page: [Tombstone] = []
        var pageCount = 0
        func flush() throws {
            try emit(Tombstone.frame(of: page))
            page.removeAll(keepingCapacity: true)
            pageCount += 1
        }
        while let next = try sources.takeLeast(by: { $0.key < $1.key }) {
            if page.last?.key == next.key {
                page[page.count - 1].merge(next)
                continue
            }
            if page.count == Tombstone.perFrame { try flush() }
            page.append(next)
        }
        if !page.isEmpty { try flush() }
        return pageCount
    }

    private func freshSource() -> SortedSource<Tombstone> {
        var end = firstBatch.numbers.upperBound
        var piles = Array(firstBatch.all.reversed())
        return SortedSource { [fresh] in
            if piles.isEmpty, TombstonePiles.allPiles.contains(end) {
                let batch = try fresh.batch(from: end)
                end = batch.numbers.upperBound
                piles = batch.all.reversed()
            }
            return piles.popLast()
        }
    }
}

extension SortedSource<Tombstone> {
    fileprivate init(reading pages: TombstonePages) {
        var numbers = (0..<pages.count).makeIterator()
        self.init { try numbers.next().map(pages.page) }
    }
}
