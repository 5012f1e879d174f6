import EventBus
import EventFormats
import EventStore

/// What the general commands need to know of the app whose servers this program runs.
struct HostedApp: Sendable {
    /// An app's state, as `stats` shows it.
    struct Summary {
        /// Heads the app's part, and is the key of its counts in JSON.
        let name: String
        let counts: [(key: String, value: JSON)]
        /// Figures that stand beside the counts in JSON.
        let outcomes: [(key: String, value: JSON)]
        /// Labels and values for people. There are none if the app has never been used in this store.
        let figures: [[String]]
    }

    /// The events that the servers answer.
    let requests: LoadOptions.Requests
    /// The servers in their initial states.
    let servers: @Sendable () throws -> ServerSet
    /// What a prune must keep.
    let keptStates: @Sendable () throws -> [KeptState]
    /// What takes an erase's target out of those states. It is given nil if only some fields go.
    let amendments: @Sendable (EraseTarget?) -> [Amendment]
    /// Why the request that began a cascade was refused, if it was.
    let refusal: @Sendable (_ cascade: [Message]) throws -> String?
    /// What would be left broken if the events that match were removed, and the tag that takes all of it.
    let partlyRemoved: @Sendable (Query, LogView) throws -> (name: String, tag: String)?
    let summary: @Sendable (LogView) throws -> Summary

    /// It keeps no input aside. No command exports a crashed session, and whoever began a load still has its rows.
    func bus(on store: Store) throws -> BlockingBus { BlockingBus(store, servers: try servers(), keepsInputs: false) }
}
