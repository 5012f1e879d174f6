/// Waits for a log to change. Whatever follows a log is a thin adapter over one of these.
///
/// It holds no view while it waits, and each wake-up takes a new one. So once the epoch has moved, the handle lets go of the
/// files that were replaced.
package final class Subscription: Sendable {
    private let store: Store
    /// Nil until the first look, so that a sequence which nobody reads watches nothing.
    private let kept = Guarded<Signal?>(nil)

    package init(to store: Store) { self.store = store }

    /// Calls `look` now, and again after each change to the log, until it finds something. It uses no CPU in between.
    ///
    /// - Returns: Nil once the task is cancelled, or the log or whatever else `look` reads has been closed.
    package nonisolated(nonsending) func first<Value>(_ look: nonisolated(nonsending) () async throws -> Value?)
        async throws
        -> Value?
    {
        let signal = signal
        while !Task.isCancelled {
            // A change between this line and the wait raises the count, so none is missed.
            let seen = signal.count
            do {
                if let found = try await look() { return found }
            } catch  where isEnd(error) {
                break
            }
            await signal.wait(beyond: seen)
        }
        return nil
    }

    /// The same for a thread that may block.
    package func first<Value>(blocking look: () throws -> Value?) throws -> Value? {
        let signal = signal
        while true {
            let seen = signal.count
            do {
                if let found = try look() { return found }
            } catch  where isEnd(error) {
                return nil
            }
            signal.block(beyond: seen)
        }
    }

    private var signal: Signal {
        kept.withLock { kept in
            let signal = kept ?? store.changeWatch.signal()
            kept = signal
            return signal
        }
    }

    private func isEnd(_ error: any Error) -> Bool {
        Task.isCancelled || store.isClosed || (error as? EventStoreError)?.kind == .closed
    }
}

extension EventLog {
    /// Calls `body` at once, and again whenever a matching event has come, or has been confirmed, or the log has been altered, until
    /// the task is cancelled or the log is closed. It is given nil the first time.
    package func onNews(matching query: Query, _ body: (News?) async throws -> Void) async throws {
        var known: [Checkpoint] = []
        _ = try await Subscription(to: store).first { () -> Never? in
            let (news, ends) = try await reading { [known] view in
                let views = view.isReplica ? [view, view.confirmed] : [view]
                let news = try zip(views, known).compactMap { try $0.news(matching: query, since: $1) }
                return (news.first, try views.map { try $0.checkpointInHandle })
            }
            if exchange(&known, with: ends).isEmpty || news != nil { try await body(news) }
            return nil
        }
    }
}
