/// What a log holds, and how much room it takes.
public struct LogSummary: Sendable {
    /// One file of events.
    public struct SegmentFile: Sendable {
        /// Its name in the log's folder.
        public let name: String
        /// The positions that it holds, pruned ones too.
        public let positions: Range<Int>
        /// Its size.
        public let bytes: Int
    }

    /// Files that only save time.
    public struct CacheSize: Sendable {
        /// What they hold.
        public let name: String
        /// Their size.
        public let bytes: Int
    }

    /// Something that took events or their content out of the log.
    public struct Removal: Sendable {
        /// `erase`, `forget`, `retraction` or `repair`.
        public let kind: String
        /// When it began. If the log does not say, this is when the last event before it was recorded.
        public let recorded: Timestamp
    }

    /// How many events can be read.
    public let events: Int
    /// How many streams those are in.
    public let streams: Int
    /// The first position that has not been pruned.
    public let first: Int
    /// The last position.
    public let position: Int
    /// The files of events, oldest first.
    public let segments: [SegmentFile]
    /// The size of all files, caches included.
    public let bytes: Int
    /// The caches.
    public let caches: [CacheSize]
    /// The version of its format.
    public let format: Int
    /// Each erase, forgetting, retraction and repair since the pruned events, oldest first.
    public let removals: [Removal]
    /// The kind of a removal, or `prune`, if one was interrupted. The next write finishes it.
    public let unfinished: String?
    /// How many segments ``EventLog/compact(progress:)`` would make smaller or merge.
    public let segmentsToRepack: Int
}

extension LogSummary {
    /// Reads every envelope and writes nothing.
    ///
    /// - Parameter isLocked: Whether the handle lacks the key. The counts are then 0.
    init(of view: LogView, awaiting plan: RepackPlan, now: Timestamp, isLocked: Bool = false) throws {
        let log = view.log
        let folder = log.files.folder
        let firsts = try Segment.list(in: folder).filter { $0 <= log.active.segment.first }
        let segments = try zip(firsts, firsts.dropFirst() + [view.position + 1]).map { first, next in
            let name = Segment.name(first: first)
            return SegmentFile(name: name, positions: first..<max(first, next), bytes: try folder.size(of: name))
        }
        let removals = try log.alterations().filter { !$0.changesNoEvent }.map {
            Removal(kind: $0.name, recorded: try $0.time ?? log.span(holding: $0.through + 1).segment.header.recorded)
        }
        let (events, streams) = isLocked ? (0, 0) : try Self.counts(in: view)
        Diagnostic(recorded: log.active.end.recorded, aheadOf: now).map(view.context.diagnostics.reportOnce)
        self.init(
            events: events, streams: streams, first: try view.firstPosition, position: view.position,
            segments: segments,
            bytes: try folder.storeBytes(),
            caches: try view.context.caches.all.map { CacheSize(name: $0.name, bytes: try $0.byteCount()) },
            format: log.active.segment.header.features.format, removals: removals,
            unfinished: try log.unfinishedAlterations().last?.name, segmentsToRepack: plan.runs.joined().count)
        // The files were listed as they are now, and the counts are the view's.
        if try log.isOvertaken() { throw EventStoreError.overtaken }
    }

    /// A stream is known by its first event. Only the streams that may have lost that have their names told apart.
    private static func counts(in view: LogView) throws -> (events: Int, streams: Int) {
        let hasEveryEvent = try view.hasEveryEvent
        let mayLackEvents = hasEveryEvent ? { _ in false } : try streamsThatMayLackEvents(in: view.log)
        var names = NameTable()
        var events = 0
        var firstEvents = 0
        var scan = view.scan(.all, payloads: false)
        while let run = try scan.next() {
            events += run.count
            run.forEachEvent { event in
                if !hasEveryEvent, mayLackEvents(event.streamBytes) {
                    names.intern(event.streamBytes)
                } else if event.version == 1 {
                    firstEvents += 1
                }
            }
        }
        return (events, firstEvents + names.count)
    }

    /// Each stream that has had events retracted has a tombstone. What a repair lost has none, and a prune forgets repairs.
    private static func streamsThatMayLackEvents(in log: LogReader) throws -> (_ name: Bytes) -> Bool {
        guard let prologue = try log.prologue(), prologue.hasEveryTombstone, !log.epoch.isUnfinished,
            try log.prunedThrough() == 0, try !log.alterations().contains(where: \.isRepair),
            let filters = try? (prologue.filedPages + [prologue.ownPages]).map({ try $0.filter() })
        else { return { _ in true } }
        let store = log.storeID
        return { name in
            let key = Tombstone.Key(hash: Tombstone.Key.hash(of: .stream, name, store: store), check: 0).short
            return filters.contains { $0.mayHold(key) }
        }
    }
}
