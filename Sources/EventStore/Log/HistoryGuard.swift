/// Notices that a store's files were overwritten while a handle had them open, as by restoring a backup in place.
///
/// Followers, projections and caches of that handle then describe a history that is gone. None of them can be trusted
/// to go on, so the handle refuses every call from then on.
final class HistoryGuard: Sendable {
    private struct Sighting {
        let segmentChecksum: UInt32
        let end: LogEnd
    }

    private let folder: Folder
    private let state = Guarded((latest: Sighting?.none, isBroken: false))

    init(_ folder: Folder) { self.folder = folder }

    /// Returns the end that `find` gives, and throws unless that follows from every end that the handle has seen.
    func confirming(_ find: () throws -> ActiveSegment) throws -> ActiveSegment {
        // What was seen is taken first, since another thread may see a later end meanwhile.
        let (seen, isBroken) = state.withLock { $0 }
        let active = try find()
        guard !isBroken, try seen.map({ try follows(active, from: $0) }) ?? true else {
            state.withLock { $0.isBroken = true }
            throw EventStoreError(
                .notAStore,
                "\(folder.path) no longer holds events that it held a moment ago, as after a restore from a backup. "
                    + "Open it again.")
        }
        remember(active)
        return active
    }

    func remember(_ active: ActiveSegment) {
        state.withLock { state in
            if let end = state.latest?.end, (active.end.position, active.end.epoch) < (end.position, end.epoch) {
                return
            }
            state.latest = Sighting(segmentChecksum: active.segment.headerChecksum, end: active.end)
        }
    }

    private func follows(_ active: ActiveSegment, from seen: Sighting) throws -> Bool {
        guard active.end.lastChecksum != seen.end.lastChecksum else { return true }
        guard active.end.position >= seen.end.position else { return false }
        // Within one segment, each frame names the one before it.
        if active.segment.headerChecksum == seen.segmentChecksum {
            var window = active.segment.window(limit: active.end.offset)
            window.expect(FrameHeader.size)
            if let next = try window.header(at: seen.end.offset) { return seen.end.isFollowed(by: next) }
        }
        return try recorded(at: seen.end.position, before: active).map { $0 == seen.end.recorded } ?? true
    }

    /// From files opened anew. Nil if the event is gone or damaged, which those who read it will hear of.
    private func recorded(at position: Int, before active: ActiveSegment) throws -> Timestamp? {
        guard position > 0, !folder.keyring.isLenient else { return nil }
        do {
            let reopened = try Segment(first: active.segment.first, through: 0, in: folder)
            guard reopened.headerChecksum == active.segment.headerChecksum else { return nil }
            var cursor = FrameCursor(
                SealedSegments(in: folder), active: ActiveSegment(segment: reopened, end: active.end))
            return try cursor.block(holding: position, withPayload: false).map {
                $0.commit(at: position - $0.first).recorded
            }
        } catch let error as EventStoreError where error.kind == .damaged || error.kind == .pruned {
            return nil
        }
    }
}
