import EventStore
import EventStoreTestSupport
import Synchronization
import Testing

/// An event that counts its living instances.
private final class Counted: DomainEvent {
    static let living = Atomic(0)

    let number: Int

    init(from decoder: any Decoder) throws {
        number = try decoder.singleValueContainer().decode(Int.self)
        Self.living.add(1, ordering: .relaxed)
    }

    deinit { Self.living.subtract(1, ordering: .relaxed) }
}

private struct Sum: Projection {
    var total = 0

    mutating func apply(_ event: Counted, _ record: RecordedEvent) { total += event.number }
}

private enum Note: DomainEvent {
    case written(position: Int, text: String)
}

private struct Positions: Projection {
    var matching: [Int] = []

    mutating func apply(_ event: Note, _ record: RecordedEvent) {
        guard case .written(record.position, let text) = event, text.hasSuffix(" \(record.position)") else { return }
        matching.append(record.position)
    }
}

struct DecodedRunTests {
    @Test func eachValueOfALongLogMeetsItsOwnRecord() async throws {
        var dice = SeededGenerator(seed: 1)
        let (log, padding) = (try TestLog().open(segmentBytes: 1 << 20), String(repeating: "x", count: 1000))
        let known = (1...4000).filter { _ in !dice.oneIn(3) }
        var events = [NewEvent](repeating: NewEvent(type: "other", stream: "s"), count: 4000)
        for position in known {
            events[position - 1] = try NewEvent(
                Note.written(position: position, text: "\(padding) \(position)"), stream: "s")
        }
        try await log.append(events)
        #expect(try await log.state(of: Positions()).matching == known)
    }

    @Test func everyValueIsFreedOnceEvenWhenALaterOneDoesNotDecode() async throws {
        let log = try TestLog().open()
        let good = [
            NewEvent(type: "Counted", stream: "s", data: 1), NewEvent(type: "other", stream: "s"),
            NewEvent(type: "Counted", stream: "s", data: 2),
        ]
        try await log.append(good)
        #expect(try await log.state(of: Sum()).total == 3)
        #expect(Counted.living.load(ordering: .relaxed) == 0)

        try await log.append(good + [NewEvent(type: "Counted", stream: "s", data: "three")] + good)
        #expect(await storeError { _ = try await log.state(of: Sum()) }?.kind == .undecodable)
        #expect(Counted.living.load(ordering: .relaxed) == 0)
    }
}
