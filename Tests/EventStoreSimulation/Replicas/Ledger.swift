import EventStore

/// What the replicas have been promised, and every event that the shared log has ever held.
struct Ledger {
    struct Write {
        /// Nil for the machine that writes directly.
        let replica: Int?
        let stream: String
        let secret: String
        /// False if it failed, or came after the backup that was then restored. It may still be stored, once.
        var isPromised = false
    }

    var writes: [String: Write] = [:]
    var retracted: Set<String> = []
    var discarded: Set<String> = []
    /// The position of each write that the shared log has held.
    private(set) var stored: [String: Int] = [:]
    private(set) var end = 0
    private(set) var cents = 0
    /// Text that must be in no file once every replica has synced.
    var erasedSecrets: Set<String> = []

    /// The last write of each stream.
    private var latest: [String: String] = [:]
    private var asked: Int?

    /// Takes the shared log's next event.
    mutating func take(_ event: RecordedEvent) throws {
        try require(event.position == end + 1, "position \(end + 1) went before the model had seen it")
        end = event.position
        if event.stream == Sale.stream { try take(event.decode(Sale.self), at: event.position) }
        guard let name = event.write else { return }
        try require(writes[name] != nil, "nobody made the write \(name)")
        try require(
            stored.updateValue(event.position, forKey: name) == nil, "\(name) is stored again, at \(event.position)")
        if let seen = event.tags.first(prefix: "after:") {
            let found = latest[event.stream] ?? ""
            try require(
                seen == found,
                "\(name) rested on \(seen.debugDescription), and was stored after \(found.debugDescription)")
        }
        latest[event.stream] = name
    }

    private mutating func take(_ sale: Sale, at position: Int) throws {
        if case .asked(let amount) = sale {
            asked = amount
            return
        }
        guard let amount = asked.take() else { throw Violation("position \(position) answers no input") }
        let isPaid = if case .paid = sale { true } else { false }
        try require(
            isPaid == (cents + amount >= 0), "position \(position) has an answer that the servers would not give there")
        if isPaid { cents += amount }
    }

    /// Each promised write must be shown or refused, unless it has been pruned, retracted or discarded.
    func requireKept(_ promised: [String], shown: [String], refused: [String], from first: Int) throws {
        try require(Set(shown).count == shown.count, "a replica shows a write twice")
        for name in Set(promised).subtracting(shown + refused).subtracting(retracted).subtracting(discarded).sorted() {
            try require(
                stored[name].map { $0 < first } == true,
                "the acknowledged write \(name) is neither shown nor listed as refused")
        }
    }

    func promised(by replica: Int) -> [String] {
        writes.filter { $0.value.replica == replica && $0.value.isPromised }.keys.sorted()
    }
}
