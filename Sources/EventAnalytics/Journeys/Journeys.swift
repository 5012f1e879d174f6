import EventFormats
import EventStore

/// One event of an actor.
struct Act: Sendable {
    /// In microseconds.
    var time: Int
    var actor: UInt32
    /// The number of all else that the question wants to know about the event.
    var label: UInt32
}

/// Works out part of an answer from some of the actors, on one thread.
protocol JourneyCounter: Sendable {
    /// Takes one actor's acts, by time and then by position. There is at least one, and they are valid during the call.
    mutating func add(_ acts: UnsafeBufferPointer<Act>)
}

/// What each actor did and when, at 16 bytes an event, whatever the order of appending.
struct Journeys {
    /// Actors are dealt into this many piles, each of which one core can sort within its own cache.
    fileprivate static var piles: Int { 64 }

    let labels: KeyTable
    var actors: Actors

    var selection: Selection { actors.selection }

    /// - Parameter parts: What the question wants to know about each event, beside its actor and its time.
    init(in analysis: Analysis, actor: String, labelledBy parts: [KeyPart]) throws {
        actors = try Actors(in: analysis, actor: actor)
        labels = KeyTable(parts, isExact: true)
    }

    /// Shows every actor to one of several counters, and returns those.
    ///
    /// - Parameters:
    ///   - types: The only types that matter, or none for all.
    ///   - makeCounter: Called once, when `labels` has the label of every selected event, with an actor or without.
    func count<Counter: JourneyCounter>(types: [String] = [], _ makeCounter: () throws -> Counter) throws -> [Counter] {
        var all = [Counter]()
        try count(types: types, makeCounter) { counters, _ in all += counters }
        return all
    }

    /// The same a slice of the actors at a time. `finish` gets its counters, and the table that their actors' numbers are from.
    func count<Counter: JourneyCounter>(
        types: [String], _ makeCounter: () throws -> Counter, finish: ([Counter], _ actors: KeyTable) throws -> Void
    ) throws {
        var blank = Counter?.none
        try actors.gather(types: types, labels: [labels], bytesEach: 0, into: [Piece]()) { pieces, events in
            pieces.append(Piece(events))
        } finish: { shares, actors in
            let pieces = shares.joined().sorted { $0.order < $1.order }
            let start = try blank ?? makeCounter()
            blank = start
            let actorCount = actors.count
            let counters = try Array(0..<Self.piles).mapInParallel { pile in
                var counter = start
                Self.forEachActor(in: pieces.map { $0[pile] }, actorCount: actorCount) { counter.add($0) }
                return counter
            }
            try finish(counters, actors)
        }
    }

    /// Sorts one pile by actor, and each actor's acts by time. Both sorts keep equals in the order of the log.
    private static func forEachActor(
        in pile: [ArraySlice<Act>], actorCount: Int, _ body: (UnsafeBufferPointer<Act>) -> Void
    ) {
        // A counting sort: `ends` first holds counts, then where each actor's acts go, and at last where they end.
        var ends = [Int](repeating: 0, count: actorCount / piles + 1)
        for acts in pile { for act in acts { ends[Int(act.actor) / piles] &+= 1 } }
        let total = ends.turnCountsIntoStarts()
        var sorted = [Act](repeating: Act(time: 0, actor: 0, label: 0), count: total)
        for acts in pile { for act in acts { sorted[ends.takePlace(at: Int(act.actor) / piles)] = act } }

        sorted.withUnsafeMutableBufferPointer { all in
            var start = 0
            for end in ends where end > start {
                var own = UnsafeMutableBufferPointer(rebasing: all[start..<end])
                if (1..<own.count).contains(where: { own[$0].time < own[$0 - 1].time }) {
                    own.sort { $0.time < $1.time }
                }
                body(UnsafeBufferPointer(own))
                start = end
            }
        }
    }
}

/// The acts of one batch, dealt into piles by actor.
private struct Piece: Sendable {
    /// Puts the pieces in the order of the log.
    let order: Int
    private let acts: [Act]
    private let ends: [Int]

    init(_ events: Actors.Events) {
        var ends = [Int](repeating: 0, count: Journeys.piles)
        for actor in events.actors.all { ends[Int(actor) % Journeys.piles] &+= 1 }
        let total = ends.turnCountsIntoStarts()
        let times = events.batch.times()
        let labels = events.labels[0]
        acts = [Act](unsafeUninitializedCapacity: total) { acts, filled in
            for (event, actor) in events.actors.all.enumerated() {
                let place = ends.takePlace(at: Int(actor) % Journeys.piles)
                acts.initializeElement(at: place, to: Act(time: times[event], actor: actor, label: labels[event]))
            }
            filled = total
        }
        order = events.batch.origin + events.batch.rows[0]
        self.ends = ends
    }

    subscript(pile: Int) -> ArraySlice<Act> { acts[(pile == 0 ? 0 : ends[pile - 1])..<ends[pile]] }
}
