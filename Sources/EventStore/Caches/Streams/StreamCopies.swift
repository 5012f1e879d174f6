/// Decides which stretches of the log get a ``StreamCopy``, makes those, and keeps them open for one handle's reads.
///
/// A read that unpacks a block for a few of its events makes a *detour*. A stretch is copied once its detours have cost
/// about as much as copying it does. So a log whose streams are seldom read is never copied, and no log spends more on
/// copies than it had already lost without them.
final class StreamCopies: Cache {
    private struct Stretch {
        var detours = 0
        var isBeingCopied = false
        /// Each copying that came to nothing doubles the detours that the next one waits for.
        var failures = 0
    }

    private struct State {
        var epoch = Epoch.first
        /// By position.
        var open: [StreamCopy] = []
        /// By their first positions.
        var stretches: [Int: Stretch] = [:]
        /// Those of files that have failed a read.
        var badSalts: Set<UInt64> = []

        /// False for a reader from before the latest alteration that any reader has shown.
        mutating func isCurrent(_ log: LogReader) -> Bool {
            if log.epoch > epoch { self = State(epoch: log.epoch) }
            return log.epoch == epoch && !epoch.isUnfinished
        }
    }

    private enum Due { case nothing, look, copy }

    /// More than this to sort in makes no read quicker.
    private static var sortingBytes: Int { 64 << 20 }
    /// The copies may always take this much, and beyond it a number of times the log's own size.
    private static var leastAllowance: Int { 16 << 20 }
    private static var timesTheLog: Int { 2 }

    private let files: CacheFiles
    let settings: CopySettings
    private let blocks: BlockCache
    private let diagnostics: Diagnostics
    private let state = Guarded(State())
    private let lane = Lane()

    init(in files: CacheFiles, _ settings: CopySettings, sharingMemoryWith blocks: BlockCache, diagnostics: Diagnostics)
    {
        self.files = files
        self.settings = settings
        self.blocks = blocks
        self.diagnostics = diagnostics
    }

    var name: String { files.name }
    var holdsEventData: Bool { true }
    func byteCount() throws -> Int { try files.byteCount() }

    func discard() throws {
        closeFiles()
        try files.discard()
    }

    func closeFiles() {
        state.withLock { $0 = State(epoch: $0.epoch) }
        blocks.leave(0)
    }

    /// Waits for the copies that are being made.
    func finish() { lane.waitUntilDone() }

    // MARK: For a scan

    /// The copies that the reader may use, by position.
    func open(for log: LogReader) -> [StreamCopy] {
        let (copies, hasDropped) = state.withLock { state -> ([StreamCopy], Bool) in
            let hadAny = !state.open.isEmpty
            return (state.isCurrent(log) ? state.open : [], hadAny && state.open.isEmpty)
        }
        if hasDropped { blocks.leave(0) }
        return copies
    }

    /// Its stretch is read from the log again, until it has been copied anew.
    func drop(_ copy: StreamCopy) {
        state.withLock { state in
            state.open.removeAll { $0 === copy }
            state.badSalts.insert(copy.salt)
        }
    }

    /// - Parameter maySave: Whether the reader may write files.
    func countDetour(at position: Int, in log: LogReader, maySave: Bool) {
        guard blocks.byteLimit > 0, position <= log.active.end.position - settings.freshEvents else { return }
        let first = (position - 1) / settings.stretch * settings.stretch + 1
        let events = min(settings.stretch, log.active.end.position + 1 - first)
        let due: Due = state.withLock { state in
            guard state.isCurrent(log) else { return .nothing }
            return count(&state.stretches[first, default: Stretch()], of: events, maySave: maySave)
        }
        switch due {
        case .nothing: break
        case .look: _ = look(at: first, for: log, mayEvict: false)
        case .copy where settings.usesThread: lane.add { self.copy(from: first, of: log) }
        case .copy: copy(from: first, of: log)
        }
    }

    private func count(_ stretch: inout Stretch, of events: Int, maySave: Bool) -> Due {
        guard !stretch.isBeingCopied else { return .nothing }
        stretch.detours += 1
        if maySave, (stretch.detours * settings.eventsPerDetour) >> stretch.failures >= events {
            stretch.isBeingCopied = true
            return .copy
        }
        // Another handle may make the copy at any time, so this looks again whenever the detours have doubled.
        return stretch.detours >= settings.detoursBeforeLooking && stretch.detours.nonzeroBitCount == 1
            ? .look : .nothing
    }

    // MARK: Opening

