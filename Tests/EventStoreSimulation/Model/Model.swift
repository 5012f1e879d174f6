import EventStore

/// Everything that was ever sent to a store, and what the store has since said of it.
///
/// A commit whose append did not return may be in the log or not. Once anyone has seen it, or been told that it is
/// stored, it is pinned to its positions for good.
struct Model {
    /// Whether an event has been erased, retracted, or lost to damage.
    enum Fate: Equatable {
        case no
        case maybe
        /// A read that began before this tick of the model may still find the event as it was.
        case since(Int)

        func isCertain(at moment: Moment) -> Bool {
            if case .since(let tick) = self { tick <= moment.tick } else { false }
        }
    }

    /// What was certain when a read began.
    struct Moment {
        let tick: Int
        var end: Int
        let cut: Int
    }

    var isShared = false

    struct Event {
        /// Its time, plus its place in a cascade, is its number in `events`. An erase leaves both in place.
        let sent: NewEvent
        let secret: String
        var person: Personal<String>?
        let commit: Int
        /// What the store assigned, from the first time that the event was read.
        var assigned: (version: Int, id: String, recorded: Timestamp)?
        var erased = Fate.no
        var retracted = Fate.no
        var lost = Fate.no
        var forgotten = Fate.no
        var hasFreedID = false

        /// Whether a read may lack it, though it has not been pruned.
        var mayBeGone: Bool { lost != .no || retracted != .no }
    }

    struct Commit {
        enum Outcome { case running, unknown, stored, refused }

        let events: Range<Int>
        let hasIDs: Bool
        /// Whether only its inputs are sent, to a bus that must add the rest.
        var isForBus = false
        /// The condition on its first event's stream.
        var expectedVersion: Int?
        var outcome = Outcome.running
        var firstPosition: Int?
    }

    static var secretLength: Int { 16 }

    var events: [Event] = []
    var commits: [Commit] = []
    /// The number of the event at each position that is pinned.
    private(set) var log: [Int: Int] = [:]
    /// The highest position that is pinned.
    private(set) var end = 0
    /// Every position up to here has been read.
    var readThrough = 0
    /// The events of each erase that began and did not return.
    var doubtfulErasures: [[Int]] = []
    var doubtfulRetractions: [[Int]] = []
    /// The events that an erase may have taken out of the base states, whether or not it went on.
    var amendedEvents: Set<Int> = []
    /// Those that a forgetting has been tried for.
    var subjects: [String: Fate] = [:]
    /// The log has surely been pruned through here.
    var cut = 0
    /// Where any prune has meant to cut.
    var possibleCuts: Set<Int> = [0]
    /// Counts prunes and retractions.
    var removalsBegun = 0
    /// Pruned and retracted events whose ids no later event has taken.
    var freedIDs: [Int] = []
    /// The events that each erase or retraction set out to remove. No answer may show only some of one.
    var removals: [[Int]] = []
    /// The events of erases that found nothing in the log. Bytes that were set aside may hold them, if too little of those
    /// can be read to tell.
    var strays: Set<Int> = []
    /// Set for good once damage may have taken tombstones, base states or the record of the cut.
    var mayLackPrologue = false
    var wasEverDamaged = false
    /// From when a segment is harmed until a repair returns.
    var isDamaged = false
    var tick = 0

    var now: Moment { Moment(tick: tick, end: end, cut: cut) }

    static func number(of record: RecordedEvent) -> Int { Int(record.time.microseconds) + record.ordinal }

