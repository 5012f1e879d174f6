/// A cache is repaired from its shared log, so it loses nothing and records no gap.
struct Refetcher: Sendable {
    private let link: SharedLink?
    private let cachePath: String

    init(_ link: SharedLink?, cachePath: String) {
        self.link = link
        self.cachePath = cachePath
    }

    /// Makes sure that the shared log holds all that a damaged cache did, and fills in what the cache has forgotten.
    ///
    /// - Parameter latest: The header of a segment that would follow the cache's last position.
    func completed(_ latest: SegmentHeader) throws -> SegmentHeader {
        let link = try linkForRepair()
        return try link.reportingOutage {
            let origin = try link.message(1).end
            guard latest.sharedLog == .none || latest.sharedLog == origin.log else { throw link.anotherLog }
            let known = try link.message(max(latest.sequence, 1))
            if let commit = known.commit, commit.recorded != latest.recorded {
                throw link.divergence(at: latest.sequence)
            }
            let last = try link.message(endingAt: latest.first - 1)
            var header = latest
            header.sharedLog = origin.log
            header.sequence = known.end.point == last.end.point ? known.sequence : last.sequence
            header.recorded = last.commit?.recorded ?? latest.recorded
            return header
        }
    }

    /// Fills the draft of a segment with fetched messages. Segments begin and end where messages do.
    func fill(_ draft: SegmentDraft, from log: LogID, through position: Int) throws {
        let link = try linkForRepair()
        try link.reportingOutage {
            var reached = try link.message(endingAt: draft.end.position).end
            guard reached.log == log else { throw link.anotherLog }
            let last = try link.message(endingAt: position).sequence
            while reached.sequence < last {
                for message in try link.messages(reached.sequence + 1...last) {
                    try link.require(message.base, toBe: reached)
                    try message.frames.forEach(draft.append)
                    reached = message.end
                }
            }
        }
    }

    private func linkForRepair() throws -> SharedLink {
        guard let link else {
            throw EventStoreError(
                .invalidInput,
                "\(cachePath) is a cache of a shared log. Repair it with its cluster named, to fetch what is damaged."
            )
        }
        return link
    }
}

extension SharedLink {
    fileprivate func messages(_ sequences: ClosedRange<Int>) throws -> [SharedMessage] {
        let deadline = deadline()
        return try retrying(until: deadline) { try fetch(sequences, by: deadline) }
    }

    fileprivate func message(_ sequence: Int) throws -> SharedMessage { try messages(sequence...sequence)[0] }

    /// Bisects the log.
    fileprivate func message(endingAt position: Int) throws -> SharedMessage {
        let deadline = deadline()
        let last = try retrying(until: deadline) {
            try log.lastSequence(creatingIfMissing: false, within: deadline.attemptLimit)
        }
        let found = try message((1..<max(last, 1)).partitionPoint { try message($0).end.point.position >= position })
        guard found.end.point.position == position else { throw divergence(at: found.sequence) }
        return found
    }
}
