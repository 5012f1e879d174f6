import EventStore

extension Model {
    /// Takes in all that a view holds after some position that had been read before.
    mutating func learn(
        _ found: [RecordedEvent], after start: Int, in view: LogView, at moment: Moment,
        mayEndWithinCommit: Bool = false
    ) throws {
        let (last, cut) = (view.position, try view.firstPosition - 1)
        try require(possibleCuts.contains(cut), "the log is pruned through \(cut), where no prune cut it")
        try require(cut >= moment.cut || mayLackPrologue, "the log was pruned through \(moment.cut), and now \(cut)")
        try require(last >= moment.end, "the log ends at \(last), but \(moment.end) was acknowledged or seen")
        for record in found {
            let number = Self.number(of: record)
            try require(events.indices.contains(number), "position \(record.position) holds an event never sent")
            let commit = events[number].commit
            try pin(commit, at: record.position - (number - commits[commit].events.lowerBound))
            guard events[number].assigned == nil else { continue }
            try checkSuccession(of: record, commits[commit])
            events[number].assigned = (record.version, record.id, record.recorded)
        }
        try check(found, are: .after(start), in: view, at: moment)
        if !mayEndWithinCommit, let number = log[last] {
            try require(
                commits[events[number].commit].events.last == number, "the log ends within a commit, at \(last)")
        }
        readThrough = max(readThrough, last)
    }

    /// Requires exactly the selected events, in order and unchanged.
    func check(_ found: [RecordedEvent], are selection: Selection, in view: LogView, at moment: Moment) throws {
        try check(found, are: selection, among: view.positions, at: moment)
    }

    func check(_ found: [RecordedEvent], are selection: Selection, among positions: Range<Int>, at moment: Moment)
        throws
    {
        var rest = found[...]
        for position in positions {
            guard let number = log[position] else { throw Violation("position \(position) is a gap") }
            guard selection.includes(events[number].sent, at: position) else { continue }
            if rest.first?.position == position, let record = rest.popFirst() {
                try check(record, is: events[number], at: moment)
            } else {
                try require(events[number].mayBeGone, "\(selection) misses position \(position)")
            }
        }
        try require(rest.isEmpty, "\(selection) also gives position \(rest.first?.position ?? 0)")
    }

    /// Requires the secrets of exactly the selected events that have their data, be they pruned or not.
    ///
    /// - Parameters:
    ///   - first: Where the state's owner began.
    ///   - lossesFrom: The position from which the owner has heard of what repairs lost.
    func check(
        _ state: Secrets, of selection: Selection, from first: Int = 1, through last: Int, lossesFrom: Int = 1,
        at moment: Moment
    ) throws {
        var rest = Array(zip(state.positions, zip(state.texts, state.people)))[...]
        for position in stride(from: first, through: last, by: 1) {
            guard let number = log[position] else { throw Violation("position \(position) is a gap") }
            guard selection.includes(events[number].sent, at: position) else { continue }
            let event = events[number]
            if rest.first?.0 == position, let (secret, person) = rest.popFirst()?.1 {
                try require(secret == event.secret, "a state has other data at \(position)")
                // What was lost and then pruned leaves no trace, so neither does a later erase of it.
                if event.lost != .no, position < lossesFrom { continue }
                try check(person, isThatOf: event, at: position, moment)
                try require(
                    ![event.erased, event.retracted, event.lost].contains { $0.isCertain(at: moment) },
                    "a state remembers position \(position)")
            } else {
                try require(
                    event.erased != .no || event.mayBeGone || amendedEvents.contains(number),
                    "a state misses position \(position)")
            }
        }
        try require(rest.isEmpty, "a state has position \(rest.first?.0 ?? 0) too")
    }

    /// The versions that a stream may be at. There are several only if its last events, or their tombstone, may be lost.
    func versions(of stream: String, through last: Int) -> [Int] {
        var possible: [Int] = []
        for position in stride(from: last, through: 1, by: -1) {
            guard let number = log[position], events[number].sent.stream == stream else { continue }
            if let version = events[number].assigned?.version { possible.append(version) }
            let mayLackTombstone = mayLackPrologue && (position <= highestCut || events[number].retracted != .no)
            if events[number].lost == .no, !mayLackTombstone { return possible }
        }
        return possible + [0]
    }

    /// The events at these positions that are selected, be they pruned or not.
    func events(of selection: Selection, after start: Int, through last: Int) -> [Event] {
        stride(from: start + 1, through: last, by: 1).map(event(at:)).filter { selection.includes($0.sent, at: 1) }
    }

