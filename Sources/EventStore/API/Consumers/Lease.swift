/// Keeps readers on other machines off a consumer's name. It runs out unless it is renewed, so a dead machine lets go of it.
final class Lease: Sendable {
    /// Also how long a machine's readers stay away after another's has died.
    static var duration: Duration { .seconds(10) }

    private struct State {
        /// By this machine's clock, counted from before the request. So it ends here before it does on the server.
        var end: ContinuousClock.Instant?
        var isReleased = false
    }

    private let shelf: SharedShelf
    private let name: String
    private let holder: String
    private let state = Guarded(State())

    /// - Parameters:
    ///   - cache: Its lock keeps this machine's other readers off, so one that starts after a crash need not wait.
    ///   - renewsItself: False in a simulation, which has one thread.
    init(of name: String, on shelf: SharedShelf, cache: LogID, renewsItself: Bool) {
        self.shelf = shelf
        self.name = name
        holder = "\(shelf.link.sharing.machine) \(String(cache.low, radix: 36))"
        if renewsItself { renewLater() }
    }

    var isHeld: Bool { state.withLock { $0.end.map { shelf.link.now < $0 } ?? false } }

    /// Returns false if another machine has it.
    func take() throws -> Bool { try shelf.link.asking { try ask(within: $0.attemptLimit) } }

    /// If the server does not hear of it, the lease runs out.
    func release() {
        state.withLock { state in
            state.isReleased = true
            if state.end.take() != nil { _ = try? shelf.log.lease(name, to: holder, for: .zero, within: .seconds(1)) }
        }
    }

    private func ask(within limit: Duration) throws -> Bool {
        try state.withLock { state in
            guard !state.isReleased else { return false }
            let start = shelf.link.now
            let isOurs = try shelf.log.lease(name, to: holder, for: Self.duration, within: limit)
            state.end = isOurs ? start + Self.duration : nil
            return isOurs
        }
    }

    /// One that has run out is left to its reader, who must then look where the cursor stands.
    private func renewLater() {
        Executor.start(after: Self.duration / 4) { [weak self] in
            guard let self, !state.withLock({ $0.isReleased }) else { return }
            if isHeld { _ = try? ask(within: Self.duration / 5) }
            renewLater()
        }
    }
}
