/// What reading every byte of a store found.
public struct Verification: Sendable {
    /// How many events are intact.
    public let events: Int
    /// The damage, in order of position.
    public let damage: [Damage]
    /// The damaged files in the list of dependants, as paths within the store's folder. A consumer whose cursor is among
    /// them will start over. Any other refuses prunes until its owner has run again.
    public let damagedCursors: [String]

    /// Whether no event is damaged or missing. A torn tail does not count: it was never acknowledged.
    public var isIntact: Bool { damage.isEmpty }
}

extension Verification {
    /// Reads every byte of every segment and cursor, and changes nothing. Writers wait while it finds the end of the log,
    /// and otherwise only if an alteration or a merge has overtaken it.
    init(of folder: Folder, lock: StoreLock, progress: ProgressHandler) throws {
        let expected = try lock.holding { try ExpectedLog(folder, under: lock) }
        var inspection = try Inspection(expected, progress: progress)
        if !inspection.damage.isEmpty {
            // Segments that were pruned or merged meanwhile look like damage. The second look lets neither in.
            try lock.holding {
                let current = try ExpectedLog(folder, under: lock)
                guard current.epoch != expected.epoch || !current.firsts.starts(with: expected.firsts) else { return }
                inspection = try Inspection(current) { _ in }
            }
        }
        var damagedCursors = try Dependants.damagedFiles(in: folder)
        if !damagedCursors.isEmpty {
            // So do cursors that were encrypted or decrypted meanwhile.
            damagedCursors = try lock.holding {
                try folder.requireFittingKey()
                return try Dependants.damagedFiles(in: folder)
            }
        }
        self.init(events: inspection.eventCount, damage: inspection.damage, damagedCursors: damagedCursors)
    }
}

/// Which segments a log should have and where it should end, even if its last segment is damaged.
struct ExpectedLog {
    /// While the store is being converted, this takes files of both kinds.
    let folder: Folder
    let firsts: [Int]
    let store: LogID
    let position: Int
    let record: DurableEnd?
    /// Nil if the end of the log is damaged.
    let recovery: RecoveryPlan?
    let damageAtEnd: Damage?

    /// Nil if the end of the log is damaged.
    var epoch: Epoch? { recovery?.active.end.epoch }

    init(_ folder: Folder, under lock: StoreLock) throws {
        try folder.requireFittingKey(learnsAll: true)
        let listed = try Segment.list(in: folder)
        firsts = listed.first == 1 ? listed : [1] + listed
        do {
            let found = try RecoveryPlan(folder, under: lock)
            // No writer gets past an unfinished alteration whose intent cannot be read.
            _ = try found.active.unfinishedAlterations()
            recovery = found
            damageAtEnd = nil
        } catch let error as EventStoreError where error.kind == .damaged {
            recovery = nil
            damageAtEnd = error.damage
        }
        self.folder = try recovery?.active.unfinishedConversion() == nil ? folder : folder.with(folder.keyring.mixed())
        let found = try DurableEnd.read(in: folder)
        let store = try Self.majorityStore(of: listed, in: folder, record: found)
        self.store = store
        record = found?.store == store ? found : nil
        if let recovery, recovery.active.segment.header.store == store {
            position = recovery.active.end.position
        } else {
            position = try max(
                record?.end.position ?? 0, Self.end(ofLastSegment: firsts[firsts.count - 1], record, store, folder))
        }
    }

    /// The store that most segments belong to. On a draw, the durable end's, and then the oldest segment's.
    private static func majorityStore(of firsts: [Int], in folder: Folder, record: DurableEnd?) throws -> LogID {
        let stores = try firsts.map(Segment.name).compactMap {
            try SegmentStart(folder.open($0, for: .reading), named: $0)?.header.store
        }
        var votes = stores.reduce(into: [LogID: Int]()) { $0[$1, default: 0] += 2 }
        if let record { votes[record.store, default: 0] += 1 }
        let winner = stores.max { votes[$0, default: 0] < votes[$1, default: 0] }
        return winner ?? record?.store ?? LogID(low: folder.files.random(), high: folder.files.random())
    }

    /// The last position that anything vouches for, and then the whole commits that follow it without a gap.
    private static func end(ofLastSegment first: Int, _ record: DurableEnd?, _ store: LogID, _ folder: Folder) throws
        -> Int
    {
        let file = try unlessMissing { try folder.open(Segment.name(first: first), for: .reading) }
        var intact: [FrameHeader] = []
        let expected = SegmentInspection.Expectation(first: first, last: Limits.position, store: store)
        let seal = try SegmentInspection(file, expected, with: folder.keyring) { frame, _ in intact.append(frame.header)
        }.seal
        var end = max(first - 1, record?.end.position ?? 0, (seal?.next ?? 1) - 1, intact.map(\.durable).max() ?? 0)
        var reached = end
        for header in intact where header.first <= reached + 1 && header.last > reached {
            reached = header.last
            if !header.leavesCommitOpen { end = reached }
        }
        return end
    }
}

/// Inspects every segment, newest first: each names the one after it, and an erase concerns only those before it.
struct Inspection {
    /// Oldest first.
    private(set) var damagedSegments: [SegmentInspection] = []
    private(set) var damage: [Damage] = []
    private(set) var eventCount = 0
    /// The erases that some segment does not show yet, or no longer.
    private(set) var outstandingErasures: [Alteration] = []
    /// The highest epoch, time and sequence number seen anywhere.
    private(set) var latest: SegmentHeader
    /// All that any catalog of names says.
    private(set) var names = NameCatalog()

