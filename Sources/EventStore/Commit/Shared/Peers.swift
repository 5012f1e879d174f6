import Dispatch

/// What handles on one shared log tell each other. No promise rests on it, so any notice may be lost.
///
/// The winner of a race knows the new end of the log first, and so would win every later race too. So a loser claims
/// some time, in which the others begin no new append.
final class Peers: Sendable {
    private static var longestClaim: Duration { .seconds(1) }
    /// A follower looks this often, in case a writer died between its commit and its notice.
    private static var pollSeconds: Int { 2 }

    private struct State {
        var claims: [UInt64: ContinuousClock.Instant] = [:]
        var lastHeard: ContinuousClock.Instant?
        /// The number of the log's last message, at the last quiet poll.
        var lastPolled: Int?
        weak var watch: Watch?
    }

    /// Sendable because its properties never change, and dispatch sources are thread-safe.
    private final class Watch: @unchecked Sendable {
        let onChange: @Sendable () -> Void
        private let timer = DispatchSource.makeTimerSource(queue: DispatchQueue(label: "EventStore.peers"))

        init(_ onChange: @escaping @Sendable () -> Void, onPoll: @escaping @Sendable () -> Void) {
            self.onChange = onChange
            timer.schedule(deadline: .now() + .seconds(pollSeconds), repeating: .seconds(pollSeconds))
            timer.setEventHandler(handler: onPoll)
            timer.activate()
        }

        deinit { timer.cancel() }
    }

    private let log: any SharedLog
    private let files: any FileSystem
    private let id: UInt64
    private let pollsQuietly: Bool
    private let state = Guarded(State())

    /// - Parameter pollsQuietly: Whether a poll wakes nobody unless the log has grown. That lets a device keep its files closed.
    init(on log: any SharedLog, files: any FileSystem, pollsQuietly: Bool) {
        self.pollsQuietly = pollsQuietly
        self.log = log
        self.files = files
        id = files.random()
        log.listen { [weak self] in self?.hear($0) }
    }

    /// Calls `onChange` when the log may have grown, for as long as the result is kept. It replaces any earlier watch.
    func watch(onChange: @escaping @Sendable () -> Void) -> any AnyObject & Sendable {
        let watch = Watch(onChange) { [weak self] in if self?.mayHaveGrown() == true { onChange() } }
        state.withLock { $0.watch = watch }
        return watch
    }

    private func mayHaveGrown() -> Bool {
        guard pollsQuietly else { return true }
        let last = try? log.lastSequence(creatingIfMissing: false, within: .seconds(Self.pollSeconds))
        return state.withLock { exchange(&$0.lastPolled, with: last) } != last
    }

    func hasHeardAnother(since moment: ContinuousClock.Instant) -> Bool {
        state.withLock { $0.lastHeard.map { $0 >= moment } ?? false }
    }

    func claim(_ duration: Duration) { log.broadcast(Notice(writer: id, claim: max(duration, .milliseconds(5)))) }

    func finish() { log.broadcast(Notice(writer: id, claim: .zero)) }

    /// Waits until those who have claimed time have finished or used it up, but never for longer than one claim.
    func giveWay() {
        let limit = files.instant() + Self.longestClaim
        while case let now = files.instant(), now < limit, hasClaims(at: now) { files.sleep(microseconds: 100) }
    }

    private func hasClaims(at now: ContinuousClock.Instant) -> Bool {
        state.withLock { state in
            state.claims = state.claims.filter { $0.value > now }
            return !state.claims.isEmpty
        }
    }

    private func hear(_ notice: Notice) {
        guard notice.writer != id else { return }
        let now = files.instant()
        let hasFinished = notice.claim <= .zero
        let watch = state.withLock { state in
            state.claims = state.claims.filter { $0.value > now }
            state.claims[notice.writer] = hasFinished ? nil : now + min(notice.claim, Self.longestClaim)
            state.lastHeard = now
            return state.watch
        }
        if hasFinished { watch?.onChange() }
    }
}
