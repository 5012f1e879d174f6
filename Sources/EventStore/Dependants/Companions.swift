/// Something that is open on a handle and has files of its own, as a read model has.
package protocol Companion: AnyObject, Sendable {
    /// Catches up, so that its files lose what the log has lost, and it holds no prune back. It reports a failure to the diagnostics.
    func catchUpWithLog() async
    /// Gives up every lock on its files. It takes them again at its next use.
    func letGo() async
}

/// The companions of one handle. It does not keep them alive.
package final class Companions: Sendable {
    private struct Member { weak var companion: (any Companion)? }

    private let members = Guarded<[Member]>([])

    var all: [any Companion] { members.withLock { $0.compactMap(\.companion) } }

    package func add(_ companion: any Companion) {
        members.withLock { $0 = $0.filter { $0.companion != nil } + [Member(companion: companion)] }
    }
}
