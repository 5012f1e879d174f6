/// Finds the cut that brings a store's whole folder within a size, before anything is cut.
///
/// Pruned events leave tombstones and base states, which may take more room than the events did. So each candidate is
/// measured with those, and a size that no cut meets is refused.
struct SizeLimit {
    /// The headers, the seals, the cut and the intent that a prune adds, and the spare room of the segment that it begins.
    private static var framingBytes: Int { 1024 + LogWriter.leastSpareBytes }
    /// Each try reads all the events that would go, so they must be few. A larger factor would prune more than need be.
    private static var strideGrowth: Double { 1.5 }

    private let limit: Int
    private let view: LogView
    /// The files that no prune changes.
    private let otherBytes: Int
    private let segmentBytes: Int
    private let indexBytes: Int
    /// All but the caches that a prune discards. No event has to go for their sake.
    private let presentBytes: Int
    /// The zeros at the end of the active segment. They go with any prune, since that seals it.
    private let spareBytes: Int

    init(_ limit: Int, of view: LogView, droppingReserve: Bool) throws {
        let folder = view.log.files.folder
        self.limit = limit
        self.view = view
        // The first segment and the new one each get a catalog of names.
        let namesBytes = try 2 * view.log.active.names().frame(before: 1).envelope.count
        otherBytes =
            try namesBytes + folder.bytesBesideLog() - (droppingReserve ? folder.size(of: ReservedSpace.fileName) : 0)
        segmentBytes = try Segment.byteCount(in: folder)
        indexBytes = try view.context.caches.index.byteCount()
        presentBytes =
            try otherBytes - namesBytes + segmentBytes + indexBytes + folder.byteCount(where: \.isFileOfPrologue)
        spareBytes = try view.log.active.segment.file.status().size - view.log.active.end.offset
    }

    /// - Parameter firstSegment: What the first segment would be after a cut at some position.
    func cut(leaving firstSegment: (_ cut: Int) throws -> FirstSegment) throws -> Int {
        var cut = try view.log.prunedThrough()
        guard presentBytes > limit else { return cut }
        var excess = max(presentBytes - spareBytes + Self.framingBytes - limit, 1)
        // Each try that falls short shows that going events free less than they take, so the next one goes further.
        var stride = 1.0
        while excess > 0 {
            cut = try position(after: cut, freeing: Int((Double(excess) * stride / withIndex).rounded(.up)))
            let first = try firstSegment(cut)
            let (written, kept) = try first.tombstoneBytes()
            let bases = try first.baseBytes(in: view.log)
            let lasting = otherBytes + Self.framingBytes + written + kept + bases.written + bases.kept
            excess = lasting + Int(Double(try eventBytes(after: cut, first)) * withIndex) - limit
            if excess > 0, cut == view.position {
                throw refusal(tombstones: written + kept, bases: bases.written + bases.kept)
            }
            stride *= Self.strideGrowth
        }
        return cut
    }

    /// The index shrinks with the log, so a byte of events takes this much in all.
    private var withIndex: Double { 1 + Double(indexBytes) / Double(max(segmentBytes, 1)) }

    /// The end of the frame with which that many bytes have gone.
    private func position(after start: Int, freeing bytes: Int) throws -> Int {
        var cursor = view.log.cursor()
        var last = start
        var toFree = bytes
        while toFree > 0, last < view.position {
            let span = try view.log.span(holding: last + 1)
            if span.segment.first == last + 1, last > 0, span.limit <= toFree {
                last = span.last
                toFree -= span.limit
            } else {
                let header = try cursor.frame(holding: last + 1, withPayload: false).frame.header
                last = header.last
                toFree -= header.frameSize
            }
        }
        return last
    }

    private func eventBytes(after cut: Int, _ first: FirstSegment) throws -> Int {
        let folder = view.log.files.folder
        let active = view.log.active
        // The active segment's spare room goes when it is sealed.
        let later = try Segment.list(in: folder).filter { $0 > max(cut, 1) }.map {
            $0 == active.segment.first ? active.end.offset : try folder.size(of: Segment.name(first: $0))
        }
        return try later.reduce(first.keptEventBytes(in: view.log), +)
    }

    private func refusal(tombstones: Int, bases: Int) -> EventStoreError {
        func size(_ bytes: Int) -> String { "\((bytes + 999) / 1000) kB" }
        let rest = otherBytes + Self.framingBytes
        return EventStoreError(
            .cannotFit,
            "The log cannot be brought within \(size(limit)). With every event pruned it would take "
                + "\(size(tombstones + bases + rest)): \(size(tombstones)) for the names of pruned streams, types and tags, "
                + "\(size(bases)) for base states, and \(size(rest)) for other files. Nothing was pruned. Allow more room.",
            remedy: bases + rest <= limit ? .forgetNames : nil)
    }
}
