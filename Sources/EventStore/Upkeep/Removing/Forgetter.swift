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
    }

    let gate: WriteGate
    let alterer: Alterer
    let dependants: Dependants
    let context: ViewContext
    let subject: String

    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview() throws -> Erasure {
        try gate.log.read { log, _ in try plan(in: LogView(log: log, context: context)).outcome }
    }

    func forget(progress: ProgressHandler) throws -> Erasure {
        try gate.withWriter { writer in
            gate.log.closeSealedSegments()
            let plan = try plan(in: gate.view(under: writer, context))
            try alterer.log.prepare(toRewrite: plan.events.places, for: "The forgetting", writer)
            if let bytes = plan.baseBytes {
                let first = SegmentPlace(try gate.view(under: writer, context).log.span(holding: 1))
                try alterer.log.prepare(toRewrite: [first], for: "The forgetting", writer)
                try folder.requireRoom(toRewrite: [bytes], for: "The forgetting")
            }
            try StrayCopies(in: gate.log).remove(about: subject, isInLog: plan.findsValues, with: writer)
            if plan.findsValues || plan.isNews {
                try alterer.begin(plan.intent, with: writer)
                try alterer.finish(with: writer, knowing: plan.events, progress: progress)
            }
            var outcome = plan.outcome
            outcome.copies = dependants.copiesOfRemovedText(in: gate.view(under: writer, context))
            return outcome
        }
    }

    /// Lets commits hold values about the subject again. Returns false if they could already.
    func readmit() throws -> Bool {
        try gate.withWriter { writer in
            guard try gate.view(under: writer, context).hasForgotten(subject) else { return false }
            let end = writer.active.end
            let intent = Alteration(
                from: end.position + 1, through: end.position, epoch: end.epoch.nextBeginning,
                job: .readmit(subject: subject))
            try alterer.begin(intent, with: writer)
            try alterer.finish(with: writer)
            return true
        }
    }

    private func plan(in view: LogView) throws -> Plan {
        guard !subject.isEmpty else { throw EventStoreError(.invalidInput, "The subject to forget is empty.") }
        try view.log.active.requireOwnLog(to: "forget", path: folder.path)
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
