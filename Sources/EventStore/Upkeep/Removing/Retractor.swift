/// What a retraction did.
public struct Retraction: Hashable, Sendable {
    /// How many events were removed.
    public let retracted: Int
}

/// Removes a range of events as if they had never come. Writers wait meanwhile.
struct Retractor {
    let gate: WriteGate
    let alterer: Alterer
    let reviser: Reviser?
    let context: ViewContext
    let dependants: Dependants
    let positions: ClosedRange<Int>

    private var folder: Folder { gate.log.folder }

    /// How many events it would remove now.
    func preview(check: (LogView) throws -> Void) throws -> Int {
        try gate.log.read { log, _ in try count(in: LogView(log: log, context: context), check: check) }
    }

    /// `check` runs under the lock first, and may refuse by throwing.
    func retract(progress: ProgressHandler, check: (LogView) throws -> Void) throws -> Int {
        if let reviser {
            return try reviser.alter { view in
                guard case let count = try count(in: view, check: check), count > 0 else { return (0, nil) }
                // A machine that never sees the events must still learn their streams' versions.
                let first = try FirstSegment(
                    in: view.log, retracting: Range(positions), merging: .everythingIntoSegment)
                return (count, .init(intent: intent(in: view.log), prologue: try first.sharedPrologue()))
            }
        }
        return try gate.withWriter { writer in
            gate.log.closeSealedSegments()
            let count = try count(in: gate.view(under: writer, context), check: check)
            if count > 0 {
                try alterer.begin(prepare(with: writer), with: writer)
                try alterer.finish(with: writer, progress: progress)
            } else if try reachesLostPositions(in: gate.view(under: writer, context).log) {
                // What the repair set aside is all that is left of those events.
                try folder.setAside.removeDurably()
            }
            return count
        }
    }

    private func intent(in log: LogReader) -> Alteration {
        Alteration(
            from: positions.lowerBound, through: log.position, epoch: log.epoch.nextBeginning,
            job: .retract(through: positions.upperBound))
    }

    /// Returns the intent, once it is sure that the work can be done.
    private func prepare(with writer: LogWriter) throws -> Alteration {
        let log = gate.view(under: writer, context).log
        let intent = intent(in: log)
        let oldest = SegmentPlace(try log.span(holding: 1))
        let events = try RetractedEvents(of: intent, in: log)
        // The first segment grows by a tombstone for each stream, and stays so while the others are rewritten.
        let grown = try events.firstSegment(of: log).byteCount(in: log)
        let largest = events.places.map { $0.first == 1 ? grown : $0.bytes }.max() ?? 0
        try folder.requireRoom(toRewrite: [grown, grown - oldest.bytes + largest], for: "The retraction")
        try alterer.log.prepare(toRewrite: [oldest] + events.places, for: "The retraction", writer)
        return intent
    }

    private func reachesLostPositions(in log: LogReader) throws -> Bool {
        var cursor = log.cursor()
        var next = positions.lowerBound
        while next <= positions.upperBound {
            let header = try cursor.frame(holding: next, withPayload: false).frame.header
            if header.kind == .lost { return true }
            next = header.last + 1
        }
        return false
    }

    private func count(in view: LogView, check: (LogView) throws -> Void) throws -> Int {
        try view.requireAlterable(by: reviser, to: "retract")
        let first = positions.lowerBound
        let last = positions.upperBound
        guard first >= 1, last <= view.position else {
            throw EventStoreError(
                .invalidInput,
                "The log has positions 1 to \(view.position), not \(first) to \(last). Nothing was retracted.")
        }
        guard try first >= view.firstPosition else {
            throw EventStoreError(
                .pruned, "Positions before \(try view.firstPosition) have been pruned, and cannot be retracted.")
        }
        for edge in [first - 1, last] {
            guard case let before = try view.endOfWholeCascades(through: edge), before != edge else { continue }
            let end = try before + 1 + view.events(.all.after(before).limit(1))[0].cascadeCount
            throw EventStoreError(
                .invalidInput,
                "That would split the cascade at positions \(before + 1) to \(end). Take all of it or none. "
                    + "Nothing was retracted.")
        }
        try check(view)

        let answered = try dependants.tagRules().answered
        var scan = view.scan(.all.after(first - 1).through(last), payloads: false)
        var count = 0
        while let run = try scan.next() {
            count += run.count
            guard !answered.isEmpty else { continue }
            try run.forEachEvent { try requireNoRequestLeft(of: $0, taggedWith: answered, in: view) }
        }
        // A read model cannot tell whose events a retraction has taken, so any concerns it.
        if count > 0 {
            try dependants.readModels(ofPruned: view).requireModelsCanTakeIn(intent(in: view.log)) { _ in true }
        }
        return count
    }

    /// A request whose outcome is taken away would be pending again, and what it did to the world would be done twice.
    private func requireNoRequestLeft(of event: RecordedEvent, taggedWith prefixes: [String], in view: LogView) throws {
        guard !event.role.isFromServer else { return }
        for index in 0..<event.tagCount
        where prefixes.contains(where: { event.tagBytes(at: index).starts(with: $0.utf8) }) {
            var scan = view.scan(
                .tags(event.tagBytes(at: index).text).through(positions.lowerBound - 1), payloads: false)
            guard let request = try scan.next()?.first, request.role.isFromServer, !request.isErased else { continue }
            throw EventStoreError(
                .invalidInput,
                "The event at position \(event.position) tells what became of the request at position \(request.position), "
                    + "which would then be carried out again. Nothing was retracted. Retract that request too: its cascade "
                    + "begins at position \(request.position - request.ordinal).")
        }
    }
}