    private var erasures = ErasureTable()
    private var hasIntactHeader = false

    /// Sequence numbers show that even when every header is damaged.
    var isOfCache: Bool { hasIntactHeader ? latest.belongsToCache : latest.sequence > 0 }

    init(_ log: ExpectedLog, progress: ProgressHandler) throws {
        let folder = log.folder
        let isRekeying = try log.recovery?.active.unfinishedAlterations().contains { $0.conversion == .rekey } == true
        latest = SegmentHeader(store: log.store, id: 0, first: log.position + 1)
        if let end = log.record?.end { raise(epoch: end.epoch, recorded: end.recorded, sequence: end.sequence) }
        var last = log.position
        var nextID = UInt64?.none
        for first in log.firsts.reversed() {
            var expected = SegmentInspection.Expectation(first: first, last: last, store: log.store, nextID: nextID)
            let open = log.recovery?.unsealedSegments.first { $0.segment.first == first }
            let file =
                try open?.segment.file ?? unlessMissing { try folder.open(Segment.name(first: first), for: .reading) }
            // The last segment is written anew, and not in place.
            expected.mayHaveTornSlot = isRekeying && first != log.firsts.last
            expected.unsealedLimit = open?.end.offset
            expected.isOpenEnded = open == nil && first == log.firsts.last
            let segment = try inspect(
                file, expected, in: folder, finishedThrough: log.recovery?.active.end.epoch ?? .first)
            if !segment.damage.isEmpty { damagedSegments.insert(segment, at: 0) }
            last = first - 1
            nextID = segment.header?.id
            progress(Double(log.position + 1 - first) / Double(log.position + 1))
        }
        if damage.isEmpty, let unexplained = log.damageAtEnd {
            // Every event is there, but the segments do not end as the durable end or a seal says.
            damage = [Damage(file: unexplained.file, from: log.position + 1, through: 0, unexplained.cause)]
        }
        // Readers look for the cut only if the active segment tells them to.
        if let active = log.recovery?.active.segment, latest.features.contains(.removals),
            !active.header.features.contains(.removals)
        {
            let cause = "is from before events were pruned or retracted"
            damage.append(Damage(file: active.name, from: log.position + 1, through: 0, cause))
        }
    }

    /// With neighbours joined.
    var lostPositions: [Range<Int>] {
        damage.map(\.positions).filter { !$0.isEmpty }.reduce(into: []) { ranges, next in
            let joined = ranges.last?.upperBound == next.lowerBound ? ranges.removeLast() : next
            ranges.append(joined.lowerBound..<next.upperBound)
        }
    }

    private mutating func inspect(
        _ file: (any File)?, _ expected: SegmentInspection.Expectation, in folder: Folder, finishedThrough epoch: Epoch
    ) throws -> SegmentInspection {
        var isStale = false
        var tombstoneFiles: [TombstoneFile] = []
        var entityBases: [EntityBase] = []
        var segment = try SegmentInspection(file, expected, with: folder.keyring) { frame, block in
            if frame.header.kind == .tombstoneFile, let named = TombstoneFile(frame) { tombstoneFiles.append(named) }
            if frame.header.kind == .entityBase, let base = BaseState(frame).flatMap({ EntityBase($0, in: folder) }) {
                entityBases.append(base)
            }
            if frame.header.kind == .eventNames, let more = NameCatalog(frame).flatMap({ names.adding($0.families) }) {
                names = more
            }
            latest.features.formUnion(frame.header.kind.features)
            if frame.header.layout == .compact { latest.features.insert(.format2) }
            if let alteration = Alteration(frame) {
                raise(epoch: alteration.epoch.finished, sequence: alteration.sequence)
                erasures.add(alteration)
            } else if frame.header.kind == .finished, let finished = frame.parseBody({ try $0.epoch() }) {
                raise(epoch: finished)
            }
            if frame.header.kind == .retracted { raise(sequence: RetractedCommits(frame)?.sequence ?? 0) }
            if frame.header.kind == .events { eventCount += frame.header.count }
            guard let block else { return }
            let commit = block.commit(at: block.count - 1)
            raise(recorded: commit.recorded, sequence: commit.sequence)
            for erasure in erasures.outstanding(in: block) {
                isStale = isStale || erasure.epoch < epoch
                if !outstandingErasures.contains(where: { $0.epoch == erasure.epoch }) {
                    outstandingErasures.append(erasure)
                }
            }
        }
        for named in tombstoneFiles { segment.add(try named.damage(in: folder)) }
        for base in entityBases { segment.add(try base.damage()) }
        if let header = segment.header {
            raise(epoch: header.epoch, recorded: header.recorded, sequence: header.sequence)
            hasIntactHeader = true
            latest.sharedLog = header.sharedLog
            latest.features.formUnion(header.features)
        }
        damage.insert(contentsOf: (isStale ? [Damage(staleSegment: expected.first)] : []) + segment.damage, at: 0)
        return segment
    }

    private mutating func raise(
        epoch: Epoch = .first, recorded: Timestamp = Timestamp(microseconds: 0), sequence: Int = 0
    ) {
        latest.epoch = max(latest.epoch, epoch)
        latest.recorded = max(latest.recorded, recorded)
        latest.sequence = max(latest.sequence, sequence)
    }
}

extension RecoveryPlan {
    /// The segments that rightly have no seal: the active one, and the one before it during a roll.
    fileprivate var unsealedSegments: [ActiveSegment] {
        if case .sealIsMissing(let previous) = unfinishedRoll { [active, previous] } else { [active] }
    }
}
