/// A cache is repaired from its shared log, so it loses nothing and records no gap.
struct Refetcher: Sendable {
    private let link: SharedLink?
    private let folder: Folder
    private let pagesInSegment: Int

    init(_ link: SharedLink?, into folder: Folder, pagesInSegment: Int) {
        self.link = link
        self.folder = folder
        self.pagesInSegment = pagesInSegment
    }

    /// Makes sure that the shared log holds all that a damaged cache did, and fills in what the cache has forgotten.
    ///
    /// - Parameter latest: The header of a segment that would follow the cache's last position.
    func completed(_ latest: SegmentHeader) throws -> SegmentHeader {
        let link = try linkForRepair()
        let first = try link.message(1)
        guard latest.sharedLog == .none || latest.sharedLog == first.base.log else { throw link.anotherLog }
        var header = latest
        header.sharedLog = first.base.log
        // Another machine may prune before the segments are filled. And one segment may take the place of several that are
        // missing, with their intents among its events.
        if link.log is any RevisableLog { header.features.formUnion([SharedPrologue.features, .mergedIntents]) }
        // All that the cache holds has been pruned since, so its next catch-up starts from the cut.
        if latest.sequence < first.sequence, latest.first - 1 <= first.base.point.position, first.sequence > 1 {
            header.sequence = max(latest.sequence, 1)
            return header
        }
        let known = try link.message(max(latest.sequence, 1))
        if let commit = known.commit, commit.recorded != latest.recorded, known.revision == 0 {
            throw link.divergence(at: latest.sequence)
        }
        let last = try link.message(reaching: latest.first - 1)
        guard last.end.point.position == latest.first - 1 else { throw link.divergence(at: last.sequence) }
        header.sequence = known.end.point.position == last.end.point.position ? known.sequence : last.sequence
        header.recorded = last.commit?.recorded ?? latest.recorded
        return header
    }

    /// Fills the draft of a segment with fetched messages.
    ///
    /// If the shared log has been altered further than the cache, the draft shows that early. The next catch-up does the rest.
    func fill(_ draft: SegmentDraft, as header: SegmentHeader, through last: Int) throws {
        let link = try linkForRepair()
        let positions = header.first..<last + 1
        let start = try link.message(reaching: header.first - 1)
        guard start.base.log == header.sharedLog else { throw link.anotherLog }
        // A segment without positions is the active one. It has the intents that have come since the last commit.
        let final = positions.isEmpty ? header.sequence : try link.message(reaching: last).sequence
        try AwaitedMessage(folder: folder).raise(to: start.revision)
        guard start.sequence <= final else { return }

        let repacker = Repacker(into: draft.append)
        var reached: SharedEnd?
        try link.forEachMessage(start.sequence...final) { message in
            if let reached { try link.require(message, toFollow: reached) }
            reached = message.end
            try AwaitedMessage(folder: folder).raise(to: message.revision)
            try repacker.flush()
            if let prologue = message.prologue { try fill(draft, as: header, from: prologue, through: last) }
            if var intent = message.intent, intent.through == draft.end.position {
                // Its epoch in this cache is lost. Whoever holds an earlier checkpoint hears of the repair.
                intent.epoch = Epoch.first.nextBeginning
                try [intent.frame, intent.finishingFrame].forEach(draft.append)
            }
            for frame in message.frames { try repacker.keep(positions, of: frame) }
            return true
        }
        try repacker.flush()
        guard draft.end.position == last else { throw link.divergence(at: final) }
    }

    private func fill(_ draft: SegmentDraft, as header: SegmentHeader, from prologue: SharedPrologue, through last: Int)
        throws
    {
        guard header.first == 1, draft.end.position == 0, prologue.cut.point.position <= last else {
            return try draft.appendGap(through: min(prologue.cut.point.position, last))
        }
        let first = try FirstSegment(copying: prologue, into: folder, pagesInSegment: pagesInSegment)
        for file in try first.writePrologue(to: draft, in: folder, of: header.store) { try file.publish() }
    }

    private func linkForRepair() throws -> SharedLink {
        guard let link else {
            throw EventStoreError(
                .invalidInput,
                "\(folder.path) is a cache of a shared log. Repair it with its cluster named, to fetch what is damaged."
            )
        }
        return link
    }
}
