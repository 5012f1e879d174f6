/// Whether the log has forgotten each subject that its intents name, in one epoch.
final class SubjectVerdicts: Sendable {
    private let known = Guarded<(epoch: Epoch, verdicts: [[UInt8]: Bool])?>(nil)

    /// Nil if no intent names the subject.
    fileprivate func isForgotten(_ subject: String, in log: LogReader) throws -> Bool? {
        if let known = known.withLock({ $0 }), known.epoch == log.epoch { return known.verdicts[Array(subject.utf8)] }
        let all = try log.alterations().compactMap(\.verdictOnSubject).map { (Array($0.subject.utf8), $0.isForgotten) }
        let verdicts = Dictionary(all) { _, later in later }
        known.withLock { $0 = (log.epoch, verdicts) }
        return verdicts[Array(subject.utf8)]
    }
}

extension LogView {
    /// Whether the log has forgotten a subject, and has not readmitted it since.
    public func hasForgotten(_ subject: String) throws -> Bool {
        guard log.active.segment.header.features.contains(.blanking) else { return false }
        if let verdict = try context.subjects.isForgotten(subject, in: log) { return verdict }
        func epoch(_ kind: Tombstone.Subject) throws -> Int {
            try subject.withBytes { try log.prologue()?.tombstone(of: kind, $0)?.version ?? 0 }
        }
        return try epoch(.forgotten) > epoch(.readmitted)
    }

    /// A stored state as this view shows it. A forgetting counts from its intent, though the files may not show it yet.
    func shown(_ state: JSON) throws -> JSON {
        try log.unfinishedAlterations().compactMap(\.forgotten).reduce(state) { $0.forgetting($1) }
    }

    func baseStates() throws -> [BaseState] {
        try (log.prologue()?.baseStates() ?? []).map { stored in
            var base = stored
            base.state = try shown(stored.state)
            return base
        }
    }
}
