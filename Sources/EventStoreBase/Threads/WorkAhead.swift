import Dispatch

/// Has other cores work ahead of one thread, which then takes the results in order.
///
/// The taker never waits for a core to come free. It does a piece itself if nobody has begun it, and while another thread
/// finishes that one, it gets on with later ones. Pieces that are not begun when it goes are dropped.
package final class WorkAhead<Value: Sendable>: Sendable {
    private final class Piece: Sendable {
        let result = Guarded<Result<Value, any Error>?>(nil)
        let finishing = DispatchSemaphore(value: 0)
    }

    private typealias Task = (piece: Piece, work: @Sendable () throws -> Value)

    private struct State {
        var untaken: [Piece] = []
        var unbegun: [Task] = []
        var helperCount = 0
    }

    private let state = Guarded(State())
    private let helperLimit: Int

    /// - Parameter threads: The most threads that work at once, with the taker's.
    package init(threads: Int = Executor.coreCount) { helperLimit = min(threads, Executor.coreCount) - 1 }

    deinit { state.withLock { $0.unbegun = [] } }

    /// How many results have yet to be taken.
    package var count: Int { state.withLock { $0.untaken.count } }

    package func add(_ work: @escaping @Sendable () throws -> Value) {
        let piece = Piece()
        let needsHelper = state.withLock { state in
            state.untaken.append(piece)
            state.unbegun.append((piece, work))
            guard state.helperCount < helperLimit else { return false }
            state.helperCount += 1
            return true
        }
        if needsHelper { Executor.start { [state] in while Self.doOne(of: state, asHelper: true) {} } }
    }

    /// The result of the oldest piece, or nil if all have been taken.
    package func next() throws -> Value? {
        guard let piece = state.withLock({ $0.untaken.isEmpty ? nil : $0.untaken.removeFirst() }) else { return nil }
        while piece.result.withLock({ $0 == nil }), Self.doOne(of: state, asHelper: false) {}
        piece.finishing.wait()
        return try piece.result.withLock { $0.take() }?.get()
    }

    /// Drops the pieces that are not begun, and waits for the others.
    package func abandon() {
        state.withLock { $0.untaken.removeLast(exchange(&$0.unbegun, with: []).count) }
        while count > 0 { _ = try? next() }
    }

    /// Returns false if every piece has been begun.
    private static func doOne(of state: Guarded<State>, asHelper: Bool) -> Bool {
        let task: Task? = state.withLock { state in
            guard state.unbegun.isEmpty else { return state.unbegun.removeFirst() }
            if asHelper { state.helperCount -= 1 }
            return nil
        }
        guard let task else { return false }
        let result = Result(catching: task.work)
        task.piece.result.withLock { $0 = result }
        task.piece.finishing.signal()
        return true
    }
}

extension Collection where Element: Sendable {
    /// Maps on up to this many cores. If elements fail, the error is that of the earliest.
    package func mapInParallel<Mapped: Sendable>(
        threads: Int = Executor.coreCount, _ transform: @Sendable (Element) throws -> Mapped
    ) throws -> [Mapped] {
        guard count > 1 else { return try map(transform) }
        // A helper may hold its finished piece a moment longer than the taker, so the pieces reach the closure through a
        // box that is emptied in time.
        return try withoutActuallyEscaping(transform) { transform in
            let lent = Guarded(Optional(transform))
            let ahead = WorkAhead<Mapped?>(threads: threads)
            defer {
                ahead.abandon()
                lent.withLock { $0 = nil }
            }
            for element in self { ahead.add { try lent.withLock { $0 }?(element) } }
            return try compactMap { _ in try ahead.next() ?? nil }
        }
    }
}
