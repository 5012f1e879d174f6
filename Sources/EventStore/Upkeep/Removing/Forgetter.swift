/// Takes one subject's personal values out of every file, and keeps later commits from bringing them back.
struct Forgetter {
    /// What a forgetting would do. Making one changes nothing, and may refuse.
    private struct Plan {
        var intent: Alteration
        let events: ErasedEvents
        /// The room that the base states need to be written anew. Nil if they hold none of the values.
        let baseBytes: Int?
        let isNews: Bool

        var outcome: Erasure { Erasure(erased: events.count, reachedPruned: baseBytes != nil) }
        var findsValues: Bool { events.count > 0 || baseBytes != nil }
        var hasWork: Bool { findsValues || isNews }
    }

    let gate: WriteGate
    let alterer: Alterer
    let reviser: Reviser?
    let dependants: Dependants
    let context: ViewContext
    let subject: String

    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview() throws -> Erasure {
        try gate.log.read { log, _ in try plan(in: LogView(log: log, context: context)).outcome }
    }

    func forget(progress: ProgressHandler) throws -> Erasure {
        let shared = try reviser?.alter { view -> (Plan, Reviser.Proposal?) in
            let plan = try plan(in: view)
            guard plan.hasWork else { return (plan, nil) }
            return (plan, try .init(plan.intent, bases: view.log.baseStates(without: subject), in: view.log))
        }
        return try gate.withWriter { writer in
            gate.log.closeSealedSegments()
            let plan = try shared ?? plan(in: gate.view(under: writer, context))
            if shared?.hasWork != true { try carryOut(plan, with: writer, progress: progress) }
            var outcome = plan.outcome
            outcome.copies = dependants.copiesOfRemovedText(in: gate.view(under: writer, context))
            return outcome
        }
    }

    private func carryOut(_ plan: Plan, with writer: LogWriter, progress: ProgressHandler) throws {
        try alterer.log.prepare(toRewrite: plan.events.places, for: "The forgetting", writer)
        if let bytes = plan.baseBytes {
            let first = SegmentPlace(try gate.view(under: writer, context).log.span(holding: 1))
            try alterer.log.prepare(toRewrite: [first], for: "The forgetting", writer)
            try folder.requireRoom(toRewrite: [bytes], for: "The forgetting")
        }
        try StrayCopies(in: gate.log).remove(about: subject, isInLog: plan.findsValues, with: writer)
        guard plan.hasWork else { return }
        try alterer.begin(plan.intent, with: writer)
        try alterer.finish(with: writer, knowing: plan.events, progress: progress)
    }

    /// Lets commits hold values about the subject again. Returns false if they could already.
    func readmit() throws -> Bool {
        func intent(in view: LogView) throws -> Alteration? {
            guard try view.hasForgotten(subject) else { return nil }
            try view.requireAlterable(by: reviser, to: "readmit")
            return Alteration(.readmit(subject: subject), after: view.log.active.end)
        }
        return try reviser?.alter { view in
            let intent = try intent(in: view)
            return (intent != nil, intent.map { .init(intent: $0) })
        }
            ?? gate.withWriter { writer in
                guard let intent = try intent(in: gate.view(under: writer, context)) else { return false }
                try alterer.carryOut(intent, rekeyingTo: nil, with: writer)
                return true
            }
    }

    private func plan(in view: LogView) throws -> Plan {
        guard !subject.isEmpty else { throw EventStoreError(.invalidInput, "The subject to forget is empty.") }
        try view.requireAlterable(by: reviser, to: "forget")
        var intent = Alteration(
            from: 1, through: view.position, epoch: view.log.epoch.nextBeginning, job: .forget(subject: subject))
        let list = try dependants.readModels(ofPruned: view)
        var touched = TouchedReaches(try list.reachesOfStrandedModels())
        let events = try ErasedEvents(of: intent, in: folder, before: view.log.active) { touched.add($1, of: $0) }
        // Nothing says whose values the pruned events held, and copies of the log may still have those.
        if try view.firstPosition == 1 { intent.from = events.first ?? view.position + 1 }
        try list.requireModelsCanTakeIn(intent, touching: touched.contains)
        let baseBytes = try view.log.baseStates(without: subject).map {
            try FirstSegment(in: view.log, bases: $0).byteCount(in: view.log)
        }
        return Plan(intent: intent, events: events, baseBytes: baseBytes, isNews: try !view.hasForgotten(subject))
    }
}
