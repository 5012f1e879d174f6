/// Finds where the log ends, whatever the last writer got done, and what must be mended before the next one writes.
///
/// Making a plan changes nothing: `LogWriter.carryOut` does the work. The caller holds the lock.
///
/// A writer syncs its frames, and then records their end in the `durable` file. So all before that end must be intact,
/// and what lies past it shows how far the last writer got. If the file is lost, the search starts with the last segment.
///
/// | past the recorded durable end                         | verdict            | plan                       |
/// | ----------------------------------------------------- | ------------------ | -------------------------- |
/// | zeros or nothing                                      | clean              | nothing                    |
/// | whole, intact commits                                 | maybe acknowledged | `adoptedBytes` are synced  |
/// | a bad byte, then a frame written after it was durable | damage             | an error                   |
/// | any other bad byte, or half a commit                  | a torn write       | `tornBytes` are set aside  |
/// | a next segment with nothing in it                     | an unfinished roll | `unfinishedRoll` is sealed |
/// | a seal, and no next segment                           | damage             | an error                   |
struct RecoveryPlan {
    /// When a segment is full, a roll makes the next one, and then ends the full one with a seal: a frame that names its
    /// successor. This is how far the second step got.
    enum UnfinishedRoll {
        case sealIsMissing(ActiveSegment)
        case sealMayBeUnsynced(Segment)
    }

    /// What the `durable` file says, if it is intact.
    let record: DurableEnd?
    /// The last segment, up to its last whole commit.
    let active: ActiveSegment
    /// Whole commits past the recorded end, whose writer may have died before its sync. Only the last write can be in
    /// that state, because a write begins only once all before it is synced.
    let adoptedBytes: Range<Int>
    /// What follows the last whole commit, unless that is all zeros.
    let tornBytes: Range<Int>?
    let unfinishedRoll: UnfinishedRoll?
    /// Whether the `durable` file already says all of this.
    let isClean: Bool

    init(_ folder: Folder, under lock: StoreLock) throws {
        try lock.confirmFolder()
        record = try DurableEnd.read(in: folder)
        // Every position up to here was synced, so anything wrong before it is damage.
        let synced = record?.end.position ?? 0

        // A segment is named for its first position. If the record names a later one than the folder has, that is missing.
        let firsts = try Segment.list(in: folder)
        let last = try Segment(first: max(firsts.last ?? 1, record?.segment ?? 1), through: synced, in: folder)
        // Under the wrong key, whole commits would look like a torn write.
        try last.requireKey(in: folder)
        if let record, record.store != last.header.store {
            throw EventStoreError(Damage(file: last.name, from: last.first, through: synced, "belongs to another log"))
        }

        let tail = try SegmentTail(of: last, record: record, syncedThrough: synced)
        guard !tail.isSealed else {
            let next = tail.active.end.position + 1
            throw EventStoreError(Damage(file: Segment.name(first: next), from: next, through: synced, "is missing"))
        }
        active = tail.active
        adoptedBytes = tail.lastWrite
        tornBytes = tail.torn

        // A roll ends by recording the new segment. Until then, that segment holds only what the roll put there.
        let isRecorded = record?.describes(last) == true
        if !isRecorded, let first = firsts.dropLast().last, try last.file.status().size == last.sizeAtRoll() {
            let previous = try Segment(first: first, through: last.first - 1, in: folder)
            unfinishedRoll = try Self.roll(from: previous, to: last, record: record)
        } else {
            unfinishedRoll = nil
        }
        isClean = isRecorded && record?.isRolling == false && adoptedBytes.isEmpty && tornBytes == nil
    }

    /// What recovery does, for people. Nil if that is only to record the end.
    var account: String? {
        let position = active.end.position
        if tornBytes != nil {
            return "A write after position \(position) was cut short, unacknowledged. It was set aside."
        }
        if unfinishedRoll != nil { return "A writer was interrupted while it began a segment. That has been finished." }
        guard let record, record.end.position < position else { return nil }
        return "A writer was interrupted after its commit through position \(position). The commit was kept."
    }

