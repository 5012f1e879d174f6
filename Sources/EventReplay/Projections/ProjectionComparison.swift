import EventFormats
import EventStore

/// What came of running two projections side by side over a log.
public struct ProjectionComparison: Sendable, CustomStringConvertible {
    /// Where two projections part.
    public struct Difference: Sendable {
        /// The event after which they differ, or nil if their initial states do.
        public let event: RecordedEvent?
        /// The field, as in `cents.rent` or `lines.2.text`. Empty if the states differ as a whole.
        public let path: String
        /// The old projection's value at ``path``, or nil if it has none.
        public let old: JSON?
        /// The new projection's value at ``path``, or nil if it has none.
        public let new: JSON?
    }

    /// The first difference that was found.
    public fileprivate(set) var difference: Difference?

    /// The events that either projection was given, up to the difference.
    public fileprivate(set) var events = 0

    /// Whether the states were compared after every event. If not, a difference that soon healed may have been missed.
    public fileprivate(set) var isExhaustive = true

    /// Whether there were events, and no difference was found.
    public var agrees: Bool { difference == nil && events > 0 }

    /// The event, the field and the two values, or else what was compared.
    public var description: String {
        let caveat = isExhaustive ? "" : " The states were too large to compare after every event."
        guard let difference else {
            return events == 0
                ? "No event was compared." : "The projections agree after \(events.counting("event")).\(caveat)"
        }
        let moment = difference.event.map { "After \($0.type) at position \($0.position)" } ?? "From the start"
        return """
            \(moment), the projections differ\(difference.path.isEmpty ? "" : " in \(difference.path)").\(caveat)
            - old: \(Divergence.show(difference.old))
            + new: \(Divergence.show(difference.new))
            """
    }
}

extension EventLog {
    /// Runs two projections over the whole log, and names the first event and field where their states part.
    ///
    /// ```swift
    /// let comparison = try await log.compare(Balances(), with: NewBalances())
    /// #expect(comparison.agrees, "\(comparison)")
    /// ```
    ///
    /// It uses no snapshot and writes none.
    ///
    /// - Parameter exhaustively: Compares after every event, whatever that costs. Otherwise large states are compared
    ///   at intervals and at the end, and a difference is then traced back to its event.
    public func compare(_ old: some Projection, with new: some Projection, exhaustively: Bool = false) async throws
        -> ProjectionComparison
    {
        try await compare(old, with: new, exhaustively: exhaustively, old: { $0 }, new: { $0 })
    }

    /// Compares two projections of different shapes, by the parts that should be equal.
    ///
    /// ```swift
    /// try await log.compare(Balances(), with: Ledger(), old: \.cents, new: \.totals)
    /// ```
    public func compare<Old: Projection, New: Projection>(
        _ old: Old, with new: New, exhaustively: Bool = false, old oldPart: @escaping @Sendable (Old) -> some Encodable,
        new newPart: @escaping @Sendable (New) -> some Encodable
    ) async throws -> ProjectionComparison {
        try await reading { view in
            var race = Race(old, new, exhaustively: exhaustively) {
                (try JSON(encoding: oldPart($0)), try JSON(encoding: newPart($1)))
            }
            return try race.run(over: view)
        }
    }
}

/// Two projections in step with each other.
private struct Race<Old: Projection, New: Projection> {
    /// Encoding is paid for from an allowance, which keeps the cost linear in the log.
    private static var firstAllowanceBytes: Int { 64 << 20 }
    private static var allowanceBytesPerEvent: Int { 2 << 10 }

    private let filters: (old: TypedFilter<Old.Event>, new: TypedFilter<New.Event>)
    private let encode: (Old, New) throws -> (old: JSON, new: JSON)
    private var allowanceBytes: Int
    private var comparisonBytes = 0
    private var result = ProjectionComparison()

    /// The states when they last agreed, and the events since.
    private var states: (old: Old, new: New)
    private var waiting: [RecordedEvent] = []

    init(_ old: Old, _ new: New, exhaustively: Bool, encode: @escaping (Old, New) throws -> (old: JSON, new: JSON)) {
        states = (old, new)
        filters = (TypedFilter(old.filter), TypedFilter(new.filter))
        self.encode = encode
        allowanceBytes = exhaustively ? .max / 2 : Self.firstAllowanceBytes
    }

    mutating func run(over view: LogView) throws -> ProjectionComparison {
        result.difference = try difference(after: nil)
        var scan = view.scan(.all)
        while result.difference == nil, let run = try scan.next() {
            for event in run where result.difference == nil {
                guard filters.old.query.matches(event) || filters.new.query.matches(event) else { continue }
                waiting.append(event)
                allowanceBytes += Self.allowanceBytesPerEvent
                if allowanceBytes >= comparisonBytes { try catchUp() }
            }
        }
        try catchUp()
        return result
    }

    /// Tries all the waiting events at once. If the states then differ, halving finds the event that parts them.
    private mutating func catchUp() throws {
        if waiting.count > 1 { result.isExhaustive = false }
        var rest = waiting[...]
        var count = waiting.count
        waiting = []
        while !rest.isEmpty, result.difference == nil {
            let tried = rest.prefix(count)
            // A single event is never taken back, which spares the states a copy.
            let before = tried.count > 1 ? states : nil
            for event in tried {
                if filters.old.query.matches(event) { try states.old.take(event, through: filters.old) }
                if filters.new.query.matches(event) { try states.new.take(event, through: filters.new) }
            }
            let found = try difference(after: tried.last)
            if found != nil, let before {
                states = before
                rest = tried
                count = tried.count / 2
            } else {
                result.difference = found
                rest = rest.dropFirst(count)
                result.events += tried.count
            }
        }
    }

    private mutating func difference(after event: RecordedEvent?) throws -> ProjectionComparison.Difference? {
        let (old, new) = try encode(states.old, states.new)
        comparisonBytes = old.bytes.count + new.bytes.count
        allowanceBytes -= comparisonBytes
        guard old.bytes != new.bytes, let change = JSONChange.first(from: old, to: new) else { return nil }
        return .init(event: event, path: change.dottedPath, old: change.before, new: change.after)
    }
}
