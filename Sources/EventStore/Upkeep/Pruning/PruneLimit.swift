/// How much of a log's beginning to prune. A cascade is never split: if the limit falls within one, all of it stays.
public struct PruneLimit: Sendable {
    enum Rule {
        case through(Int)
        case before(Timestamp)
        case recordedBefore(Timestamp, now: Timestamp)
        case bytes(Int)
    }

    let rule: Rule

    /// The events up to and including this position.
    public static func through(_ position: Int) -> PruneLimit { PruneLimit(rule: .through(position)) }

    /// The oldest events, up to the first whose `time` is not before this one.
    public static func before(_ time: Timestamp) -> PruneLimit { PruneLimit(rule: .before(time)) }

    /// The oldest events, until the log's whole folder takes no more than this. If the tombstones and base states that
    /// they would leave make that impossible, it is the error `.cannotFit`.
    public static func keepingBytes(_ count: Int) -> PruneLimit { PruneLimit(rule: .bytes(count)) }
}

extension PruneLimit {
    /// The last position that it asks for.
    ///
    /// - Parameter firstSegment: What the first segment would be after a cut at some position.
    func lastPosition(in view: LogView, droppingReserve: Bool, firstSegment: (_ cut: Int) throws -> FirstSegment) throws
        -> Int
    {
        switch rule {
        case .through(let position):
            return min(position, view.position)
        case .before(let time):
            var scan = view.scan(.all.since(time).limit(1), payloads: false)
            return try scan.next()?.first.map { $0.position - 1 } ?? view.position
        case .recordedBefore(let time, let now):
            return try Self.lastPosition(in: view, recordedBefore: time, now: now)
        case .bytes(let limit):
            return try SizeLimit(limit, of: view, droppingReserve: droppingReserve).cut(leaving: firstSegment)
        }
    }

    /// One wrong clock leaves `recorded` in the future for all later events, and then their `time` has to serve. An event
    /// with both in the future is neither old nor young: it goes when a later one does.
    private static func lastPosition(in view: LogView, recordedBefore limit: Timestamp, now: Timestamp) throws -> Int {
        var scan = view.scan(.all, payloads: false)
        var lastOld = 0
        while let run = try scan.next() {
            for event in run {
                let stamp = event.recorded > now ? event.time : event.recorded
                if stamp < limit { lastOld = event.position } else if stamp <= now { return lastOld }
            }
        }
        return lastOld
    }
}
