/// One commit of an outbox.
struct WaitingCommit {
    let commit: Commit
    var events: [RecordedEvent] = []
    var ticket = Ticket()
    /// About what it adds to a message before that is compressed.
    var byteCount = 0

    var positions: Range<Int> { events[0].position..<events[events.count - 1].position + 1 }
    var id: CommitID { ticket.id ?? CommitID(seed: commit.seed, positions: positions) }
}

/// Reads the commits of a waiting log in order, a few at a time.
final class WaitingCommits {
    /// What an event takes beside its data and metadata.
    private static var envelopeBytes: Int { 64 }

    private var read: ArraySlice<WaitingCommit> = []
    private var readBytes = 0
    private var segmentFirst = 1
    /// Nil at the start of a segment.
    private var offset: Int?

    /// The next commits that fit in this many bytes together, or else the next one. They stay until they are dropped.
    func next(within limit: Int, of log: LogReader) throws -> ArraySlice<WaitingCommit> {
        try read(until: limit, of: log)
        var room = limit
        let count = read.prefix { exchange(&room, with: room - $0.byteCount) >= $0.byteCount }.count
        return read.prefix(max(count, 1))
    }

    /// Reads on to the first commit that `isIt` picks.
    func first(in log: LogReader, where isIt: (WaitingCommit) -> Bool) throws -> WaitingCommit? {
        while case let some = try next(within: 1 << 20, of: log), !some.isEmpty {
            if let found = some.first(where: isIt) { return found }
            drop(some.count)
        }
        return nil
    }

    func drop(_ count: Int) {
        readBytes -= read.prefix(count).reduce(0) { $0 + $1.byteCount }
        read.removeFirst(count)
    }

    /// It stops only where a write ends, since that is where the tickets stand.
    private func read(until limit: Int, of log: LogReader) throws {
        guard readBytes < limit else { return }
        var commits = Array(read)
        defer { read = commits[...] }
        var isOpen = false
        var span = try log.span(holding: segmentFirst)
        var window = span.segment.window(limit: span.limit)
        while case let start = offset ?? span.segment.header.end, start < span.limit, isOpen || readBytes < limit {
            window.expect(limit)
            guard let frame = try window.frame(at: start), frame.isIntact else {
                throw EventStoreError(
                    Damage(file: "outbox", from: span.segment.first, through: span.last, "has bad bytes"))
            }
            do {
                try take(frame, into: &commits)
            } catch {
                throw span.segment.damage(in: frame.header)
            }
            isOpen = frame.header.leavesCommitOpen
            offset = start + frame.header.frameSize
            guard frame.header.kind == .seal else { continue }
            segmentFirst = frame.header.first
            offset = nil
            span = try log.span(holding: segmentFirst)
            window = span.segment.window(limit: span.limit)
        }
    }

    private func take(_ frame: Frame, into commits: inout [WaitingCommit]) throws(Malformed) {
        if frame.header.kind == .tickets {
            guard let tickets = Ticket.all(in: frame), let first = tickets.keys.min() else { throw Malformed() }
            for index in commits.indices.reversed().prefix(while: { commits[$0].positions.lowerBound >= first }) {
                commits[index].ticket = tickets[commits[index].positions.lowerBound] ?? Ticket()
            }
        }
        guard frame.header.kind == .events else { return }
        let block = try Block(whole: frame)
        for row in 0..<block.count {
            let goesOn =
                row == 0
                ? frame.header.continuesCommit && commits.last?.commit.isLike(block.commit(at: 0)) == true
                : block.envelope.commitNumber(at: row) == block.envelope.commitNumber(at: row - 1)
            if !goesOn { commits.append(WaitingCommit(commit: block.commit(at: row))) }
            let size = Self.envelopeBytes + block.data(at: row).count + block.metadata(at: row).count
            commits[commits.count - 1].events.append(RecordedEvent(block, row: row))
            commits[commits.count - 1].byteCount += size
            readBytes += size
        }
    }
}

extension Array where Element == RecordedEvent {
    /// The indexes of each cascade, and of each event that is part of none.
    var cascades: [Range<Int>] {
        let starts = indices.filter { $0 == 0 || self[$0].ordinal == 0 }
        return zip(starts, starts.dropFirst() + [count]).map { $0..<$1 }
    }
}
