/// Drafts a log's first segment anew, with another prologue.
///
/// The draft stands in for every segment that the cut reaches, and holds what is left of the last of them. So one rename
/// changes the tombstones, the base states and the first position together.
struct FirstSegment {
    /// The new files, written and synced under temporary names.
    struct Draft {
        fileprivate let segment: SegmentDraft
        /// Those that its prologue names.
        fileprivate let files: [SegmentDraft]

        /// The caller holds the lock.
        func publish() throws {
            for file in files { try file.publish() }
            try segment.publish()
        }
    }

    private let tombstones: any TombstoneSource
    private let bases: [BaseState]
    private var cut: Cut
    /// What encryption adds to each frame.
    private let addedBytes: Int
    private let hasLostTombstones: Bool
    /// Where the entities' files are now.
    private let source: Folder

    /// The last pruned position.
    var lastPruned: Int { cut.point.position }

    /// For a prune.
    init(in log: LogReader, cutting plan: PrunePlan.Contents, merging: TombstoneWriter.Merging) throws {
        let prologue = try log.prologue()
        var fresh = FreshTombstones(log: log, going: plan.positions, isPruning: true)
        fresh.unkeptTags = plan.unkeptTags
        // An erase can then tell whether a tag was ever in a stream that a base state has read.
        fresh.watchedStreams = try plan.bases.map(\.stream).filter { !$0.isEmpty }.sortedSetOfNames.map {
            Array($0.utf8)
        }
        .filter { try prologue?.knowsTags(inStream: $0) ?? true }
        addedBytes = log.active.segment.header.isEncrypted ? FrameKey.leastOverhead : 0
        tombstones = try TombstoneWriter(adding: fresh, merging: plan.forgetsNames ? .forgetting : merging)
        bases = plan.bases
        hasLostTombstones = prologue?.hasLostTombstones == true
        source = log.files.folder
        cut = Cut(point: try log.historyPoint(at: plan.positions.upperBound - 1), tombstoneFrames: 0)
        cut.latestTime = plan.latestTime
        cut.hasForgottenNames = plan.forgetsNames || prologue?.cut.hasForgottenNames == true
    }

    /// For a retraction, a forgetting or an archive. The cut stays as it is, and so do the base states unless others are given.
    init(
        in log: LogReader, retracting positions: Range<Int> = 1..<1, bases: [BaseState]? = nil,
        merging: TombstoneWriter.Merging = .withinSegment
    ) throws {
        let fresh = FreshTombstones(log: log, going: positions, isPruning: false)
        addedBytes = log.active.segment.header.isEncrypted ? FrameKey.leastOverhead : 0
        tombstones = try TombstoneWriter(adding: fresh, merging: merging)
        self.bases = try bases ?? log.prologue()?.baseStates() ?? []
        cut = try log.prologue()?.cut ?? .none
        hasLostTombstones = try log.prologue()?.hasLostTombstones == true
        source = log.files.folder
    }

    /// For a cache, which takes the prologue of its shared log in place of its own.
    init(copying prologue: SharedPrologue, into folder: Folder, pagesInSegment: Int) throws {
        tombstones = CopiedTombstones(pages: prologue.tombstones, needsFile: prologue.tombstones.count > pagesInSegment)
        bases = try prologue.baseStates()
        cut = prologue.cut
        addedBytes = folder.keyring.hasKey ? FrameKey.leastOverhead : 0
        hasLostTombstones = false
        source = folder
    }

    /// Its prologue, for a shared log. It must have merged all tombstones.
    func sharedPrologue() throws -> SharedPrologue {
        precondition(tombstones.keptFiles.isEmpty, "other machines have none of these files")
        var prologue = SharedPrologue(cut: cut)
        try tombstones.write { prologue.tombstones.append($0) }
        prologue.states = try bases.map { base in
            var bare = base
            bare.entities?.files = []
            return .init(base: bare, pages: try EntityFileWriter(base.purging, readingFrom: source)?.pages() ?? [])
        }
        return prologue
    }

