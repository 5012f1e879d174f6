import EventStore

/// A projection whose snapshots and base states hold the events' secrets and personal values, so that an erase and a
/// forgetting have to deal with them.
struct Secrets: Projection {
    var positions: [Int] = []
    var texts: [String] = []
    var people: [Personal<String>?] = []

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) {
        positions.append(record.position)
        texts.append(record.data["secret"]?.string ?? "")
        people.append(record.person)
    }

    mutating func append(from other: Secrets, where isWanted: (_ position: Int) -> Bool) {
        for index in other.positions.indices where isWanted(other.positions[index]) {
            positions.append(other.positions[index])
            texts.append(other.texts[index])
            people.append(other.people[index])
        }
    }

    mutating func remove(_ unwanted: Set<Int>) {
        let all = self
        self = Secrets()
        append(from: all) { !unwanted.contains($0) }
    }
}

/// The same for each of some streams, with a base state of its own.
struct Account: Projection {
    static let entities = Entities(streamPrefix: "account-") { Account(stream: "account-" + $0) }
    static let streams = Selection.streams.filter { $0.hasPrefix("account-") }

    let stream: String
    var secrets = Secrets()

    var filter: Query { .stream(stream) }

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { secrets.apply(event, record) }
}

extension RecordedEvent {
    var person: Personal<String>? {
        guard let marked = data["who"], let subject = marked["$personal"]?.string else { return nil }
        return marked["value"]?.string.map { Personal($0, about: subject) } ?? Personal(forgotten: subject)
    }
}
