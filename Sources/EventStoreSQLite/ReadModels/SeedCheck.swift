import EventStore

/// Makes sure, before a prune, that a read model's seeds give the rows that its events give.
final class SeedCheck<Tables: TableProjection>: Sendable {
    /// Each check makes all the rows twice. Past this many states, it waits until as many events have gone since the last.
    private static var statesAlwaysChecked: Int { 10_000 }

    private let tables: Tables
    private let uncheckedEvents = Guarded(0)

    private init(_ tables: Tables) { self.tables = tables }

    /// Has the store's prunes keep the seeds' states, and this handle's prunes check them.
    static func enrol(_ tables: Tables, in store: Store) {
        for (index, seed) in tables.seeds.enumerated() {
            let kept = index == 0 ? seed.kept.checked(by: SeedCheck(tables).check) : seed.kept
            store.dependants.keep(kept, for: Tables.name)
            store.dependants.enrol(kept)
        }
    }

    /// The view ends at the new cut.
    @Sendable private func check(_ view: LogView) throws {
        let cut = try view.firstPosition - 1
        guard try tables.flawOfSeeds(in: view) == nil, try isDue(in: view, after: cut) else { return }
        let fromEvents = try ScratchTables(tables)
        let fromStates = try ScratchTables(tables)
        try fromEvents.fill(through: view, seededAt: view.mayHavePruned(fromEvents.filter.query) ? cut : nil)
        try fromStates.fill(through: view, seededAt: view.position)
        let differing = try zip(fromEvents.selections(), zip(fromEvents.digests(), fromStates.digests()))
            .filter { $1.0 != $1.1 }.map(\.0.table.debugDescription)
        guard !differing.isEmpty else { return uncheckedEvents.withLock { $0 = 0 } }
        throw EventStoreError(
            .stillNeeded,
            "The seeds of the read model \(Tables.name) give other rows in \(differing.joined(separator: " and ")) than its "
                + "events through position \(view.position) do, so a rebuild would be wrong. Nothing was pruned. Keep in the "
                + "states all that the rows need, and delete the rows of an entity that has finished.", remedy: .force)
    }

    private func isDue(in view: LogView, after cut: Int) throws -> Bool {
        let states = try tables.seeds.reduce(0) { try $0 + $1.count(view) }
        return uncheckedEvents.withLock { unchecked in
            unchecked += view.position - cut
            return states <= max(Self.statesAlwaysChecked, unchecked)
        }
    }
}