    /// Searches a shared log, and every file under a path, for the secrets of erased and retracted events, and for forgotten values.
    func checkRemovedBytesAreGone(from disk: SimulatedDisk, under path: String?) throws {
        let removed = events.indices.filter {
            events[$0].erased.isCertain(at: now) || events[$0].retracted.isCertain(at: now)
        }
        let blanked = events.indices.filter { isSurelyBlank(events[$0], at: now) }
        let texts =
            removed.map { ($0, events[$0].secret) }
            + (removed + blanked).compactMap { number in events[number].person?.value.map { (number, $0) } }
        guard !texts.isEmpty else { return }
        let secrets = Set(texts.map(\.1))
        let secretsButStrays = Set(texts.filter { !strays.contains($0.0) }.map(\.1))
        for (index, message) in (disk.cluster?.messages ?? []).enumerated() {
            try require(!Self.holds(any: secrets, in: message), "removed bytes are in message \(index + 1)")
        }
        for file in path.map(disk.paths) ?? [] {
            let sought = file.contains("/set-aside/") ? secretsButStrays : secrets
            try require(!Self.holds(any: sought, in: disk[file] ?? []), "removed bytes are in \(file)")
        }
    }

    /// Requires that an answer is of one moment: it shows all that an erase or a retraction removes, or none of it.
    ///
    /// - Parameter shown: The positions whose data it has.
    func checkOneMoment(_ shown: some Sequence<Int>, of selection: Selection, among positions: Range<Int>) throws {
        let shown = Set(shown.compactMap { log[$0] })
        let wanted = Set(positions.filter { selection.includes(event(at: $0).sent, at: $0) }.compactMap { log[$0] })
        // An event that something else may have taken too says nothing about this removal.
        let threats = Dictionary(removals.joined().map { ($0, 1) }, uniquingKeysWith: +)
        for removal in removals {
            let own = removal.filter { wanted.contains($0) && threats[$0] == 1 && events[$0].lost == .no }
            let count = own.count(where: shown.contains)
            try require(
                count == 0 || count == own.count, "an answer shows \(count) of \(own.count) events that went together")
        }
    }

    func event(at position: Int) -> Event {
        guard let number = log[position] else { preconditionFailure("position \(position) has not been read") }
        return events[number]
    }

    private func check(_ record: RecordedEvent, is event: Event, at moment: Moment) throws {
        let (sent, position, id) = (event.sent, record.position, record.id)
        try require(
            record.time == sent.time && record.stream == sent.stream && record.type == sent.type
                && record.tags == sent.tags && record.lineage == sent.lineage && id == sent.id ?? id
                && event.assigned.map { $0 == (record.version, id, record.recorded) } == true,
            "the envelope at position \(position) has changed")
        try require(!event.lost.isCertain(at: moment), "the lost position \(position) is back")
        try require(!event.retracted.isCertain(at: moment), "the retracted position \(position) is back")
        if record.isErased {
            try require(event.erased != .no && record.data == .null, "position \(position) was wrongly erased")
        } else {
            try require(!event.erased.isCertain(at: moment), "the erased data at position \(position) is back")
            try check(record.person, isThatOf: event, at: position, moment)
            try require(
                Self.same(record.data, sent.data.blanked(like: record.data))
                    && Self.same(record.metadata, sent.metadata),
                "the data at position \(position) has changed")
        }
    }

    private func checkSuccession(of record: RecordedEvent, _ commit: Commit) throws {
        let position = record.position
        try require(
            versions(of: record.stream, through: position - 1).contains(record.version - 1),
            "position \(position) has the wrong version, \(record.version)")
        if position == commit.firstPosition, let expected = commit.expectedVersion {
            try require(record.version == expected + 1, "position \(position) was stored against its condition")
        }
        if let before = log[position - 1], events[before].lost == .no, let earlier = events[before].assigned {
            try require(earlier.recorded <= record.recorded, "time runs backward at position \(position)")
        }
    }

    private static func same(_ left: JSON, _ right: JSON) -> Bool {
        left.bytes.withUnsafeBytes { left in right.bytes.withUnsafeBytes { sameBytes(left, $0) } }
    }

    static func holds(any secrets: Set<String>, in bytes: [UInt8]) -> Bool {
        var (offset, capitals) = (0, 0)
        while offset < bytes.count {
            capitals = bytes[offset] &- 65 < 26 ? capitals + 1 : 0
            offset += 1
            guard capitals >= secretLength else { continue }
            if secrets.contains(String(decoding: bytes[offset - secretLength..<offset], as: UTF8.self)) { return true }
        }
        return false
    }
}
