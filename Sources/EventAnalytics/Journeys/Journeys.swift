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

    let selection: Selection
    let labels: KeyTable
    /// Picks actors to leave out, by their names.
    var isLeftOut: (@Sendable (_ name: Bytes) throws -> Bool)?
    private let actor: Field
    private let alias: Field?

    /// - Parameter parts: What the question wants to know about each event, beside its actor and its time.
    init(in analysis: Analysis, actor: String, labelledBy parts: [KeyPart]) throws {
        self.actor = try Field(actor)
        alias = try analysis.alias.map { try Field($0) }
        selection = try Selection(analysis)
        labels = KeyTable(parts)
    }

    /// Shows every actor to one of several counters, and returns those.
    ///
    /// - Parameters:
    ///   - types: The only types that matter, or none for all.
    ///   - makeCounter: Called once, when `labels` has the label of every selected event, with an actor or without.
    func count<Counter: JourneyCounter>(types: [String] = [], _ makeCounter: () throws -> Counter) throws -> [Counter] {
        var needs = Selection.Needs(parts: labels.parts)
        needs.types = types
        needs.attributes.insert(.time)
        let aliases = try alias.map { try Aliases(of: actor, by: $0, in: selection.analysis) }
        if let alias {
            needs.attributes.formUnion([.field(actor), .field(alias)])
        } else {
            needs.required.insert(actor, at: 0)
        }

        let failure = Guarded<(any Error)?>(nil)
        let metDefaultStream = Guarded(false)
        var hasActors = false
        var blank = Counter?.none
        var counters = [Counter]()
        try Slice.forEach(within: selection.analysis.tuning.keyBytes) { slice in
            let actors = KeyTable(
                [actor, alias].compactMap { $0.map(KeyPart.name) }, slice: slice,
                renaming: renaming(
                    after: aliases?.renaming ?? KeyTable.leavingOutEmpty, noting: failure, metDefaultStream))
            let pieces = try gather(needs, by: actors)
            if let error = failure.withLock({ $0 }) { throw error }
            let start = try blank ?? makeCounter()
            let actorCount = actors.count
            blank = start
            hasActors = hasActors || actorCount > 0
            counters += try Array(0..<Self.piles).mapInParallel { pile in
                var counter = start
                Self.forEachActor(in: pieces.map { $0[pile] }, actorCount: actorCount) { counter.add($0) }
                return counter
            }
        }
        if metDefaultStream.withLock({ $0 }) {
            guard hasActors else {
                throw EventStoreError(
                    .invalidInput, "All these events are in the stream 'default', which is no actor.", remedy: .actor)
            }
            selection.warn(.defaultStream, "the events in the stream 'default' have no actor, and are left out")
        }
        return counters
    }

    private func renaming(
        after first: @escaping KeyTable.Renaming, noting failure: Guarded<(any Error)?>,
        _ metDefaultStream: Guarded<Bool>
    )
        -> KeyTable.Renaming
    {
        // A load puts the rows without a stream there, whoever they are from.
        let defaultStream = actor == .stream ? Self.key(of: "default") : []
        return { [isLeftOut] given in
            guard let key = first(given) else { return nil }
            if key.count == defaultStream.count, key.elementsEqual(defaultStream) {
                metDefaultStream.withLock { $0 = true }
                return nil
            }
            guard let isLeftOut else { return key }
            do {
                return try isLeftOut(ValueKey.values(in: key)[0].text) ? nil : key
            } catch {
                failure.withLock { $0 = error }
                return nil
            }
        }
    }

    /// The acts of each batch, in the order of the log.
    private func gather(_ needs: Selection.Needs, by actors: KeyTable) throws -> [Piece] {
        let pieces = Guarded<[Piece]>([])
        try selection.forEachBatch(needs) { [labels] batch in
            let piece = Piece(batch, actors: try actors.keys(of: batch), labels: try labels.keys(of: batch))
            pieces.withLock { $0.append(piece) }
        }
        for name in ["undefined", "null", #"\N"#]
        where Self.key(of: name).withUnsafeBytes({ key in actors.withKeys { $0.find(key) != nil } }) {
            selection.warn(
                .placeholderActor,
                "all events whose \(actor) is '\(name)' count as one actor; to leave them out, test '\(actor)!=\(name)'"
            )
        }
        return pieces.withLock { $0 }.sorted { $0.origin < $1.origin }
    }

    private static func key(of name: String) -> [UInt8] {
        var key = ByteBuffer()
        name.withBytes { ValueKey.write(Field.Value(kind: .string, text: $0), to: &key) }
        return key.copyBytes()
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
    let origin: Int
    private let acts: [Act]
    private let ends: [Int]

    init(_ batch: Batch, actors: BatchKeys, labels: BatchKeys) {
        var ends = [Int](repeating: 0, count: Journeys.piles)
        for (actor, count) in zip(actors.numbers, actors.counts) where actor != BatchKeys.none {
            ends[Int(actor) % Journeys.piles] += Int(count)
        }
        let total = ends.turnCountsIntoStarts()
        let acts = [Act](unsafeUninitializedCapacity: total) { acts, filled in
            var event = 0
            for page in batch.rows.pages(of: 2048) {
                for time in batch[.time].numbers(at: page) {
                    defer { event &+= 1 }
                    let actor = actors[event]
                    guard actor != BatchKeys.none else { continue }
                    let place = ends.takePlace(at: Int(actor) % Journeys.piles)
                    acts.initializeElement(at: place, to: Act(time: time, actor: actor, label: labels[event]))
                }
            }
            filled = total
        }
        origin = batch.origin
        self.acts = acts
        self.ends = ends
    }

    subscript(pile: Int) -> ArraySlice<Act> { acts[(pile == 0 ? 0 : ends[pile - 1])..<ends[pile]] }
}

extension [Int] {
    /// Returns the sum of the counts.
    fileprivate mutating func turnCountsIntoStarts() -> Int {
        var total = 0
        for index in indices { total += exchange(&self[index], with: total) }
        return total
    }

    @inline(__always) fileprivate mutating func takePlace(at index: Int) -> Int {
        let place = self[index]
        self[index] = place &+ 1
        return place
    }
}
