/// Prunes one handle's log whenever it has outgrown its retention.
///
/// It runs on the thread that has just committed, so a writer cannot get ahead of it.
final class RetentionEnforcer: Sendable {
    private struct State {
        /// What may still be written before the size is measured again.
        var bytesUntilMeasuring = 0
        var lastAgeCheck: Timestamp?
    }

    /// How often the age is looked at within one such span. Events may stay that fraction longer.
    private static var ageChecks: Int { 16 }
    /// How often the size is measured while that many bytes are written. The log may be that fraction too large.
    private static var sizeChecks: Int { 32 }
    /// A prune frees one part in this many of the size, so that prunes are few.
    private static var partsOfSize: Int { 8 }
    /// Finding that no cut meets the size has read the whole log. The next try waits until that has grown by this part.
    private static var partsOfGrowth: Int { 4 }

    private let retention: Retention
    private let pruner: Pruner
    private let companions: Companions
    private let now: @Sendable () -> Timestamp
    private let state = Guarded(State())

    private var diagnostics: Diagnostics { pruner.gate.log.diagnostics }

    init(_ retention: Retention, pruner: Pruner, companions: Companions, now: @escaping @Sendable () -> Timestamp) {
        self.retention = retention
        self.pruner = pruner
        self.companions = companions
        self.now = now
    }

    /// Call this without the lock.
    func notice(written bytes: Int) {
        guard bytes > 0 else { return }
        let task = "Keeping the log within its retention"
        if let age = retention.age, case let now = now(), isDue(age, at: now) {
            diagnostics.attempt(task) { try prune(PruneLimit(rule: .recordedBefore(now - age, now: now))) }
        }
        if let limit = retention.bytes, isDue(limit, after: bytes) {
            diagnostics.attempt(task) { try keep(within: limit) }
        }
    }

    private func isDue(_ age: Duration, at now: Timestamp) -> Bool {
        state.withLock { state in
            if let last = state.lastAgeCheck, (last..<last + age / Self.ageChecks).contains(now) { return false }
            state.lastAgeCheck = now
            return true
        }
    }

    private func isDue(_ limit: Int, after bytes: Int) -> Bool {
        state.withLock { state in
            state.bytesUntilMeasuring -= bytes
            guard state.bytesUntilMeasuring <= 0 else { return false }
            state.bytesUntilMeasuring = limit / Self.sizeChecks
            return true
        }
    }

    private func keep(within limit: Int) throws {
        let size = try pruner.gate.log.folder.storeBytes()
        guard size > limit else { return }
        do {
            try prune(.keepingBytes(limit - limit / Self.partsOfSize))
        } catch let error as EventStoreError where error.kind == .cannotFit {
            state.withLock { $0.bytesUntilMeasuring = size / Self.partsOfGrowth }
            throw error
        }
    }

    private func prune(_ limit: PruneLimit) throws {
        var request = PruneRequest(limit, keeping: retention.keeping)
        request.forgetsNames = retention.forgetsNames
        // The commit has been made, and its task may be cancelled at any moment.
        let holders = try Cancellation.ignoring { try pruner.prune(request) }.heldBy
        // A read model that nobody queries would hold the log back for good.
        for companion in companions.all where !holders.isEmpty { Task { await companion.catchUpWithLog() } }
        for holder in holders {
            diagnostics.warnOnce("The log is over its retention, since its oldest events are needed by \(holder).")
        }
    }
}
