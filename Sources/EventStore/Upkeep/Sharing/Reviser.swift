/// Alters a shared log. One transaction publishes the intent as the next message, and replaces the messages that it concerns.
///
/// Nothing happens to the cache before that. Afterwards it follows as every other does, by catching up.
struct Reviser: Sendable {
    /// What a job has decided to do.
    struct Proposal {
        let intent: Alteration
        /// Nil if the log's prologue stays as it is.
        var prologue: SharedPrologue?
    }

    /// A proposal, and what the cache has to say about it.
    private struct Draft {
        let proposal: Proposal
        let end: LogEnd
        let names: NameCatalog
        /// The numbers of the messages whose events an erase or a forgetting concerns.
        let concerned: RangeSet<Int>
    }

    /// Other writers are asked to wait this long, once they have got in the way.
    private static var claim: Duration { .seconds(1) }

    let cache: CacheUpdater
    let context: ViewContext

    private var link: SharedLink { cache.link }
    private var gate: WriteGate { cache.gate }

    /// Lets `plan` decide on the latest log, under the lock, and carries out what it proposes.
    ///
    /// It is asked again if another machine has altered the log meanwhile, or has added events that the proposal concerns.
    func alter<Outcome>(_ plan: (LogView) throws -> (outcome: Outcome, proposal: Proposal?)) throws -> Outcome {
        defer { link.peers.finish() }
        var deadline: Deadline?
        while true {
            try catchUp()
            let planned = try gate.withWriter { writer -> (Outcome, Draft?, SharedEnd)? in
                gate.log.closeSealedSegments()
                let view = gate.view(under: writer, context)
                guard try cache.awaited.isReached(by: view.log) else { return nil }
                let (outcome, proposal) = try plan(view)
                return (outcome, try proposal.map { try self.draft($0, in: view.log) }, try cache.end(of: view.log))
            }
            guard let (outcome, draft, end) = planned else { continue }
            guard let draft else {
                // This may be the second try of one whose outcome was unknown.
                try link.settle(end)
                return outcome
            }
            let revised = try revisedMessages(for: draft)
            deadline = deadline ?? link.deadline()
            if try publish(draft, revising: revised) {
                try followOwn(draft.proposal.intent)
                return outcome
            }
            try giveUp(if: deadline?.hasPassed == true)
        }
    }

    /// Changes the shared log's key, unless another machine has changed it to this one.
    func rekey(to wrapping: Wrapping) throws {
        defer { link.peers.finish() }
        let deadline = link.deadline()
        while true {
            try catchUp()
            let keys = try link.asking { try link.cipher.keys(by: $0) }
            guard keys.wrapping.key.secret !== wrapping.key.secret else { return }
            let message = try gate.log.read { log, _ in
                SharedMessage(
                    Alteration(.convert(.rekey), after: log.active.end), at: try time(after: log),
                    after: try cache.end(of: log))
            }
            // The message that brought the old key goes under the new one, and then the old one opens nothing.
            let revised = link.log is any RevisableLog ? [try link.message(keys.latest.number)] : []
            let isStored = try link.reportingOutage {
                try link.publish(message, revising: revised, rekeyingTo: wrapping, by: deadline)
            }
            if isStored { return try catchUp() }
            try giveUp(if: deadline.hasPassed)
        }
    }

    /// Publishes an intent that the shared log has lost, with its revision. The cache has carried it out already.
    func putBack(_ proposal: Proposal, after base: SharedEnd, from log: LogReader) throws -> Bool {
        let revised = try revisedMessages(for: draft(proposal, in: log))
        return try publish(proposal, after: base, revising: revised, by: link.deadline())
    }

    // MARK: The steps

    private func catchUp() throws {
        var deadline = link.deadline()
        try link.reportingOutage { try cache.catchUp(by: &deadline) }
    }

    private func time(after log: LogReader) throws -> Timestamp { max(context.now(), try log.latestRecorded()) }

    private func giveUp(if isTimeUp: Bool) throws {
        try link.reportingOutage { if isTimeUp { throw Outage("other writers kept getting there first") } }
        link.peers.claim(Self.claim)
    }

    private func draft(_ proposal: Proposal, in log: LogReader) throws -> Draft {
        Draft(
            proposal: proposal, end: log.active.end, names: try log.active.names(),
            concerned: try messages(concernedBy: proposal.intent, from: proposal.intent.from, in: log))
    }

    private func messages(concernedBy intent: Alteration, from first: Int, in log: LogReader) throws -> RangeSet<Int> {
        var found = RangeSet<Int>()
        guard intent.destroysContent, intent.retracted == nil else { return found }
        var cursor = log.cursor()
        var next = first
        while next <= intent.through {
            let block = try cursor.block(holding: next, withPayload: intent.blanks, orLostThrough: { next = $0 + 1 })
            guard let block else { continue }
            for row in block.rows(concernedBy: intent) where block.first + row >= first {
                let sequence = block.commit(at: row).sequence
                found.insert(contentsOf: sequence..<sequence + 1)
            }
            next = block.last + 1
        }
        return found
    }

