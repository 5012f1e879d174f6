import EventBus
import EventStore

extension EventLog {
    /// Syncs a branch that may have worked offline, and returns what its staff must follow up.
    public func syncBranch() async throws -> [String] {
        // The sync runs the waiting requests again, on the servers of this bus.
        _ = try await Bus(self, stream: Money.stream, servers: [Teller()])
        let result = try await sync()
        let changed = try result.changed.filter { $0.after[0].stream == Money.stream && !$0.after[0].isErased }.map {
            change in
            let (before, after) = (try change.before[1].decode(Money.self), try change.after[1].decode(Money.self))
            return "Was \(before), and is now \(after)."
        }
        return changed
            + result.refused.map { "Not done: \($0.events[0].stream) was \($0.events[0].type). \($0.reason)" }
    }
}