    /// What a store needs to have this segment.
    var features: Features {
        var features = Features.removals
        if tombstones.needsFile { features.insert(.tombstoneFiles) }
        if cut.hasForgottenNames { features.insert(.forgottenNames) }
        if bases.contains(where: { $0.entities != nil }) { features.insert(.entityStates) }
        return features
    }

    /// The room that the tombstones will take, in the segment and in files.
    func tombstoneBytes() throws -> (written: Int, kept: Int) {
        var written = 0
        try tombstones.write { written += $0.header.frameSize + addedBytes }
        let pageBytes = TombstonePages.fullPageBytes(isEncrypted: addedBytes > 0)
        return (written, tombstones.keptFiles.reduce(0) { $0 + $1.pageCount * pageBytes })
    }

    /// The same for the base states.
    func baseBytes(in log: LogReader) throws -> (written: Int, kept: Int) {
        var sum = (written: 0, kept: 0)
        for base in bases {
            let files = try EntityFileWriter(base, readingFrom: log.files.folder)?.byteCounts()
            sum.written += base.frame.header.frameSize + addedBytes + (files?.written ?? 0)
            sum.kept += files?.kept ?? base.entities?.files.map(\.byteCount).reduce(0, +) ?? 0
        }
        return sum
    }

    /// About the size of the draft, found without writing it.
    func byteCount(in log: LogReader) throws -> Int {
        try tombstoneBytes().written + baseBytes(in: log).written + keptEventBytes(in: log)
    }

    /// The size of the events that move into it from the segment in which the cut falls.
    func keptEventBytes(in log: LogReader) throws -> Int {
        let next = cut.point.position + 1
        guard next <= log.position else { return 0 }
        let rest = try log.span(holding: next)
        guard rest.segment.first < next || next == 1 else { return 0 }
        var cursor = log.cursor()
        let straddling = try cursor.frame(holding: next, withPayload: false).frame.header
        return straddling.frameSize + rest.limit - cursor.offset
    }

    /// The log's active segment must begin after the cut.
    func draft(in log: LogReader) throws -> Draft {
        var header = try log.span(holding: 1).segment.nextGeneration
        header.features.formUnion(log.active.segment.header.features)
        let draft = try SegmentDraft(header, in: log.files.folder)
        let files = try writePrologue(to: draft, in: log.files.folder, of: log.storeID)

        let next = cut.point.position + 1
        let rest = try log.span(holding: next)
        if rest.segment.first == next, next > 1 {
            try draft.seal(nextID: rest.segment.header.id)
        } else {
            try rest.segment.rewrite(into: draft, through: rest.last) { frame, repacker in
                if !frame.header.kind.isInPrologue { try repacker.keep(next..<Int.max, of: frame) }
            }
        }
        return Draft(segment: draft, files: files)
    }

    /// Returns the files that the prologue names and that have yet to be published. `folder` is the draft's.
    func writePrologue(to draft: SegmentDraft, in folder: Folder, of store: LogID) throws -> [SegmentDraft] {
        var cut = cut
        var files = tombstones.keptFiles
        var newFiles: [SegmentDraft] = []
        if tombstones.needsFile {
            let file = try TombstoneFileDraft(in: folder, of: store)
            try tombstones.write(to: file.append)
            try file.seal()
            files.append(file.file)
            newFiles.append(file.draft)
            cut.tombstoneFrames = files.count
        } else {
            cut.tombstoneFrames = try tombstones.write(to: draft.append) + files.count
        }
        // Tombstones that a repair has lost stay lost, so one more frame is claimed than there are.
        if hasLostTombstones { cut.tombstoneFrames += 1 }

        for file in files { try draft.append(file.frame) }
        for base in bases {
            let written = try EntityFileWriter(base, readingFrom: source)?.draft(in: folder, of: store)
            if let file = written?.file { newFiles.append(file) }
            try draft.append((written?.base ?? base).frame)
        }
        try draft.appendGap(through: cut.point.position, cut.frame)
        return newFiles
    }
}
