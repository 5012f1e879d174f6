/// Finds the sealed segment that holds a position, and keeps a bounded number of them open.
///
/// One of these serves the readers of one epoch. A file that is open stays as it was, whatever replaces it. So a reader
/// can meet a later moment only in a file that it opens, and that is where it looks.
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
        var prologue: Prologue?
        /// The active segment's first position when every sealed one was last opened.
        var allOpenBefore = 0
        var copies: [Int: (version: UInt64, file: any File)] = [:]
    }

    private static var openLimit: Int { 64 }

    private let folder: Folder
    private let state = Guarded(State())
    private let confirm: @Sendable (LogEnd) throws -> Void

    /// - Parameter confirm: Is called after a file has been opened for a reader that ends there. It throws if the file may
    ///   be of a later moment. Whoever holds the lock needs none.
    init(in folder: Folder, confirm: @escaping @Sendable (LogEnd) throws -> Void = { _ in }) {
        self.folder = folder
        self.confirm = confirm
    }

    /// Opens every sealed segment, unless there are too many to keep open. No alteration can then disturb the readers.
    func openAll(before active: ActiveSegment) throws {
        guard active.segment.first > 1 else { return }
        let firsts: [Int] = try state.withLock { state in
            guard state.allOpenBefore < active.segment.first else { return [] }
            try refresh(&state, for: active)
            return state.firsts.count <= Self.openLimit ? state.firsts : []
        }
        for first in firsts {
            do {
                _ = try span(holding: first, before: active)
            } catch let error as EventStoreError where error.kind == .damaged || error.kind == .io {
                // Whoever reads that segment hears of it, after all the events that come before it.
            }
        }
        state.withLock { $0.allOpenBefore = max($0.allOpenBefore, active.segment.first) }
    }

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
                    state.firsts = firsts
                    state.open = [:]
                }
            }
        }
    }

    /// Nil unless events have been pruned or retracted.
    func prologue(before active: ActiveSegment) throws -> Prologue? {
        guard active.segment.header.features.contains(.removals) else { return nil }
        if let known = state.withLock({ $0.prologue }) { return known }
        let prologue = try Prologue(of: span(holding: 1, before: active), in: folder)
        state.withLock { $0.prologue = prologue }
        return prologue
    }

    /// The file that holds a copy of the events from `first` on. It is kept open here, because it must be let go of just
    /// when the segments are: an erase frees no bytes of a file that is open.
    func copy(from first: Int, version: UInt64, open: () throws -> any File) throws -> any File {
        if let known = state.withLock({ $0.copies[first] }), known.version == version { return known.file }
        let file = try open()
        state.withLock { state in
            if state.copies.count < Self.openLimit || state.copies[first] != nil {
                state.copies[first] = (version, file)
            }
        }
        return file
    }

    /// From the first segment as it is now, whatever the epoch.
    func currentPrologue() throws -> Prologue? {
        let segment = try Segment(first: 1, through: 0, in: folder)
        guard segment.header.features.contains(.removals), try segment.seal() != nil else { return nil }
        return try Prologue(of: Span(segment: segment, last: 0, limit: segment.file.status().size), in: folder)
    }

    private func span(holding position: Int, before active: ActiveSegment, _ state: inout State) throws -> Span {
        let next = state.firsts.indices.partitionPoint { state.firsts[$0] > position }
        let first = next > 0 ? state.firsts[next - 1] : 1
        // A span ends too early if the segment after it has gone missing since it was opened.
        if let span = state.open[first], span.last >= position { return span }
        let span = try open(
            first, before: next < state.firsts.count ? state.firsts[next] : active.segment.first, active)
        try confirm(active.end)
        if state.open.count >= Self.openLimit, let oldest = state.open.keys.min() { state.open[oldest] = nil }
        state.open[first] = span
        return span
    }

    private func refresh(_ state: inout State, for active: ActiveSegment) throws {
        guard active.segment.first > state.firsts.last ?? 0 else { return }
        state.firsts = try Segment.list(in: folder)
        // Letting go of a segment that has been repacked frees its space.
        for first in state.open.keys.sorted() where try state.open[first]?.segment.file.status().isLinked == false {
            state.open[first] = nil
        }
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
            let successor = try SegmentStart(file, named: name)?.header
        else { return false }
        return successor.store == segment.header.store && successor.first == next && successor.id != seal.nextID
    }
}
