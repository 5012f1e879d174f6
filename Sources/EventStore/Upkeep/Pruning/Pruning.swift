/// What a prune did.
public struct Pruning: Hashable, Sendable {
    /// How many events were removed.
    public internal(set) var pruned = 0
    /// The first position that is left.
    public internal(set) var first = 1
    /// What made it stop short of its limit, for people: consumers, read models, and timers or effects that are pending.
    public internal(set) var heldBy: [String] = []
    /// For ``PruneLimit/before(_:)``: how many events from before that time are left. A prune takes only the log's
    /// beginning, so those that came after a younger event stay.
    public internal(set) var olderLeft = 0
}

package struct PruneRequest: Sendable {
    package var limit: PruneLimit
    package var kept: [KeptState]
    /// Whether to go past whatever still needs the events.
    package var isForced = false
    /// Whether a consumer, a read model or pending work makes it stop short. If not, that is an error.
    package var stopsShort = true
    package var forgetsNames = false
    /// Set for a size that has no room for the store's reserve, which then goes too.
    var dropsReserve = false
    /// The folder of a store to copy the events to first.
    package var archive: String?

    package init(_ limit: PruneLimit, keeping kept: [KeptState]) {
        self.limit = limit
        self.kept = kept
    }

    var buses: [KeptState.Bus] { kept.compactMap(\.bus) }
}
