/// The files of segments that another segment already stands in for. They are no part of the log.
///
/// A prune or a merge replaces one segment by a file that reaches over the next ones, and only then removes those. A
/// prune does so at the first segment. A merge says where, with an empty file that is there for as long as it works.
struct Leftovers {
    private static var markSuffix: String { ".merging" }

    /// The first positions of the log's own segments, and of the leftovers, in order.
    private(set) var live: [Int]
    private var firsts: [Int] = []
    private let marks: [String]
    private let folder: Folder

    /// - Parameter trustsMarks: If not, every segment is asked whether it is merged, in case a mark has been deleted.
    init(in folder: Folder, trustsMarks: Bool = true) throws {
        let names = try folder.list()
        self.folder = folder
        live = names.compactMap(Segment.first)
        marks = names.filter { $0.hasSuffix(Self.markSuffix) }
        let marked = marks.compactMap { Segment.first(named: String($0.dropLast(Self.markSuffix.count))) }
        for first in trustsMarks ? [1] + marked : live {
            let isMerged = !trustsMarks || marked.contains(first)
            guard let covered = try covered(by: first, isMerged: isMerged) else { continue }
            firsts += live.filter(covered.contains)
            live.removeAll(where: covered.contains)
        }
    }

    /// Announces that the segment at `first` is about to be replaced by a merged one. The caller holds the lock.
    static func expect(after first: Int, in folder: Folder) throws {
        _ = try folder.open(Segment.name(first: first) + markSuffix, for: .creating)
        try folder.sync()
    }

    /// The caller holds the lock.
    func remove() throws {
        guard !firsts.isEmpty || !marks.isEmpty else { return }
        // Whoever put the new segment in place may have died before its name was durable.
        try folder.sync()
        for first in firsts { try folder.remove(Segment.name(first: first)) }
        try folder.sync()
        for mark in marks { try folder.remove(mark) }
    }

    /// The positions past its first that a segment reaches over, if its seal names a later one of this log.
    private func covered(by first: Int, isMerged: Bool) throws -> Range<Int>? {
        let later = live[live.indices.partitionPoint { live[$0] > first }...]
        guard later.count >= 2, let following = later.first, let segment = try openUnlessDamaged(first),
            segment.header.features.contains(isMerged ? .format2 : .removals), let seal = try segment.seal(),
            seal.next > following
        else { return nil }
        if let next = try openUnlessDamaged(seal.next) {
            return next.header.id == seal.nextID ? first + 1..<seal.next : nil
        }
        // Damage to the next segment must not bring the leftovers back: a repair would give up this one for them.
        let replaced = try later.last { $0 < seal.next }.flatMap(openUnlessDamaged)?.seal()
        let isSameSeal = replaced?.next == seal.next && replaced?.nextID == seal.nextID
        return isSameSeal || later.contains(seal.next) ? first + 1..<seal.next : nil
    }

    private func openUnlessDamaged(_ first: Int) throws -> Segment? {
        do {
            return try Segment(first: first, through: 0, in: folder)
        } catch let error as EventStoreError where error.kind == .damaged {
            return nil
        }
    }
}
