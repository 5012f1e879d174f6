/// The commits that wait in a replica's outbox, as the continuation of its confirmed log.
final class WaitingTail: Sendable {
    /// Tells this log of waiting commits from those that have replaced it, or that it has replaced.
    let number: Int
    /// The last confirmed position.
    let base: Int
    /// It has a gap up to `base`.
    let log: LogReader
    private let knownEnd: Guarded<HistoryPoint?>

    init(_ log: LogReader, numbered number: Int, after base: Int, endingAt end: HistoryPoint? = nil) {
        self.log = log
        self.number = number
        self.base = base
        knownEnd = Guarded(end)
    }

    /// Nearly all who ask want that of the end, so it is kept.
    func historyPoint(at position: Int) throws -> HistoryPoint {
        guard position == log.position else { return try log.historyPoint(at: position) }
        let end = try knownEnd.withLock { $0 } ?? log.historyPoint(at: position)
        knownEnd.withLock { $0 = end }
        return end
    }
}

extension LogReader {
    var isReplica: Bool { active.segment.header.belongsToReplica }

    /// The last position that it shows and that does not wait in an outbox.
    var confirmedPosition: Int { min(position, tail?.base ?? position) }

    /// The last position that it could show.
    var lastPosition: Int { tail?.log.position ?? active.end.position }

    /// The families of events that the log remembers. An outbox's log begins with those of the confirmed one.
    func names() throws -> NameCatalog { try (tail?.log ?? self).active.names() }

    /// A sync may put other events at a waiting position, so a checkpoint there names its commit. Nil anywhere else.
    func fingerprintIfWaiting() throws -> UInt64? {
        position > confirmedPosition ? try historyPoint(at: position).fingerprint : nil
    }
}
