import EventFormats
import EventStore

/// Says whose each selected event is, and leaves out those that are nobody's.
struct Actors {
    /// Some events that all have an actor.
    struct Events {
        let batch: Batch
        /// The number of each event's actor, within one slice.
        let actors: KeyNumbers
        /// For each table of labels, the number of each event's.
        let labels: [KeyNumbers]
    }

    /// What may hold of a name.
    private enum Flag {
        static var isEmpty: UInt8 { 1 }
        /// A load puts the rows without a stream there, whoever they are from.
        static var isDefaultStream: UInt8 { 2 }
        static var isLeftOut: UInt8 { 4 }
        static func isPlaceholder(_ index: Int) -> UInt8 { 8 << index }
    }

    /// What programs write where they know no name.
    private static let placeholders = ["undefined", "null", #"\N"#]

    let selection: Selection
    /// Picks actors to leave out, by their names.
    var isLeftOut: (@Sendable (_ name: Bytes) throws -> Bool)?
    private let actor: Field
    private let alias: Field?

    init(in analysis: Analysis, actor: String) throws {
        self.actor = try Field(actor)
        alias = try analysis.alias.map { try Field($0) }
        selection = try Selection(analysis)
    }

    /// Passes over the events once for each slice of the actors. Usually there is one.
    ///
    /// - Parameters:
    ///   - types: The only types that matter, or none for all.
    ///   - labels: What the question wants to know about each event, beside its actor. After the first slice
    ///     they have the labels of every selected event, with an actor or without.
    ///   - needsTimes: Whether the question reads the events' times.
    ///   - bytesEach: What the question keeps for each actor.
    ///   - blank: What each thread adds events to.
    ///   - finish: Gets what the threads have made of one slice, and the table of its actors.
    func gather<Gathered: Sendable>(
        types: [String] = [], labels: [KeyTable], needsTimes: Bool = true, bytesEach: Int, into blank: Gathered,
        add: @Sendable (inout Gathered, Events) -> Void, finish: ([Gathered], _ actors: KeyTable) throws -> Void
    ) throws {
        let aliases = try alias.map { try Aliases(of: actor, by: $0, in: selection.analysis) }
        let name = KeyPart.name(actor, orElse: aliases)
        var needs = Selection.Needs(parts: [name] + labels.flatMap(\.parts))
        needs.types = types
        if needsTimes { needs.attributes.insert(.time) }
        let failure = Guarded<(any Error)?>(nil)
        let flags = flags(noting: failure)
        let met = Guarded((flags: UInt8(0), anyActor: false))

        try Slice.forEach(within: selection.analysis.tuning.keyBytes) { slice in
            let actors = KeyTable([name], slice: slice, bytesEach: bytesEach)
            let gathered = PerThread(blank)
            try selection.forEachBatch(needs) { all in
                let names = flags[all]
                var named = all
                named.rows = names.rows(
                    among: aliases?.identifiedRows(of: all) ?? all.rows,
                    without: Flag.isDefaultStream | Flag.isLeftOut | (aliases == nil ? Flag.isEmpty : 0))
                let noteworthy = Self.noteworthyFlags.filter { names.firstRow(among: all.rows, with: $0) != nil }
                met.withLock { $0 = (noteworthy.reduce($0.flags, |), $0.anyActor || named.count > 0) }

                let batch = actors.inSlice(named)
                if batch.count < all.count, slice.index == 0 { for table in labels { _ = try table.numbers(of: all) } }
                guard batch.count > 0 else { return }
                let events = Events(
                    batch: batch, actors: try actors.numbers(of: batch),
                    labels: try labels.map { try $0.numbers(of: batch) })
                gathered.withOwn { add(&$0, events) }
            }
            if let error = failure.withLock({ $0 }) { throw error }
            try finish(gathered.takeAll(), actors)
        }
        let (metFlags, hasActors) = met.withLock { $0 }
        try report(metFlags, hasActors: hasActors)
    }

    private static var noteworthyFlags: [UInt8] {
        [Flag.isDefaultStream] + placeholders.indices.map(Flag.isPlaceholder)
    }

    private func flags(noting failure: Guarded<(any Error)?>) -> ValueFlags {
        let isStream = actor == .stream
        let named = zip(["default"] + Self.placeholders, Self.noteworthyFlags).dropFirst(isStream ? 0 : 1)
            .map { (name: Array($0.utf8), flag: $1) }
        let longest = named.reduce(0) { max($0, $1.name.count) }
        return ValueFlags(of: actor) { [isLeftOut] value -> UInt8 in
            guard let value, !value.isEmpty else { return Flag.isEmpty }
            let flag = value.text.count > longest ? 0 : named.first { value.text.elementsEqual($0.name) }?.flag ?? 0
            do {
                return try isLeftOut?(value.text) == true ? flag | Flag.isLeftOut : flag
            } catch {
                failure.withLock { $0 = error }
                return flag
            }
        }
    }

    private func report(_ flags: UInt8, hasActors: Bool) throws {
        for (index, name) in Self.placeholders.enumerated() where flags & Flag.isPlaceholder(index) != 0 {
            selection.warn(
                .placeholderActor,
                "all events whose \(actor) is '\(name)' count as one actor; to leave them out, test '\(actor)!=\(name)'"
            )
        }
        guard flags & Flag.isDefaultStream != 0 else { return }
        guard hasActors else {
            throw EventStoreError(
                .invalidInput, "All these events are in the stream 'default', which is no actor.", remedy: .actor)
        }
        selection.warn(.defaultStream, "the events in the stream 'default' have no actor, and are left out")
    }
}