    /// Opens the stretch's file, if that reaches further than the copy in use. Returns the last position that is then copied.
    private func look(at first: Int, for log: LogReader, mayEvict: Bool) -> Int {
        let (known, badSalts) = state.withLock { state in
            (state.open.first { $0.positions.lowerBound == first }?.positions.last ?? 0, state.badSalts)
        }
        let copy = try? StreamCopy(first: first, among: files, for: log) { positions, salt in
            positions.upperBound - 1 <= known || positions.count > settings.stretch || badSalts.contains(salt)
        }
        guard let copy else { return known }
        let used = state.withLock { state in
            if state.isCurrent(log) { keep(copy, in: &state, mayEvict: mayEvict) }
            return state.open.reduce(0) { $0 + $1.byteCount }
        }
        blocks.leave(used)
        return copy.positions.upperBound - 1
    }

    /// Reads that go round a log whose directories do not all fit would evict each just before its next use. So only a
    /// stretch whose detours have paid for a whole copy may take the place of others, and those of the oldest events go.
    private func keep(_ copy: StreamCopy, in state: inout State, mayEvict: Bool) {
        let first = copy.positions.lowerBound
        var others = state.open.filter { $0.positions.lowerBound != first }
        while others.reduce(copy.byteCount, { $0 + $1.byteCount }) > blocks.byteLimit {
            guard mayEvict, !others.isEmpty else { return }
            others.removeFirst()
        }
        state.open = (others + [copy]).sorted { $0.positions.lowerBound < $1.positions.lowerBound }
        state.stretches[first]?.detours = 0
    }

    // MARK: Copying

    private func copy(from first: Int, of given: LogReader) {
        var isCopied = false
        diagnostics.attempt("Copying the events from position \(first) by stream") {
            let log = try given.latest()
            // The log may end earlier by now, as when its last segment has been harmed.
            guard log.epoch == given.epoch, log.position >= first else { return }
            let last = min(first + settings.stretch - 1, log.position)
            if look(at: first, for: log, mayEvict: true) < last {
                do {
                    try write(first...last, of: log)
                } catch  where error is StreamCopyWriter.TooLarge || log.mayBlameAlteration(for: error) {
                    return
                }
            }
            isCopied = look(at: first, for: log, mayEvict: true) >= last
        }
        state.withLock { state in
            guard state.epoch == given.epoch else { return }
            state.stretches[first] = Stretch(failures: isCopied ? 0 : (state.stretches[first]?.failures ?? 0) + 1)
        }
    }

    /// It holds the lock only to begin and to publish. An erase in between removes the draft, like any other cache.
    private func write(_ positions: ClosedRange<Int>, of log: LogReader) throws {
        let name = StreamCopy.fileName(first: positions.lowerBound)
        let salt = files.folder.files.random()
        guard
            let heading = try files.record(
                key: StreamCopy.key, through: positions.upperBound, of: log,
                content: {
                    $0.append(littleEndian: salt)
                })
        else { return }
        precondition(heading.count == StreamCopy.headingSize)

        let begun = try files.unlessAltered(since: log) {
            // The writer of such a draft has died, or is doing the same work.
            for other in try files.folder.list() where other.hasPrefix(name) && Folder.isTemporary(other) {
                try files.folder.remove(other)
            }
            return (room: try room(for: name), draft: try files.folder.draft(name, isReadInPieces: true))
        }
        guard let (room, draft) = begun, room > heading.count else { return }
        try draft.append(heading.bytes)
        var writer = StreamCopyWriter(
            to: draft, salt: salt, keys: IndexKeys(store: log.storeID),
            memoryLimit: min(blocks.byteLimit, Self.sortingBytes), sizeLimit: room)
        try log.forEachBlock(at: positions) { try writer.add($1, of: $0) }
        guard try writer.finish() else { return }

        _ = try files.unlessAltered(since: log) {
            // The draft counts among the files by now, and others may have come.
            if try self.room(for: name) >= 0 { _ = try unlessMissing(draft.publish) }
        }
    }

    /// How large a file may be that replaces the one of this name. It leaves half of the disk's free room to the log.
    private func room(for name: String) throws -> Int {
        let usual = max(Self.leastAllowance, try Self.timesTheLog * Segment.byteCount(in: files.store))
        let allowed = try files.allowance(usual: usual) - files.byteCount() + files.folder.size(of: name)
        return min(allowed, try files.folder.files.room(in: files.folder.path) / 2)
    }
}

extension LogReader {
    /// Gives `body` each block that has events at these positions, with their rows.
    fileprivate func forEachBlock(at positions: ClosedRange<Int>, _ body: (Block, Range<Int>) throws -> Void) throws {
        var cursor = cursor()
        var next = positions.lowerBound
        while next <= positions.upperBound {
            let (frame, segment) = try cursor.frame(holding: next, aim: positions.upperBound, withPayload: true)
            defer { next = frame.header.last + 1 }
            guard frame.header.kind == .events else { continue }
            guard let block = try? Block(whole: frame) else { throw segment.damage(in: frame.header) }
            try body(block, next - block.first..<min(block.last, positions.upperBound) + 1 - block.first)
        }
    }
}
