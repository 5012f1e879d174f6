import EventStore
import EventStoreTestSupport
import Testing

/// What happened in the shop, whichever version of the app recorded it.
private enum Fact: Codable, Equatable {
    case sold(item: String, cents: Int)
    case noted(String)
}

/// The events of one version of the app.
private protocol Generation: DomainEvent {
    /// What this version calls a sale.
    static var saleType: String { get }
    /// The events that it writes for a sale with a note.
    static func events(item: String, euros: Int, note: String) -> [Self]
    var facts: [Fact] { get }
}

private struct Sale: Codable { var item: String, euros: Int }

private enum First: Generation {
    case booked(Sale)
    case bookedWithNote(item: String, euros: Int, note: String)

    static let saleType = "booked"

    static func events(item: String, euros: Int, note: String) -> [First] {
        note.isEmpty
            ? [.booked(Sale(item: item, euros: euros))] : [.bookedWithNote(item: item, euros: euros, note: note)]
    }

    var facts: [Fact] {
        switch self {
        case .booked(let sale): [.sold(item: sale.item, cents: sale.euros * 100)]
        case .bookedWithNote(let item, let euros, let note): [.sold(item: item, cents: euros * 100), .noted(note)]
        }
    }
}

/// Renames the sale, gives it another value, and splits the sale with a note.
private enum Second: Generation {
    case reserved(Sale, till: Int?)
    case noted(String)

    static let saleType = "reserved"
    static let formerNames = ["booked": "reserved"]
    static let splits = [
        EventSplit<Second>("bookedWithNote") { data, _ in
            [.reserved(try data.decode(Sale.self), till: nil), .noted(data["note"]?.string ?? "")]
        }
    ]

    static func events(item: String, euros: Int, note: String) -> [Second] {
        [.reserved(Sale(item: item, euros: euros), till: euros % 2 == 0 ? 1 : nil)]
            + (note.isEmpty ? [] : [.noted(note)])
    }

    var facts: [Fact] {
        switch self {
        case .reserved(let sale, _): [.sold(item: sale.item, cents: sale.euros * 100)]
        case .noted(let note): [.noted(note)]
        }
    }
}

/// Renames the sale again, counts it in cents, and takes a namespace.
private enum Third: Generation {
    case sold(item: String, cents: Int)
    case noted(String)

    static let saleType = "sold"
    static let eventNamespace = "Shop"
    static let formerNames = ["booked": "reserved", "reserved": "sold", "noted": "noted"]
    static let splits = [
        EventSplit<Third>("bookedWithNote") { data, _ in
            let sale = try data.decode(Sale.self)
            return events(item: sale.item, euros: sale.euros, note: data["note"]?.string ?? "")
        }
    ]

    static func schemaVersion(of type: String) -> Int { type == "sold" ? 2 : 1 }

    static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
        let sale = try (data["_0"] ?? data).decode(Sale.self)
        return ["item": JSON(sale.item), "cents": JSON(sale.euros * 100)]
    }

    static func events(item: String, euros: Int, note: String) -> [Third] {
        [.sold(item: item, cents: euros * 100)] + (note.isEmpty ? [] : [.noted(note)])
    }

    var facts: [Fact] {
        switch self {
        case .sold(let item, let cents): [.sold(item: item, cents: cents)]
        case .noted(let note): [.noted(note)]
        }
    }
}

/// One version of a projection's state. All start out as the same JSON, and decode each other's snapshots.
private protocol Summary: Codable, Equatable, Sendable {
    init()
    mutating func take(_ fact: Fact)
}

private struct Takings: Summary {
    struct Row: Codable, Equatable { var cents = 0 }
    var rows: [String: Row] = [:]

    mutating func take(_ fact: Fact) {
        if case .sold(let item, let cents) = fact { rows[item, default: Row()].cents += cents }
    }
}

private struct Extremes: Summary {
    struct Row: Codable, Equatable { var cents = 0, lowest: Int? }
    var rows: [String: Row] = [:]
    var firstNote: String?

    mutating func take(_ fact: Fact) {
        switch fact {
        case .sold(let item, let cents): rows[item, default: Row()].lowest = min(rows[item]?.lowest ?? .max, cents)
        case .noted(let note): firstNote = firstNote ?? note
        }
    }
}

private struct Shop<Event: Generation, State: Summary>: Projection {
    static var name: String { "Shop" }
    var onlySales: Bool
    var state = State()

    var filter: Query { onlySales ? .types(Event.saleType) : .all }

    mutating func apply(_ event: Event, _ record: RecordedEvent) { for fact in event.facts { state.take(fact) } }
}

/// Runs an app whose events and projections change at random, beside a plain list of what happened.
private struct Evolution {
    var dice: SeededGenerator
    let log: EventLog
    var facts: [Fact] = []
    var sales: [(item: String, euros: Int)] = []

    mutating func step<Event: Generation>(_: Event.Type) async throws {
        switch dice.below(4) {
        case 0: try await sell(Event.self)
        case 1: try await retry(Event.self)
        case 2: try await compare(Event.self, Takings.self)
        default: try await compare(Event.self, Extremes.self)
        }
    }

    private mutating func sell<Event: Generation>(_: Event.Type) async throws {
        var batch: [NewEvent] = []
        for _ in 0..<dice.below(250) {
            let (item, euros) = ("item-\(dice.below(6))", 1 + dice.below(90))
            let events = Event.events(item: item, euros: euros, note: dice.oneIn(5) ? "note \(facts.count)" : "")
            let isPlain = events.flatMap(\.facts).count == 1
            batch += try events.map { try NewEvent($0, stream: "till", id: isPlain ? "sale-\(sales.count)" : nil) }
            if isPlain { sales.append((item, euros)) }
            facts += events.flatMap(\.facts)
        }
        try await log.append(batch)
    }

    private mutating func retry<Event: Generation>(_: Event.Type) async throws {
        guard !sales.isEmpty, case let number = dice.below(sales.count) else { return }
        let (item, euros) = sales[number]
        // The second version adds a value to sales of an even sum, which makes them other events.
        guard euros % 2 == 1 else { return }
        let same = Event.events(item: item, euros: euros, note: "")[0]
        #expect(try await log.append(same, to: "till", id: "sale-\(number)").duplicates == 1)
        let other = Event.events(item: item, euros: euros + 2, note: "")[0]
        let error = await storeError { [log] in try await log.append(other, to: "till", id: "sale-\(number)") }
        #expect(error?.kind == .conflict)
    }

    private mutating func compare<Event: Generation, State: Summary>(_: Event.Type, _: State.Type) async throws {
        // The first version has no type for a sale alone.
        let onlySales = Event.self != First.self && dice.oneIn(2)
        var expected = State()
        for fact in facts { if case .noted = fact, onlySales { continue } else { expected.take(fact) } }
        #expect(try await log.state(of: Shop<Event, State>(onlySales: onlySales)).state == expected)
    }
}

struct EvolutionTests {
    @Test(arguments: 1...6 as ClosedRange<UInt64>)
    func everyVersionOfAnAppAgreesWithAFullReplay(seed: UInt64) async throws {
        var app = Evolution(dice: SeededGenerator(seed: seed), log: try await HeardLog().log)
        for generation in [First.self, Second.self, Third.self] as [any Generation.Type] {
            for _ in 0..<8 + app.dice.below(12) { try await app.step(generation) }
        }
    }
}
