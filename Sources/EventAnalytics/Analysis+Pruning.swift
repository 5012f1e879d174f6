import EventFormats
import EventStore

extension Analysis {
    /// Where the answers about a pruned log begin.
    public struct Beginning: Hashable, Sendable {
        /// The first position that has not been pruned.
        public let position: Int
        /// No event from this time on has been pruned.
        ///
        /// An earlier version's prune kept no times. After one, this is when the first event left was recorded.
        public let time: Timestamp
    }

    /// Nil if no pruned event can have matched the query, so that the answers lack nothing.
    public func beginning() throws -> Beginning? {
        let query = try upcasts.widening(filter.query)
        guard try view.mayHavePruned(query), let time = try view.wholeSince, query.since < time.microseconds else {
            return nil
        }
        return Beginning(position: try view.firstPosition, time: time)
    }

    /// An answer for "the last 90 days" that covers only 30 would pass for a whole one.
    func requireWholeRange() throws {
        let query = filter.query
        guard query.since > .min || query.lowerPosition > 0 || namesFirstPosition, let beginning = try beginning()
        else {
            return
        }
        throw EventStoreError(
            .pruned,
            "The question reaches events that have been pruned. The log can answer from \(beginning.time) on, or after "
                + "position \(beginning.position - 1).")
    }

    /// An actor whose first events have been pruned would pass for a new one. The log remembers the names of streams, so
    /// this tells those apart. For any other actor, only the question can say what counts as new.
    ///
    /// - Returns: Whether the stream of this name began before the cut. Nil if no actor did.
    func streamsFromBeforeCut(actor: String) throws -> (@Sendable (_ name: Bytes) throws -> Bool)? {
        try requireWholeRange()
        guard let beginning = try beginning() else { return nil }
        guard try Field(actor) == .stream, try view.knowsPrunedNames else {
            throw EventStoreError(
                .pruned,
                "Earlier events have been pruned, so the log cannot tell which values of \(actor) are new. Give the time "
                    + "from which an actor counts as new: \(beginning.time) or later.", remedy: .since)
        }
        return { [view] name in try view.mayHavePruned(.stream(name.text)) }
    }
}
