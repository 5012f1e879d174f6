import Observation

/// A value that is computed from a log, and kept up to date on the main actor for as long as it lives.
///
/// ```swift
/// @State private var seats = log.live(Seats(course: "42"))
///
/// var body: some View { Text(seats.value.map { "\($0.free) free" } ?? "Loading") }
/// ```
///
/// It follows the commits of every process, skips to the latest if it falls behind, and uses no CPU while it waits.
@MainActor @Observable public final class LiveValue<Value: Sendable> {
    /// Nil until it has first been computed.
    public private(set) var value: Value?
    /// Why the last try failed, or nil if it did not. The value is then the last good one, or nil once an erase, a
    /// forgetting or a retraction has come after that. Each change to the log brings another try.
    public private(set) var error: (any Error)?
    /// The position of the log through which the value is known to be right.
    public private(set) var position = 0

    @ObservationIgnored private var following: Task<Void, Never>?

    /// - Parameter look: Computes the value for the log as it is now. If told that there is one, it may return nil for no change.
    package init(
        following log: EventLog,
        look: @escaping @Sendable (_ hasValue: Bool) async throws -> (value: Value?, position: Int)
    ) {
        following = Task { [weak self] in
            var lastGood: Checkpoint?
            _ = try? await Subscription(to: log.store).first { () -> Never? in
                do {
                    let before = try await log.reading { try $0.checkpointInHandle }
                    let found = try await look(lastGood != nil)
                    lastGood = before
                    self?.take(found.value, at: found.position)
                } catch {
                    self?.error = error
                    if Task.isCancelled || (error as? EventStoreError)?.kind == .closed { throw error }
                    if let seen = lastGood, (try? await log.reading { try $0.hasRemovals(since: seen) }) == true {
                        lastGood = nil
                        self?.value = nil
                    }
                }
                return nil
            }
        }
    }

    deinit { following?.cancel() }

    /// Each assignment redraws the views that have read that property.
    private func take(_ changed: Value?, at end: Int) {
        if let changed { value = changed }
        if error != nil { error = nil }
        if position != end { position = end }
    }
}

extension EventLog {
    /// A projection, kept up to date for a view.
    @MainActor public func live<State: Projection>(_ initial: State) -> LiveValue<State> {
        let kept = Guarded(Projector(ProjectionFold(initial)))
        return LiveValue(following: self) { [self] hasValue in
            let before = kept.withLock { $0 }
            let after = try await caughtUp(before)
            kept.withLock { $0 = after }
            return (hasValue && after.changeCount == before.changeCount ? nil : after.fold.state, after.position)
        }
    }

    /// The events that match a query, kept up to date for a view. They are all read again for each new one, so give it a limit.
    @MainActor public func live(_ query: Query) -> LiveValue<[RecordedEvent]> {
        live(matching: query) { [self] in try await reading { (try $0.events(query).map(\.detached), $0.position) } }
    }

    /// Computes a value again whenever a matching event has come or the log has been altered.
    @MainActor package func live<Value>(
        matching query: Query, _ compute: @escaping @Sendable () async throws -> (value: Value, position: Int)
    ) -> LiveValue<Value> {
        let known = Guarded<Checkpoint?>(nil)
        return LiveValue(following: self) { [self] hasValue in
            let (isCurrent, end) = try await reading { view in
                // A prune is no news, but it takes events out of a query's answer.
                let isCurrent = try known.withLock { $0 }.map {
                    try view.news(matching: query, since: $0) == nil && view.log.informed($0) == nil
                }
                return (hasValue && isCurrent == true, try view.checkpointInHandle)
            }
            let found = isCurrent ? nil : try await compute()
            known.withLock { $0 = end }
            return (found?.value, found?.position ?? end.position)
        }
    }
}