    /// Invents a commit: mostly small, at times of many events or of several frames, at times a cascade.
    mutating func plan(withIDs: Bool, _ dice: inout Dice) -> Int {
        let isHuge = dice.oneIn(80)
        let count = isHuge ? 4 : dice.oneIn(25) ? dice.within(30...200) : dice.within(1...4)
        let cascadeStream = !withIDs && dice.oneIn(8) ? dice.pick(Selection.streams) : nil
        for index in 0..<count {
            let secret = dice.letters(Self.secretLength)
            let filler = String(repeating: "filler ", count: isHuge ? 4000 : dice.below(count > 4 ? 2 : 60))
            let person = dice.oneIn(3) ? Personal(dice.letters(Self.secretLength), about: pickSubject(&dice)) : nil
            let who: JSON = person.map { ["$personal": JSON($0.subject), "value": JSON($0.value ?? "")] } ?? .null
            var event = NewEvent(
                type: dice.pick(Selection.types), stream: cascadeStream ?? dice.pick(Selection.streams),
                data: ["secret": "\(secret)", "text": "\(filler)", "who": who],
                id: withIDs ? "id-\(events.count)" : nil,
                time: Timestamp(microseconds: Int64(events.count - (cascadeStream == nil ? 0 : index))),
                tags: Selection.tags.filter { dice.oneIn($0 == "rare" ? 40 : 4) }.sorted(),
                metadata: dice.oneIn(4) ? ["copy": "\(secret)"] : [:])
            if withIDs, index == 0, !freedIDs.isEmpty, dice.oneIn(2) {
                let earlier = events[freedIDs.removeLast()].sent
                (event.stream, event.id) = (earlier.stream, earlier.id)
            }
            if cascadeStream != nil { event.lineage = index == 0 ? .input : Lineage(role: .derived, sender: "Server") }
            events.append(Event(sent: event, secret: secret, person: person, commit: commits.count))
        }
        commits.append(Commit(events: events.count - count..<events.count, hasIDs: withIDs))
        return commits.count - 1
    }

    /// Invents inputs for the bus, at times enough to be worth a snapshot, and foresees the answer to each.
    mutating func planCascades(withIDs: Bool, _ dice: inout Dice) throws -> Int {
        let first = events.count
        for _ in 0..<(dice.oneIn(40) ? 110 : dice.within(1...3)) {
            let time = Timestamp(microseconds: Int64(events.count))
            let input = Desk.asked(secret: dice.letters(Self.secretLength))
            for (ordinal, event) in sequence(first: input, next: \.answer).enumerated() {
                var sent = try NewEvent(event, stream: Desk.stream)
                (sent.time, sent.id) = (time, withIDs && ordinal == 0 ? "id-\(events.count)" : nil)
                sent.lineage = ordinal == 0 ? .input : Lineage(role: .derived, sender: Clerk.name)
                events.append(Event(sent: sent, secret: event.secret, commit: commits.count))
            }
        }
        commits.append(Commit(events: first..<events.count, hasIDs: withIDs, isForBus: true))
        return commits.count - 1
    }

    func batch(of commit: Int) throws -> EventBatch {
        let all = events[commits[commit].events].map(\.sent)
        return try EventBatch(commits[commit].isForBus ? all.filter { $0.lineage == .input } : all)
    }

    func firstStream(of commit: Int) -> String { events[commits[commit].events.lowerBound].sent.stream }

    mutating func refuse(_ commit: Int) throws {
        try require(commits[commit].firstPosition == nil, "a commit that is in the log was refused")
        commits[commit].outcome = .refused
    }

    mutating func acknowledge(_ commit: Int, _ receipt: Receipt) throws {
        let count = commits[commit].events.count
        let inputs = events[commits[commit].events].count { !$0.sent.lineage.role.isFromServer }
        try require(
            receipt.appended + receipt.duplicates == inputs && receipt.appended * receipt.duplicates == 0,
            "a commit of \(count) events got \(receipt)")
        commits[commit].outcome = .stored
        if receipt.appended > 0 { try pin(commit, at: receipt.position - count + 1) }
    }

    mutating func pin(_ commit: Int, at first: Int) throws {
        if let known = commits[commit].firstPosition {
            return try require(known == first, "the commit at position \(known) is also at \(first)")
        }
        try require(commits[commit].outcome != .refused, "a refused commit is at position \(first)")
        for (position, number) in zip(first..., commits[commit].events) {
            try require(log.updateValue(number, forKey: position) == nil, "position \(position) was used twice")
            end = max(end, position)
        }
        commits[commit].firstPosition = first
    }
}
