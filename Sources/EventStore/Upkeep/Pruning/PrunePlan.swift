/// Where a prune cuts, and what it leaves there. Making a plan changes nothing, and may refuse.
struct PrunePlan {
    /// What goes, and what takes its place.
    struct Contents {
        let positions: Range<Int>
        let bases: [BaseState]
        /// No event that has been pruned, now or before, has a later `time`.
        var latestTime: Timestamp?
        var unkeptTags: [String] = []
        var forgetsNames = false
    }

    /// Files of tombstones may take one part in this many of a size limit before they are all merged.
    private static var partsForUnmergedFiles: Int { 4 }

    let contents: Contents
    let merging: TombstoneWriter.Merging
    let outcome: Pruning
    /// The records of the dependants that a forced prune gives up.
    let abandonedFiles: [String]
    /// Whether no event goes, and neither the base states nor the tombstones change.
    let changesNothing: Bool

    init(_ request: PruneRequest, asking dependants: DependantList, pagesInSegment: Int) throws {
        let view = dependants.view
        let first = try view.firstPosition
        let merging: TombstoneWriter.Merging =
            try Self.mergesEverything(for: request.limit, in: view)
            ? .everything(pagesInSegment: pagesInSegment) : .asNeeded(pagesInSegment: pagesInSegment)

        // How far does the limit ask to go?
        let asked = try request.limit.lastPosition(in: view, droppingReserve: request.dropsReserve) { cut in
            try FirstSegment(in: view.log, cutting: Self.contents(through: cut, request, dependants), merging: merging)
        }
        var last = try view.endOfWholeCascades(through: asked)

        // Who has yet to deal with some of those events?
        let holders =
            request.isForced || last < first ? [] : try dependants.holders(before: last, keeping: request.buses)
        if let earliest = holders.map(\.position).min() {
            guard request.stopsShort else {
                throw Self.refusal(
                    holders.map(\.description), through: last,
                    advice: "Let them catch up first. What a forced prune takes, they never get.")
            }
            last = try view.endOfWholeCascades(through: earliest)
        }
        last = max(last, first - 1)

        // With no event to take, a prune at the very cut still brings base states up to date, or drops the tombstones.
        let isAtCut = if case .through(let position) = request.limit.rule { position == first - 1 } else { false }
        let dropsNames = try request.forgetsNames && (view.log.prologue()?.cut.tombstoneFrames ?? 0) > 0
        let hasWork = last >= first || first > 1 && (isAtCut || dropsNames)
        var contents =
            hasWork
            ? try Self.contents(through: last, request, dependants) : Contents(positions: first..<first, bases: [])

        // Whose state would be lost with them?
        let going = Query.all.after(first - 1).through(last)
        let owners = contents.bases.map(\.owner)
        let losses = last < first ? [] : try dependants.losses(of: going, keeping: request.buses, and: owners)
        guard losses.isEmpty || request.isForced else {
            throw Self.refusal(
                losses.map(\.description), through: last,
                advice:
                    "Prune from their apps, with their states kept. After a forced prune they cannot go on, since nothing can "
                    + "make those states again."
            )
        }

        if last >= first, !request.isForced {
            for kept in request.kept { try kept.check?(view.upTo(last)) }
        }

        let (count, latestTime) = try Self.survey(going, in: view)
        contents.latestTime = latestTime
        self.contents = contents
        self.merging = merging
        abandonedFiles = losses.compactMap(\.fileName)
        let hasNewBases = try !Set(owners).isSubset(of: view.baseStates().map(\.owner))
        changesNothing = last < first && !(hasWork && dropsNames) && !hasNewBases
        outcome = Pruning(pruned: count, first: last + 1, heldBy: holders.map(\.description))
    }

    private static func contents(through last: Int, _ request: PruneRequest, _ dependants: DependantList) throws
        -> Contents
    {
        let view = dependants.view
        let first = try view.firstPosition
        var bases: [BaseState] = []
        for base in try request.kept.flatMap({ try $0.states(view.upTo(last)) })
        where !bases.contains(where: { $0.owner == base.owner }) {
            bases.append(base)
        }
        // An earlier base state holds at the new cut as it is, unless some of the events that go are its own.
        let owners = bases.map(\.owner)
        let going = Query.all.after(first - 1).through(last)
        let stranded = try dependants.strandedBases(by: going, keeping: owners).map(\.owner)
        bases += try view.baseStates().filter { old in
            !owners.contains { $0.inherits(old.owner) } && !stranded.contains(old.owner)
        }
        return Contents(
            positions: first..<last + 1, bases: bases,
            unkeptTags: TagRules(joining: request.buses.map(\.record.tagRules)).unkept,
            forgetsNames: request.forgetsNames)
    }

    /// A name may stand in several files of tombstones. Where those are much of a size limit, that waste would cost events.
    private static func mergesEverything(for limit: PruneLimit, in view: LogView) throws -> Bool {
        guard case .bytes(let size) = limit.rule else { return false }
        return try view.log.files.folder.byteCount { $0.hasSuffix(TombstoneFile.suffix) } > size / partsForUnmergedFiles
    }

    /// Counts the events that go, and finds the latest time among them and those that went before.
    private static func survey(_ going: Query, in view: LogView) throws -> (count: Int, latestTime: Timestamp) {
        var latest = try view.latestPrunedTime ?? Timestamp.range.lowerBound
        var count = 0
        var scan = view.scan(going, payloads: false)
        while let run = try scan.next() {
            count += run.count
            run.forEachEvent { latest = max(latest, $0.time) }
        }
        return (count, latest)
    }

    private static func refusal(_ needers: [String], through last: Int, advice: String) -> EventStoreError {
        EventStoreError(
            .stillNeeded,
            "Events through position \(last) are still needed by \(needers.joined(separator: ", and by ")). "
                + "Nothing was pruned. \(advice)", remedy: .force)
    }
}

extension LogView {
    /// No pruned event has a later `time`. Nil if none has been pruned.
    var latestPrunedTime: Timestamp? {
        get throws {
            try wholeSince.map { max(Timestamp(microseconds: $0.microseconds - 1), Timestamp.range.lowerBound) }
        }
    }

    /// The last position of the cascade that holds `position`.
    func endOfCascade(at position: Int) throws -> Int {
        var scan = scan(.all.after(position - 1).through(position), payloads: false)
        return try position + (scan.next()?.first?.cascadeCount ?? 0)
    }

    /// The last position up to `position` after which no cascade goes on.
    func endOfWholeCascades(through position: Int) throws -> Int {
        guard position > 0 else { return 0 }
        var scan = scan(.all.after(position).through(position + 1), payloads: false)
        return try position - (scan.next()?.first?.ordinal ?? 0)
    }
}
