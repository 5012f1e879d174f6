import EventStore
import EventStoreCommandLine

/// The conditions of one `append`. With `--batch` they move along, so that the call's own commits never break them.
struct AppendGuards: Sendable {
    private var version: Int?
    private let forbidden: Query?
    private var after: Int
    /// The stream that `version` is about, known from the first event.
    private var stream: String?

    init(version: Int?, forbidden: Query?, after: Int) {
        self.version = version
        self.forbidden = forbidden
        self.after = after
    }

    mutating func conditions(for events: EventBatch) throws -> [Condition] {
        var conditions = forbidden.map { [Condition.noEvents(matching: $0, after: after)] } ?? []
        if let version { conditions.append(.version(version, of: try onlyStream(of: events))) }
        return conditions
    }

    /// Takes in a commit of this call.
    mutating func advance(past receipt: Receipt, in store: Store) throws {
        if receipt.appended > 0 { after = max(after, receipt.position) }
        guard let expected = version, let stream else { return }
        let found = try store.read { try $0.upTo(receipt.position).version(of: stream) }
        // Nothing was checked for a batch of duplicates, so it accounts for no more than its own events.
        version = receipt.appended > 0 ? found : max(expected, min(found, expected + receipt.duplicates))
    }

    private mutating func onlyStream(of events: EventBatch) throws -> String {
        let name = stream ?? events[0].stream
        stream = name
        if let other = (0..<events.count).first(where: { !events.stream(at: $0).elementsEqual(name.utf8) }) {
            throw Failure(
                "--expect-version is for one stream, and the events are in '\(name)' and '\(events[other].stream)'")
        }
        return name
    }
}
