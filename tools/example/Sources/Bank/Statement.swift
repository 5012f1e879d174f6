import EventStore

/// One account's bookings. Its filter is answered from the tag index, so other accounts cost nothing.
public struct Statement: Projection {
    public struct Line: Codable, Sendable {
        public let time: Timestamp
        public let text: String
        public let cents: Int
    }

    public let account: String
    public private(set) var lines: [Line] = []

    public init(account: String) { self.account = account }

    public var filter: Query { .tags("account:\(account)") }

    public var balance: Int { lines.reduce(0) { $0 + $1.cents } }

    public mutating func apply(_ event: Money, _ record: RecordedEvent) {
        switch event {
        case .deposited(_, let cents):
            lines.append(Line(time: record.time, text: "deposit", cents: cents))
        case .withdrew(_, let cents, let fee):
            lines.append(Line(time: record.time, text: "withdrawal", cents: -cents))
            lines.append(Line(time: record.time, text: "fee", cents: -fee))
        default:
            break
        }
    }
}
