/// What a prune did.
public struct Pruning: Hashable, Sendable {
    /// How many events were removed.
    public internal(set) var pruned = 0
    /// The first position that is left.
    public internal(set) var first: Int
    /// What made it stop short of its limit, for people: consumers, and timers or effects that are pending.
    public internal(set) var heldBy: [String] = []
}

/// State that is to outlive the events it came from. A prune stores it as a *base state* at the cut.
public struct KeptState: Sendable {
    /// A bus whose servers these are.
    package struct Bus: Sendable {
        package let stream: String
        package let owns: @Sendable (_ stream: Bytes) -> Bool
        /// The position of the oldest request for a timer or an effect that is pending at the end of a view.
        package let oldestPendingWork: @Sendable (LogView) throws -> Int?

        package init(
            stream: String, owns: @escaping @Sendable (Bytes) -> Bool,
            oldestPendingWork: @escaping @Sendable (LogView) throws -> Int?
        ) {
            (self.stream, self.owns, self.oldestPendingWork) = (stream, owns, oldestPendingWork)
        }
    }

    let bus: Bus?
    /// The states at the end of a view.
    let states: @Sendable (LogView) throws -> [BaseState]

    package init(bus: Bus?, states: @escaping @Sendable (LogView) throws -> [BaseState]) {
        (self.bus, self.states) = (bus, states)
    }
}

package struct PruneRequest: Sendable {
    package var limit: PruneLimit
    package var kept: [KeptState]
    /// Whether to go past whatever still needs the events.
    package var isForced = false
    /// Whether a consumer or pending work makes it stop short. If not, that is an error.
    package var stopsShort = true
    /// Who else has yet to deal with some events, each with the last position that it can spare.
    var holders: [(name: String, position: Int)] = []
    /// The folder of a store to copy the events to first.
    package var archive: String?

    package init(_ limit: PruneLimit, keeping kept: [KeptState]) { (self.limit, self.kept) = (limit, kept) }
}

/// Where a prune cuts, and which states it stores there. Making a plan changes nothing, and may refuse.
struct PrunePlan {
    /// The positions that go.
    let positions: Range<Int>
    let bases: [BaseState]
    let outcome: Pruning
    /// Whether no event goes, and no base state is brought up to date either.
    let changesNothing: Bool

    init(_ request: PruneRequest, in view: LogView, folder: Folder) throws {
        let first = try view.firstPosition
        var last = try view.endOfWholeCascades(through: request.limit.lastPosition(in: view, folder: folder))

        let holders =
            request.isForced || last < first ? [] : try Self.holders(before: last, of: request, in: view, folder)
        if let earliest = holders.map(\.position).min() {
            guard request.stopsShort else { throw Self.refusal(holders.map(\.name), through: last) }
            last = try view.endOfWholeCascades(through: earliest)
        }
        positions = first..<max(last + 1, first)

        let going = Query.all.after(first - 1).through(last)
        let (count, strangers) = try Self.survey(going, in: view, buses: request.kept.compactMap(\.bus))
        let renewsBases =
            if case .through(let asked) = request.limit.rule { asked == first - 1 && first > 1 } else { false }
        let (bases, stranded) =
            positions.isEmpty && !renewsBases
            ? ([], []) : try Self.bases(at: view.upTo(positions.upperBound - 1), going, request.kept)
        let losses =
            strangers.map { "the bus that wrote to \($0.debugDescription), whose servers are kept only if it is open" }
            + stranded.map { "the base state of \($0.owner.name), which nothing here can bring up to date" }
        guard losses.isEmpty || request.isForced else { throw Self.refusal(losses, through: last) }
        self.bases = bases
        changesNothing = try positions.isEmpty && Set(bases.map(\.owner)).isSubset(of: view.baseStates().map(\.owner))
        outcome = Pruning(pruned: count, first: positions.upperBound, heldBy: holders.map(\.name))
    }

    /// Who has yet to deal with an event up to `last`, each with the last position that it can spare.
    private static func holders(before last: Int, of request: PruneRequest, in view: LogView, _ folder: Folder) throws
        -> [(name: String, position: Int)]
    {
        var holders = try Cursors(in: folder).positions(in: view).map {
            (name: "the consumer \($0.name.debugDescription), at position \($0.position)", position: $0.position)
        }
        holders += request.holders
        for bus in request.kept.compactMap(\.bus) {
            guard let position = try bus.oldestPendingWork(view) else { continue }
            let name = "a timer or an effect of \(bus.stream.debugDescription), asked for at position \(position)"
            holders.append((name, position - 1))
        }
        return holders.filter { $0.position < last }
    }

    /// Counts the events that go, and names a few streams in which they are cascades of an unknown bus.
    private static func survey(_ going: Query, in view: LogView, buses: [KeptState.Bus]) throws -> (Int, [String]) {
        var (scan, count, strangers) = (view.scan(going, payloads: false), 0, Set<String>())
        while let run = try scan.next() {
            count += run.count
            run.forEachEvent { event in
                guard event.role == .input, strangers.count < 3, !buses.contains(where: { $0.owns(event.streamBytes) })
                else { return }
                strangers.insert(event.stream)
            }
        }
        return (count, strangers.sorted())
    }

    /// The states to store at the end of `cut`, and the earlier ones that would be lost.
    private static func bases(at cut: LogView, _ going: Query, _ kept: [KeptState]) throws -> (
        bases: [BaseState], stranded: [BaseState]
    ) {
        var (bases, stranded) = ([BaseState](), [BaseState]())
        for base in try kept.flatMap({ try $0.states(cut) }) where !bases.contains(where: { $0.owner == base.owner }) {
            bases.append(base)
        }
        let owners = bases.map(\.owner)
        for old in try cut.baseStates() where !owners.contains(where: { $0.inherits(old.owner) }) {
            // If none of the events that go are its own, it holds at the new cut as it is.
            var scan = cut.scan(going.intersection(old.reach).limit(1), payloads: false)
            if try scan.next() == nil { bases.append(old) } else { stranded.append(old) }
        }
        return (bases, stranded)
    }

    private static func refusal(_ needers: [String], through last: Int) -> EventStoreError {
        EventStoreError(
            .stillNeeded,
            "Events through position \(last) are still needed by \(needers.joined(separator: ", and by ")). "
                + "Nothing was pruned.", remedy: .force)
    }
}

extension BaseState {
    /// Matches at least every event that its owner takes.
    var reach: Query { stream.isEmpty ? .all : .stream(stream) }
}

extension LogView {
    func baseStates() throws -> [BaseState] { try log.prologue()?.baseStates() ?? [] }

    /// The last position up to `position` after which no cascade goes on.
    func endOfWholeCascades(through position: Int) throws -> Int {
        guard position > 0 else { return 0 }
        var scan = scan(.all.after(position).through(position + 1), payloads: false)
        return try position - (scan.next()?.first?.ordinal ?? 0)
    }
}
