import EventStore

/// What the server of one shared log holds, and the rules by which that changes.
package struct LogContents: Sendable {
    /// Message 1 comes first. One that has been removed is empty.
    package var messages: [[UInt8]] = []
    package var notes: [String: [UInt8]] = [:]
    private var firstKept = 1
    private var leases: [String: (holder: String, end: ContinuousClock.Instant)] = [:]

    package init() {}

    package func fetch(from first: Int, count: Int) -> [StoredMessage] {
        let start = max(first, firstKept)
        return zip(start..., messages.dropFirst(start - 1).prefix(count)).map(StoredMessage.init)
    }

    package mutating func publish(_ message: StoredMessage, revising revision: Revision = Revision()) -> Publication {
        guard message.sequence == messages.count + 1 else { return .outOfTurn }
        messages.append(message.bytes)
        for replacement in revision.replacements { messages[replacement.sequence - 1] = replacement.bytes }
        while firstKept < revision.firstKept {
            messages[firstKept - 1] = []
            firstKept += 1
        }
        return .stored
    }

    package mutating func lease(
        _ name: String, to holder: String, for duration: Duration, at now: ContinuousClock.Instant
    )
        -> Bool
    {
        if let lease = leases[name], lease.holder != holder, now < lease.end { return false }
        leases[name] = (holder, now + duration)
        return true
    }
}
