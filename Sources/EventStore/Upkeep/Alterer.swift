/// Changes what the log already holds, in a way that survives a crash at any step.
///
/// An alteration first commits its intent as a frame, then does its work on sealed segments, and then commits a frame
/// that says so. Each step of the work can be done again, so whoever finds an unfinished intent simply does them all.
/// The caller holds the lock.
struct Alterer: Sendable {
    let log: OpenLog
    let caches: Caches
    let salvager: SegmentSalvager
    let now: @Sendable () -> Timestamp

    /// The frame that states an intent, and when it began.
    func frame(stating intent: Alteration) -> Frame {
        var stamped = intent
        stamped.time = intent.time ?? min(max(now(), Timestamp.range.lowerBound), Timestamp.range.upperBound)
        return stamped.frame
    }

    /// Commits the intent at the start of a segment, so that all its work is on sealed ones.
    func begin(_ intent: Alteration, adding features: Features = [], with writer: LogWriter) throws {
        try requireRoom(toRaise: intent.epoch.number)
        let frame = frame(stating: intent)
        try writer.beginSegment(adding: features.union(frame.header.kind.features))
        try writer.writeAndSync([frame])
    }

    /// Commits an intent that has been decided on, and does its work.
    ///
    /// - Parameter wrapping: The new key, if it is a rekey.
    func carryOut(_ intent: Alteration, rekeyingTo wrapping: Wrapping?, with writer: LogWriter) throws {
        let converter = Converter(log: log)
        if wrapping != nil { try converter.prepare(.rekey, with: writer) }
        try Cancellation.ignoring {
            try begin(intent, with: writer)
            if let wrapping { try converter.turn(to: wrapping, with: writer) }
        }
        try finish(with: writer)
    }

    /// Does the work of every unfinished intent. Stopping would only leave it to the next writer, so it cannot be cancelled.
    ///
    /// - Parameters:
    ///   - found: What the one intent concerns, if the caller has looked for that under this hold of the lock.
    ///   - wanted: What the user has asked for, if that is to encrypt or to decrypt.
    func finish(
        with writer: LogWriter, knowing found: ErasedEvents? = nil, converting wanted: Alteration.Conversion? = nil,
        progress: ProgressHandler = { _ in }
    ) throws {
        let intents = try writer.active.unfinishedAlterations()
        guard let oldest = intents.first else { return }
        // Cutting the log short takes no key, and can make an old conversion look unfinished. So plain files are taken in,
        // or written, only when the user asks for it.
        let direction = wanted ?? (intents.contains(where: \.isRepair) ? .encrypt : nil)
        if direction == nil, let conversion = try writer.active.unfinishedConversion() {
            throw log.folder.isBeing(conversion)
        }
        do {
            try Cancellation.ignoring {
                try work(on: intents, knowing: found, converting: direction, with: writer, progress: progress)
            }
        } catch let error as EventStoreError where error.kind == .io {
            let message = "An interrupted \(oldest.name) must be finished before any other write. \(error.message)"
            throw EventStoreError(.io, message, systemCode: error.systemCode)
        }
    }

    /// Does the work of an intent whose process died.
    func finishPending(with writer: LogWriter) throws {
        guard let pending = try writer.active.unfinishedAlterations().first else { return }
        try finish(with: writer)
        log.diagnostics.report(
            Diagnostic(.recovery, "\(log.folder.path): An interrupted \(pending.name) has been finished."))
    }

    private func work(
        on intents: [Alteration], knowing found: ErasedEvents?, converting direction: Alteration.Conversion?,
        with writer: LogWriter, progress: ProgressHandler
    ) throws {
        let latest = intents[intents.count - 1]
        // A segment that is replaced gives up its room only once no one has it open.
        log.closeSealedSegments()
        try requireRoom(toRaise: latest.epoch.number)
        // An earlier attempt may have died between a rename and its sync.
        try log.folder.sync()
        try Leftovers(in: log.folder).remove()

        // A repair finds out for itself which erases and retractions the files do not show.
        let removals =
            latest.isRepair
            ? try salvager.mendSegments(before: writer.active.segment, progress: progress)
            : intents.filter(\.destroysContent)
        for conversion in intents.compactMap(\.conversion) {
            try Converter(log: log).finish(
                conversion == .rekey ? .rekey : direction ?? conversion, with: writer, progress: progress)
        }
        for removal in removals { try remove(removal, knowing: found, before: writer.active, progress: progress) }
        try removeUnnamedFiles(before: writer.active)
        // A forgetting has picked out its own files there, before its intent.
        if removals.contains(where: { latest.isRepair || $0.forgotten == nil }) {
            try log.folder.setAside.removeDurably()
        }

        // Only after these can the index be wrong, name what should leave no trace, or be under another key.
        if intents.contains(where: { $0.isRepair || $0.retracted != nil || $0.conversion != nil }) {
            try caches.discard { !$0.holdsEventData }
        }
        try caches.discard(where: \.holdsEventData)
        try log.folder.removeDurably(where: Folder.isTemporary)
        try writer.writeAndSync([latest.finishingFrame])
    }

    /// These have been merged into another, or were made for a first segment that never took its place.
    private func removeUnnamedFiles(before active: ActiveSegment) throws {
        guard !active.segment.header.features.isDisjoint(with: [.tombstoneFiles, .entityStates]) else { return }
        let named =
            try LogReader(active, from: LogFiles(in: log.folder.with(log.folder.keyring.mixed()))).prologue()?
            .fileNames() ?? []
        try log.folder.removeDurably { $0.isFileOfPrologue && !named.contains($0) }
    }

    private func remove(
        _ removal: Alteration, knowing found: ErasedEvents?, before active: ActiveSegment, progress: ProgressHandler
    ) throws {
        if let subject = removal.forgotten, let bases = try log.freshReader(at: active).baseStates(without: subject) {
            let reader = log.freshReader(at: active)
            try FirstSegment(in: reader, bases: bases).draft(in: reader).publish()
        }
        guard removal.retracted != nil else {
            let events = try found ?? ErasedEvents(of: removal, in: log.folder, before: active)
            return try events.removeFromSegments(progress: progress)
        }
        let events = try RetractedEvents(of: removal, in: log.freshReader(at: active))
        try events.leaveTombstones(in: log.freshReader(at: active))
        try events.removeFromSegments(in: log.folder, progress: progress)
    }
}

extension OpenLog {
    /// Damage or a full disk after the intent would block all writers, so both are looked for before it.
    func prepare(toRewrite places: [SegmentPlace], for job: String, _ writer: LogWriter) throws {
        for place in places {
            let limit = place.first == writer.active.segment.first ? place.bytes : nil
            try place.open(in: folder).forEachFrame(upTo: limit, through: place.last) { _ in }
        }
        try folder.requireRoom(toRewrite: places.map(\.bytes), for: job)
    }
}
