import EventBus
import EventStore

/// A named session in a log.
public struct SessionSummary: Hashable, Sendable {
    /// The name that it was recorded under.
    public let name: String
    /// How many events bear the name.
    public private(set) var events = 0
    /// Those of ``events`` that no server sent.
    public private(set) var inputs = 0
    /// The position of its first event.
    public let from: Int
    /// The position of its last event.
    public private(set) var through: Int
    /// The earliest time at which one of its events happened.
    public private(set) var first: Timestamp
    /// The latest time at which one of its events happened.
    public private(set) var last: Timestamp

    /// Every named session, in the order in which they began. It reads no event's data.
    package static func all(in view: LogView) throws -> [SessionSummary] {
        let prefix = Array(ServerSet.sessionTagPrefix.utf8)
        var names = NameTable()
        var summaries: [SessionSummary] = []
        var scan = view.scan(.all, payloads: false)
        while let run = try scan.next() {
            for event in run {
                for index in 0..<event.tagCount {
                    let tag = event.tagBytes(at: index)
                    guard tag.starts(with: prefix) else { continue }
                    let slot = names.intern(tag)
                    if slot == summaries.count {
                        let name = String(decoding: tag.dropFirst(prefix.count), as: UTF8.self)
                        summaries.append(SessionSummary(name: name, beginningWith: event))
                    }
                    summaries[slot].add(event)
                }
            }
        }
        return summaries
    }

    private init(name: String, beginningWith event: RecordedEvent) {
        self.name = name
        from = event.position
        through = event.position
        first = event.time
        last = event.time
    }

    private mutating func add(_ event: RecordedEvent) {
        events += 1
        if !event.role.isFromServer { inputs += 1 }
        through = event.position
        first = min(first, event.time)
        last = max(last, event.time)
    }
}
