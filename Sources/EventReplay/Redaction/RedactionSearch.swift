import EventBus
import EventStore

/// What a redaction leaves beyond the usual, so that a failure survives it or the servers do not trap.
struct Concessions {
    /// Whether every text keeps its length and punctuation.
    var keepsShapes = false
    var numbers: Set<String> = []
}

/// Looks for the redaction that gives least away.
struct RedactionSearch {
    private struct Trap: Error {
        let message: String
    }

    private let redactor: Redactor

    init(_ session: Session, on servers: [any Server], names: FieldNames) throws {
        redactor = try Redactor(session, on: servers, names: names)
    }

    /// One on which the servers do not trap.
    func harmless() throws -> Redaction {
        do {
            return try attempt(Concessions())
        } catch let trap as Trap {
            if let found = try conceding(until: { _ in true }) { return found }
            let advice = "Name the field that they depend on as one to keep."
            throw EventStoreError(.invalidInput, "The servers trap on a stand-in. \(advice) \(trap.message)")
        }
    }

    /// One that still fails, or else a harmless one. It says which.
    func first(that fails: (Session) throws -> Bool) throws -> Redaction {
        var found = try attempt(Concessions(), if: fails) ?? conceding(until: fails)
        found?.failureSurvived = true
        if let found { return found }
        var usual = try harmless()
        usual.failureSurvived = false
        return usual
    }

    /// Tries all numbers, then shapes, then both. Of the numbers, it then takes back each field that it can.
    private func conceding(until isGood: (Session) throws -> Bool) throws -> Redaction? {
        // The largest fields are taken back first, so they do not stay for the sake of one value that a small one has too.
        let all = try redactor.disguisedNumbers().sorted { $0.count > $1.count }
        let plans = all.isEmpty ? [(true, [])] : [(false, all), (true, []), (true, all)]
        for (keepsShapes, fields) in plans {
            func attempt(keeping kept: Set<Int>) throws -> Redaction? {
                try self.attempt(
                    Concessions(keepsShapes: keepsShapes, numbers: Set(kept.flatMap { fields[$0] })), if: isGood)
            }
            var kept = Set(fields.indices)
            guard var best = try attempt(keeping: kept) else { continue }
            for field in fields.indices {
                guard let better = try attempt(keeping: kept.subtracting([field])) else { continue }
                kept.remove(field)
                best = better
            }
            return best
        }
        return nil
    }

    private func attempt(_ concessions: Concessions, if isGood: (Session) throws -> Bool) throws -> Redaction? {
        guard let redaction = try? attempt(concessions), try isGood(redaction.session) else { return nil }
        return redaction
    }

    /// It is made in a child process, since stand-ins can make servers trap that never did.
    private func attempt(_ concessions: Concessions) throws -> Redaction {
        if ChildProcess.isAvailable {
            let trial = try ChildProcess.runForResult { notes in
                let beat = { notes.beginStep(at: 0) }
                let packed = try redactor.redact(conceding: concessions, beat: beat).packed(beat: beat)
                try notes.send(result: packed.bytes)
                return true
            }
            switch trial.ending {
            case .returned: return try Redaction(packed: trial.result)
            case .trapped(let message): throw Trap(message: message)
            case .threw: break
            }
        }
        do {
            return try redactor.redact(conceding: concessions)
        } catch let runaway as RunawayCascade {
            throw Trap(message: runaway.description)
        }
    }
}