    /// The end that the `durable` file gives, if that was written since the machine started.
    func recordedEnd(inBoot bootID: UInt64) -> ActiveSegment? {
        guard let record, record.bootID == bootID, record.describes(active.segment) else { return nil }
        return ActiveSegment(segment: active.segment, end: record.end)
    }

    private static func roll(from previous: Segment, to next: Segment, record: DurableEnd?) throws -> UnfinishedRoll {
        if try previous.seal() != nil { return .sealMayBeUnsynced(previous) }
        let unsealed = try SegmentTail(of: previous, record: record, syncedThrough: next.first - 1).active
        guard unsealed.end.position == next.first - 1 else {
            throw EventStoreError(Damage(file: next.name, from: next.first, through: 0, "overlaps \(previous.name)"))
        }
        return .sealIsMissing(unsealed)
    }
}

/// The end of one segment, found by walking its frames from the recorded durable end, or else from its start.
private struct SegmentTail {
    /// Up to the last whole commit.
    let active: ActiveSegment
    /// The bytes of whole commits that no later write proves to be synced.
    let lastWrite: Range<Int>
    let torn: Range<Int>?
    let isSealed: Bool

    init(of segment: Segment, record: DurableEnd?, syncedThrough synced: Int) throws {
        var window = segment.window(limit: try segment.file.status().size)
        var lastWholeCommit = record.flatMap { $0.describes(segment) ? $0.end : nil } ?? segment.start
        guard window.limit >= lastWholeCommit.offset else { throw try Self.cutShort(segment, syncedThrough: synced) }

        // Walk while each frame follows from the one before and is intact, which `learn` checks. A large commit spans
        // several frames, so the walk may get further than the last whole commit.
        var walked = lastWholeCommit
        var lastWriteStart = lastWholeCommit.offset
        var isCommitOpen = false
        var isSealed = false
        while let frame = try window.frame(at: walked.offset), walked.isFollowed(by: frame.header),
            frame.header.continuesCommit == isCommitOpen, (try? walked.learn(from: frame)) != nil
        {
            isSealed = frame.header.kind == .seal
            if isSealed { break }
            if frame.header.startsWrite { lastWriteStart = walked.offset }
            walked.pass(frame.header)
            isCommitOpen = frame.header.leavesCommitOpen
            if !isCommitOpen { lastWholeCommit = walked }
        }

        // Whatever stopped the walk is a torn write, unless the record or a later frame proves that it had been synced.
        let isBlank = try window.isBlank(from: lastWholeCommit.offset)
        let provenSynced =
            isBlank || isSealed ? nil : try window.proofOfSync(at: walked.offset, past: lastWholeCommit.position)
        guard provenSynced == nil, lastWholeCommit.position >= synced else {
            let last = max(synced, provenSynced ?? 0)
            throw EventStoreError(
                Damage(file: segment.name, from: walked.position + 1, through: last, "has bad or missing bytes"))
        }
        active = ActiveSegment(segment: segment, end: lastWholeCommit)
        lastWrite = lastWriteStart..<lastWholeCommit.offset
        torn = isBlank ? nil : lastWholeCommit.offset..<window.limit
        self.isSealed = isSealed
    }

    /// The error for a file that is shorter than the recorded end.
    private static func cutShort(_ segment: Segment, syncedThrough synced: Int) throws -> EventStoreError {
        var window = segment.window(limit: try segment.file.status().size)
        var end = segment.start
        while let header = try window.header(at: end.offset), end.offset + header.frameSize <= window.limit {
            end.pass(header)
        }
        return EventStoreError(Damage(file: segment.name, from: end.position + 1, through: synced, "is cut short"))
    }
}

extension FrameWindow {
    /// Looks for a frame that was written after the byte at `offset` had been synced.
    ///
    /// Each frame's header says through which position the log was durable when it was written. A frame is proof if that
    /// is past `position`, or if it starts a later write. Returns the highest such position, or nil without proof.
    fileprivate mutating func proofOfSync(at offset: Int, past position: Int) throws -> Int? {
        var next = offset
        var durable = Int?.none
        while next < limit, let (header, start) = try nextHeader(in: next..<limit) {
            if header.durable > position || header.startsWrite && start > offset {
                durable = max(durable ?? 0, header.durable)
            }
            next = start + FrameHeader.size
        }
        return durable
    }
}
