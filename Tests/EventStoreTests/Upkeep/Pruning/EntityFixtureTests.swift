import EventStore
import Foundation
import Testing

/// The types are those of the program in Fixtures/make-entities-2.
struct EntityFixtureTests {
    @Test func theStoredStatesOpenAndOutlastAnotherPrune() async throws {
        let fixture = URL(filePath: #filePath).appending(path: "../../../../../Fixtures/entities-2.store").standardized
        let store = NSTemporaryDirectory() + "entities-\(UUID())"
        try FileManager.default.copyItem(atPath: fixture.path, toPath: store)
        defer { try? FileManager.default.removeItem(atPath: store) }

        let log = try await EventLog.open(at: store)
        for cut in [302, 303] {
            try await log.prune(.through(cut), keeping: [KeptState(Meter.self), KeptState(Car.self)])
            #expect(try await log.verify().isIntact)
            for (id, cents) in ["1": 302, "3": 306, "299": 299, "300": 0] {
                #expect(try await log.state(of: Meter(id: id)).cents == cents)
            }
            #expect(try await log.state(of: Car(id: "1")).visits == 152)
        }
        await log.close()
    }
}

enum Parking: DomainEvent { case paid(cents: Int) }

struct Meter: Projection {
    static let entities = Entities(streamPrefix: "meter-") { Meter(id: $0) }
    let id: String
    var cents = 0
    var filter: Query { .stream("meter-\(id)") }

    mutating func apply(_ event: Parking, _ record: RecordedEvent) { if case .paid(let paid) = event { cents += paid } }
}

struct Car: Projection {
    static let entities = Entities(tagPrefix: "car:") { Car(id: $0) }
    let id: String
    var visits = 0
    var filter: Query { .tags("car:\(id)") }

    mutating func apply(_ event: Parking, _ record: RecordedEvent) { visits += 1 }
}
