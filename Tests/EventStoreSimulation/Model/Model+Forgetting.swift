import EventStore

/// Personal values. Nobody is readmitted, so once a subject is forgotten, its values are blank in earlier and later events.
extension Model {
    /// Mostly one of the few subjects that are current, and at times one that may have been forgotten.
    func pickSubject(_ dice: inout Dice) -> String {
        "person-\(dice.oneIn(4) ? dice.below(subjects.count + 1) : subjects.count + dice.below(2))"
    }

    /// Returns the subject's events that are surely in the log.
    mutating func beginForgetting(_ subject: String) -> [Int] {
        subjects[subject] = subjects[subject] ?? .maybe
        return events.indices.filter {
            events[$0].person?.subject == subject && commits[events[$0].commit].firstPosition != nil
        }
    }

    mutating func finishForgetting(_ subject: String, in stored: [Int], foundAny: Bool) {
        settle(\.forgotten, of: stored)
        if subjects[subject] == .maybe { subjects[subject] = .since(tick) }
        if !foundAny { strays.formUnion(events.indices.filter { events[$0].person?.subject == subject }) }
    }

    /// Damage may take the record of a forgetting, after which new values are stored again.
    func isSurelyBlank(_ event: Event, at moment: Moment) -> Bool {
        guard let subject = event.person?.subject else { return false }
        return event.forgotten.isCertain(at: moment)
            || !wasEverDamaged && subjects[subject]?.isCertain(at: moment) == true
    }

    func check(_ found: Personal<String>?, isThatOf event: Event, at position: Int, _ moment: Moment) throws {
        guard let subject = found?.subject, found?.value == nil else {
            try require(found == event.person, "the personal value at position \(position) has changed")
            return try require(!isSurelyBlank(event, at: moment), "the forgotten value at position \(position) is back")
        }
        try require(
            subject == event.person?.subject && subjects[subject] != nil, "position \(position) was wrongly blanked")
    }
}
