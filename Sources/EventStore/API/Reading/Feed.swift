/// Hands out the events of a query in order, once each, from one view after another.
///
/// What it has handed out cannot be taken back. So if an alteration overtakes it, it goes on where it was in a later view,
/// and fails only if the events that are next have been pruned.
///
/// Sendable because one task or thread drives it, and waits while another thread does its blocking work.
package final class Feed: @unchecked Sendable {
    /// Every matching event up to here has been handed out, if the query runs forward.
    package private(set) var position: Int
    /// Set by a caller that pays to come back for each run. It then gets more of them at once from `nextIfReady`.
    var readiesMore = false

    /// Is shown what has yet to be handed out, in each view, and may refuse it.
    var check: (@Sendable (Query, LogView) throws -> Void)?

    /// Whether it leaves out what waits in a replica's outbox. A follower must, since it could not take those events back.
    package var isConfirmedOnly: Bool
    /// The last confirmed position of its current or last view.
    package private(set) var confirmedPosition = 0

    private let store: Store
    private let follows: Bool
    /// What has yet to be handed out. Nil if nothing has.
    private var rest: Query?
    private var current: (scan: Scan, log: LogReader)?
    /// Whether it is bound to a beginning, having handed something out or come to the end of a view.
    private var hasBegun = false

    /// - Parameter follows: Whether it goes on past the end of its first view.
    package init(_ query: Query, of store: Store, follows: Bool) {
        self.store = store
        self.follows = follows
        isConfirmedOnly = follows
        rest = query
        position = query.lowerPosition
    }

    package var isFinished: Bool { rest == nil }

    /// Whether the last call came to the end of a view, so that the next one takes another.
    var isBetweenViews: Bool { current == nil }

    /// The next run of the current view, or nil at its end. A follower's next call then takes the latest view.
    package func next() throws -> EventRun? {
        try store.requireOpen()
        if let log = current?.log {
            do {
                return handOut(try current?.scan.next())
            } catch  where log.mayBlameAlteration(for: error) {
                // A later view may have other events at the positions that were waiting.
                if log.position > log.confirmedPosition { throw error }
                isConfirmedOnly = true
                current = nil
            }
        }
        guard let query = rest else { return nil }
        return handOut(try store.read { try begin(query, in: isConfirmedOnly ? $0.confirmed : $0) })
    }

    /// The next run, if that takes no reading and no waiting.
    func nextIfReady() -> EventRun? {
        guard let run = current?.scan.nextIfReady() else {
            return current?.scan.isFinished == true ? handOut(nil) : nil
        }
        return note(run)
    }

    /// Returns the view's first run. Until that is handed out, it does no harm to begin again.
    private func begin(_ query: Query, in view: LogView) throws -> EventRun? {
        if !hasBegun {
            try view.warnIfPruned(query)
        } else if follows {
            try view.requireUnpruned(query, for: "The follower", advice: "It fell too far behind.")
        } else if try view.mayHavePruned(query) {
            throw EventStoreError(
                prunedWhileReading: try query.isBackward ? view.firstPosition - 1 : query.lowerPosition + 1)
        }
        try check?(query, view)
        if query.maximumCount == .max, !follows || !hasBegun { try view.log.holdFiles() }
        var scan = view.scan(query)
        if readiesMore { scan.jobBytes *= 2 }
        let run = try scan.next()

        let bounded = query.after(try view.firstPosition - 1)
        rest = follows ? bounded : bounded.through(view.position)
        current = (scan, view.log)
        confirmedPosition = view.confirmedPosition
        hasBegun = true
        return run
    }

    private func handOut(_ run: EventRun?) -> EventRun? {
        if let run {
            if readiesMore { current?.scan.readyMore() }
            return note(run)
        }
        guard let end = current.take()?.log.position, let query = rest else { return nil }
        if query.maximumCount > 0 { position = max(position, min(end, query.upperPosition)) }
        rest = follows && end < query.upperPosition && query.maximumCount > 0 ? query.after(end) : nil
        return nil
    }

    private func note(_ run: EventRun) -> EventRun {
        position = run[run.count - 1].position
        rest?.pass(run.count, through: position)
        return run
    }
}
