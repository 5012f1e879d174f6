import EventStore
import EventStoreCommandLine

/// A named reader's place in the log, as `read` and `forward` keep it. No other reader can have that name meanwhile.
struct NamedCursor {
    /// The last position that has been dealt with.
    private(set) var position: Int

    private let name: String
    private let filter: String
    private let store: Store
    private let claim: NameClaim

    /// Loads the cursor and checks that its filters are the ones given. `--after` starts it anew.
    init(named name: String, in store: Store, arguments: Arguments) throws {
        guard !name.isEmpty else { throw Failure("--consumer needs a name") }
        self.name = name
        self.store = store
        filter = try FilterOptions.fingerprint(of: arguments)
        claim = NameClaim(on: name, in: store)
        try claim.hold()
        if let start = try arguments.integer(FilterOptions.after) {
            let end = try store.view().confirmedPosition
            guard start <= end else { throw Failure("--after \(start) lies past the end of the log, at \(end)") }
            position = start
            try store.save(Cursor(position: start, filter: filter), named: name)
            return
        }
        let saved = try store.cursor(named: name, filter: filter)
        position = saved?.position ?? 0
        // A cursor of an earlier version spells out its options.
        guard let saved, !saved.hasFilter(filter), try !saved.hasFilter(FilterOptions.description(of: arguments)) else {
            return
        }
        throw Failure(
            "the consumer '\(name)' reads with \(Self.legible(saved.filter)), and "
                + "other filters would skip events; use the same ones, another name, or --after \(position) to reset it"
        )
    }

    /// A fingerprint without the byte counts and the empty lists that only keep it unambiguous.
    private static func legible(_ filter: String) -> String {
        guard !filter.isEmpty else { return "no filters" }
        return "the filters " + filter.replacing(/(types|tags)\(\)/, with: "").replacing(/([(,])\d+:/) { $0.1 }
    }

    /// Leaves the name and its cursor to one of the library's consumers.
    func handOver(to log: EventLog, reading query: Query) throws -> Consumer {
        try store.save(Cursor(position: position, filter: filter), named: name)
        claim.release()
        var consumer = log.consumer(name, of: query)
        consumer.filter = filter
        return consumer
    }

    /// Saves the cursor. Call it only once everything up to there has been handed on.
    mutating func advance(to position: Int) throws {
        guard position > self.position else { return }
        try claim.confirm()
        try store.save(Cursor(position: position, filter: filter), named: name)
        self.position = position
    }
}