    /// If another alteration comes first, these may be anything. They are then not used.
    private func revisedMessages(for draft: Draft) throws -> [SharedMessage] {
        let intent = draft.proposal.intent
        var concerned = draft.concerned
        if let positions = intent.retracted {
            let first = try link.message(reaching: positions.lowerBound).sequence
            concerned.insert(
                contentsOf: first..<max(first, try link.message(reaching: positions.upperBound - 1).sequence) + 1)
        }
        var revised: [SharedMessage] = []
        for range in concerned.ranges {
            try link.forEachMessage(ClosedRange(range)) { message in
                if let altered = try message.altered(by: intent) { revised.append(altered) }
                return true
            }
        }
        guard let prologue = draft.proposal.prologue else { return revised }
        let holder = try link.message(reaching: prologue.cut.point.position)
        var first = try (revised.first { $0.sequence == holder.sequence } ?? holder).beginning(
            with: prologue, draft.names)
        // A replica that was restored, or that missed an answer, must still be able to tell that its commits were stored.
        try link.forEachMessage(1...holder.sequence) { message in
            first.commitIDs.formUnion(message.commitIDs)
            return true
        }
        return [first] + revised.filter { $0.sequence > first.sequence }
    }

    /// Returns false if the plan no longer holds.
    private func publish(_ draft: Draft, revising revised: [SharedMessage]) throws -> Bool {
        let deadline = link.deadline()
        var checked = draft.end.position
        while true {
            try catchUp()
            let end = try gate.log.read { log, _ -> SharedEnd? in
                var intent = draft.proposal.intent
                intent.through = log.position
                let isUndisturbed =
                    try log.epoch == draft.end.epoch && cache.awaited.isReached(by: log)
                    && messages(concernedBy: intent, from: checked + 1, in: log).isEmpty
                return isUndisturbed ? try cache.end(of: log) : nil
            }
            guard let end else { return false }
            checked = end.point.position
            if try publish(draft.proposal, after: end, revising: revised, by: deadline) { return true }
            try giveUp(if: deadline.hasPassed)
            // The winner's message may take a moment to show.
            link.sleep(for: .milliseconds(1))
        }
    }

    private func publish(
        _ proposal: Proposal, after end: SharedEnd, revising revised: [SharedMessage], by deadline: Deadline
    ) throws -> Bool {
        var message = SharedMessage(
            proposal.intent, at: try gate.log.read { log, _ in try time(after: log) }, after: end)
        if revised.contains(where: { $0.prologue != nil }) { message.revision = message.sequence }
        var stamped = revised
        for index in stamped.indices { stamped[index].revision = message.sequence }
        return try link.reportingOutage { try link.publish(message, revising: stamped, by: deadline) }
    }

    private func followOwn(_ intent: Alteration) throws {
        do {
            try Cancellation.ignoring(catchUp)
        } catch {
            // An outage would say that nothing was written.
            let kind = (error as? EventStoreError)?.kind
            throw EventStoreError(
                kind.flatMap { $0 == .unavailable ? nil : $0 } ?? .io,
                "\(link.log.name) holds the \(intent.name), but this cache has yet to follow. \(error)")
        }
    }
}

extension Reviser.Proposal {
    /// - Parameter bases: Nil if the base states stay as they are.
    init(_ intent: Alteration, bases: [BaseState]?, in log: LogReader) throws {
        let first = try bases.map { try FirstSegment(in: log, bases: $0, merging: .everythingIntoSegment) }
        self.init(intent: intent, prologue: try first?.sharedPrologue())
    }
}

extension SharedMessage {
    /// Nil if an erase, a forgetting or a retraction takes nothing from it.
    fileprivate func altered(by intent: Alteration) throws -> SharedMessage? {
        var new: [Frame] = []
        let repacker = Repacker { new.append($0) }
        var isChanged = false
        for frame in frames {
            let block = frame.header.kind == .events ? try Block(whole: frame) : nil
            guard let block, case let rows = block.unerased(intent), let first = rows.first, let last = rows.last else {
                try repacker.copy(frame)
                continue
            }
            isChanged = true
            guard intent.retracted != nil else {
                block.replace(rows, by: intent)
                try repacker.add(block, frame.header)
                continue
            }
            let going = block.first + first..<block.first + last + 1
            var gap = RetractedCommits()
            gap.sequence = sequence
            gap.add(going, of: block)
            try repacker.keep(0..<going.lowerBound, of: frame)
            try repacker.copy(gap.frame(for: going))
            try repacker.keep(going.upperBound..<Int.max, of: frame)
        }
        guard isChanged else { return nil }
        try repacker.flush()
        var altered = self
        try altered.setFrames(new)
        return altered
    }

    /// What is left of it after a cut, as the log's first message.
    fileprivate func beginning(with prologue: SharedPrologue, _ names: NameCatalog) throws -> SharedMessage {
        var first = self
        first.base = SharedEnd(log: base.log, sequence: base.sequence, point: prologue.cut.point)
        first.prologue = prologue
        first.names = names.families.isEmpty ? nil : names
        // A later prune has come first, so this will not be used.
        guard base.point.position <= prologue.cut.point.position else { return first }
        var kept: [Frame] = []
        let repacker = Repacker { kept.append($0) }
        for frame in frames { try repacker.keep(prologue.cut.point.position + 1..<Int.max, of: frame) }
        try repacker.flush()
        try first.setFrames(kept)
        return first
    }
}

extension LogView {
    /// Throws unless this log can be altered: by itself, or as a cache, through its shared log.
    func requireAlterable(by reviser: Reviser?, to action: String) throws {
        guard let shared = reviser?.cache.link.log else {
            guard log.active.segment.header.belongsToCache || log.isReplica else { return }
            throw EventStoreError(
                .invalidInput, "\(log.files.folder.path) is a cache of a shared log. Name its cluster to \(action).")
        }
        guard !(shared is any RevisableLog) else { return }
        throw EventStoreError(
            .invalidInput,
            "\(log.files.folder.path) is a cache of a shared log, which cannot \(action): \(shared.name) never changes a "
                + "message. A log in PostgreSQL can.", remedy: .copyIntoSharedLog)
    }
}
