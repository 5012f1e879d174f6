/// Finds the sealed segment that holds a position, and keeps a bounded number of them open.
final class SealedSegments: Sendable {
    /// A segment with the bounds within which to read it.
    struct Span {
        let segment: Segment
        let last: Int
        let limit: Int
    }

    private struct State {
        var firsts: [Int] = []
        var open: [Int: Span] = [:]
        var epoch = Epoch.first
        var prologue: (epoch: Epoch, frames: Prologue)?
    }

    private static var openLimit: Int { 64 }
    private let folder: Folder
    private let state = Guarded(State())

    init(in folder: Folder) { self.folder = folder }

    func span(holding position: Int, before active: ActiveSegment) throws -> Span {
        guard position < active.segment.first else {
            return Span(segment: active.segment, last: active.end.position, limit: active.end.offset)
        }
        return try state.withLock { state in
            try refresh(&state, for: active)
            while true {
                do {
                    return try span(holding: position, before: active, &state)
                } catch let error as EventStoreError where error.kind == .damaged {
                    // The file may have been merged or pruned since the folder was listed, and again after each listing.
                    guard case let firsts = try Segment.list(in: folder), firsts != state.firsts else { throw error }
                    (state.firsts, state.open) = (firsts, [:])
                }
            }
        }
    }

    /// Nil unless events have been pruned or retracted.
    func prologue(before active: ActiveSegment) throws -> Prologue? {
        guard active.segment.header.features.contains(.removals) else { return nil }
        let epoch = active.end.epoch
        if let known = state.withLock({ $0.prologue }), known.epoch == epoch { return known.frames }
        // While an alteration is under way, the first segment may be replaced at any moment.
        state.withLock { ($0.open[1], $0.prologue) = (nil, nil) }
        let prologue = try Prologue(of: span(holding: 1, before: active))
        if !epoch.isUnfinished { state.withLock { $0.prologue = (epoch, prologue) } }
        return prologue
    }

    /// From the first segment as it is now, whatever the epoch.
    func currentPrologue() throws -> Prologue? {
        let segment = try Segment(first: 1, through: 0, in: folder)
        guard segment.header.features.contains(.removals), try segment.seal() != nil else { return nil }
        return try Prologue(of: Span(segment: segment, last: 0, limit: segment.file.status().size))
    }

    /// The next use lists the folder again.
    func closeFiles() { state.withLock { ($0.firsts, $0.open, $0.prologue) = ([], [:], nil) } }

    private func span(holding position: Int, before active: ActiveSegment, _ state: inout State) throws -> Span {
        let next = state.firsts.indices.partitionPoint { state.firsts[$0] > position }
        let first = next > 0 ? state.firsts[next - 1] : 1
        // A span ends too early if the segment after it has gone missing since it was opened.
        if let span = state.open[first], span.last >= position { return span }
        let span = try open(
            first, before: next < state.firsts.count ? state.firsts[next] : active.segment.first, active)
        if state.open.count >= Self.openLimit, let oldest = state.open.keys.min() { state.open[oldest] = nil }
        state.open[first] = span
        return span
    }

    private func refresh(_ state: inout State, for active: ActiveSegment) throws {
        guard active.end.epoch > state.epoch || active.segment.first > state.firsts.last ?? 0 else { return }
        state.firsts = try Segment.list(in: folder)
        // After an erase no old file may be read again. After a repack, letting go of it frees its space.
        if active.end.epoch > state.epoch { state.open = [:] }
        for first in state.open.keys.sorted() where try state.open[first]?.segment.file.status().isLinked == false {
            state.open[first] = nil
        }
        state.epoch = max(state.epoch, active.end.epoch)
    }

    private func open(_ first: Int, before next: Int, _ active: ActiveSegment) throws -> Span {
        let segment = try Segment(first: first, through: next - 1, in: folder)
        guard segment.header.store == active.segment.header.store, try !namesAnotherSuccessor(segment, next) else {
            throw EventStoreError(Damage(file: segment.name, from: first, through: next - 1, "belongs to another log"))
        }
        return Span(segment: segment, last: next - 1, limit: try segment.file.status().size)
    }

    /// A copy of a store shares its id, but from the moment they part, their segments name different successors.
    private func namesAnotherSuccessor(_ segment: Segment, _ next: Int) throws -> Bool {
        let name = Segment.name(first: next)
        guard let seal = try segment.seal(), seal.next == next,
            let file = try unlessMissing({ try folder.open(name, for: .reading) }),
            let successor = try SegmentHeader.read(from: file, named: name)?.header
        else { return false }
        return successor.store == segment.header.store && successor.first == next && successor.id != seal.nextID
    }
}
