import EventStore
import Testing

private enum Seats: DomainEvent, Equatable {
    case held(seat: String)
    case freed(seat: String)

    static let formerNames = ["booked": "reserved", "reserved": "held"]
}

private struct Count<Event: DomainEvent>: Projection {
    var types: [String] = []
    var excluded: [String] = []
    var count = 0

    var filter: Query { .all.types(ifAny: types).excluding(types: excluded) }

    mutating func apply(_ event: Event, _ record: RecordedEvent) { count += 1 }
}

private enum Order {
    struct Created: DomainEvent { static let eventNamespace = "Order" }
}

private enum Invoice {
    struct Created: DomainEvent {}
    struct Voided: DomainEvent { static let eventType = "Created" }
}

private enum Shape: SelfNamingEvent, Equatable {
    case dot
    case circle(radius: Int)

    private enum CodingKeys: CodingKey { case kind, radius }

    static let eventTypes = ["dot", "circle"]
    var eventType: String { self == .dot ? "dot" : "circle" }

    init(from decoder: any Decoder) throws {
        let keys = try decoder.container(keyedBy: CodingKeys.self)
        let isDot = try keys.decode(String.self, forKey: .kind) == "dot"
        self = isDot ? .dot : .circle(radius: try keys.decode(Int.self, forKey: .radius))
    }

    func encode(to encoder: any Encoder) throws {
        var keys = encoder.container(keyedBy: CodingKeys.self)
        try keys.encode(eventType, forKey: .kind)
        if case .circle(let radius) = self { try keys.encode(radius, forKey: .radius) }
    }
}

private enum Customer: DomainEvent, Equatable {
    case joined(name: String)
    case moved(town: String)

    static let splits = [
        EventSplit<Customer>("registered") { data, _ in
            [.joined(name: data["name"]?.string ?? ""), .moved(town: data["town"]?.string ?? "")]
        }
    ]
}

struct RenamingTests {
    private let heard: HeardLog
    private var log: EventLog { heard.log }

    init() async throws { heard = try await HeardLog() }

    private func store(_ types: String..., data: JSON = ["seat": "1A"], id: String? = nil) async throws {
        try await log.append(types.map { NewEvent(type: $0, stream: "s", data: data, id: id) })
    }

    @Test(arguments: ["booked", "reserved", "held"])
    func aFilterMeansEveryNameOfAType(name: String) async throws {
        try await store("booked", "reserved", "held", "freed")
        #expect(try await log.state(of: Count<Seats>(types: [name])).count == 3)
        #expect(try await log.state(of: Count<Seats>(excluded: [name])).count == 1)
        let read = try await log.read(Seats.self, matching: .types(name)).reduce(into: []) { $0.append($1.event) }
        #expect(read == Array(repeating: .held(seat: "1A"), count: 3))
        #expect(heard.messages(.warning).isEmpty)
    }

    @Test func aConditionSeesFormerNames() async throws {
        try await store("booked")
        let again = [try NewEvent(Seats.held(seat: "1A"), stream: "s")]
        let error = await storeError { try await log.append(again, if: [.noEvents(matching: .types("held"))]) }
        #expect(error?.conflict == .query(after: 0, found: 1))
        #expect(try await log.decide(on: Count<Seats>(types: ["held"])) { $0.count > 0 ? [] : again }.appended == 0)
    }

    @Test func anUntypedQueryThatMissesFormerNamesIsWarnedOf() async throws {
        try await log.append(Seats.held(seat: "1A"), to: "s")
        _ = try await log.all(Query.types("held").includingFormerNames(of: Seats.self))
        #expect(heard.messages(.warning).isEmpty)
        _ = try await log.all(.types("held"))
        #expect(heard.messages(.warning).first?.contains("includingFormerNames") == true)
    }

    @Test func aFilterOnATypeThatIsGoneIsWarnedOf() async throws {
        _ = try await log.state(of: Count<Seats>(types: ["taken"]))
        #expect(heard.messages(.warning).first?.contains(#""taken""#) == true)
    }

    @Test func aTypeCanGetAnEarlierNameBack() async throws {
        enum Back: DomainEvent {
            case booked(seat: String)
            static let formerNames = ["booked": "reserved", "reserved": "booked"]
        }
        try await store("booked", "reserved")
        try await log.append(Back.booked(seat: "2B"), to: "s")
        #expect(try await log.state(of: Count<Back>(types: ["booked"])).count == 3)
    }

    @Test func aFormerNameThatLeadsNowhereIsAnError() async throws {
        enum Mistyped: DomainEvent {
            case held(seat: String)
            static let formerNames = ["booked": "hled"]
        }
        try await store("booked")
        let error = await storeError { _ = try await log.state(of: Count<Mistyped>(types: ["held"])) }
        #expect(error?.message.contains("hled") == true)
    }

    @Test func aFormerNameCannotBeWrittenAgain() async throws {
        enum Reused: DomainEvent {
            case booked, held
            static let formerNames = ["booked": "held"]
        }
        #expect(await storeError { try await log.append(Reused.booked, to: "s") }?.kind == .invalidInput)
        #expect(try await log.position == 0)
    }

    @Test func aNamespaceKeepsEqualNamesApart() async throws {
        try await log.append([Order.Created(), Order.Created()], to: "s")
        #expect(try await log.state(of: Count<Order.Created>(types: ["Created"])).count == 2)
        try await log.append(Invoice.Created(), to: "s")
        #expect(try await log.all().map(\.type) == ["Order.Created", "Order.Created", "Created"])
        #expect(try await log.state(of: Count<Order.Created>()).count == 2)
        #expect(try await log.state(of: Count<Invoice.Created>()).count == 1)
        #expect(heard.messages(.warning).isEmpty)
    }

    @Test func twoTypesThatClaimOneNameAreWarnedOfOnce() async throws {
        for _ in 0..<2 {
            try await log.append(Invoice.Created(), to: "s")
            _ = try await log.state(of: Count<Invoice.Voided>())
        }
        #expect(heard.messages(.warning).count == 1)
        #expect(heard.messages(.warning).first?.contains("Invoice.Voided") == true)
    }

    @Test func eventsFromBeforeANamespaceAreClaimedOrWarnedOf() async throws {
        enum Claiming: DomainEvent {
            case held(seat: String)
            static let eventNamespace = "Seats"
            static let formerNames = ["held": "held"]
        }
        enum Disowning: DomainEvent {
            case held(seat: String)
            static let eventNamespace = "Rooms"
            static let formerNames = ["held": "Seats.held"]
        }
        try await store("held", "Seats.held", "Created")
        #expect(try await log.state(of: Count<Claiming>(types: ["held"])).count == 2)
        #expect(try await log.state(of: Count<Disowning>()).count == 0)
        #expect(heard.messages(.warning).isEmpty)
        #expect(try await log.state(of: Count<Order.Created>()).count == 0)
        #expect(heard.messages(.warning).first?.contains("position 3") == true)
    }

    @Test func anEnumWithAKindKeyNamesItsOwnTypes() async throws {
        try await log.append([Shape.dot, .circle(radius: 2)], to: "s")
        try await store("other")
        #expect(try await log.all().map(\.type) == ["dot", "circle", "other"])
        #expect(try await log.read(Shape.self).reduce(into: []) { $0.append($1.event) } == [.dot, .circle(radius: 2)])
    }

    @Test func anEnumWithAKindKeyIsPointedToThat() throws {
        enum Tagged: DomainEvent {
            case dot, circle

            init(from decoder: any Decoder) { self = .dot }

            func encode(to encoder: any Encoder) throws {
                try (self == .dot ? ["kind": "dot"] : ["kind": "circle", "radius": "2"]).encode(to: encoder)
            }
        }
        for event in [Tagged.dot, .circle] {
            let error = #expect(throws: EncodingError.self) { try NewEvent(event, stream: "s") }
            #expect("\(error as Any)".contains("SelfNamingEvent"))
        }
    }

    @Test func anOldEventIsSplitAndEachPartIsFiltered() async throws {
        try await store("registered", data: ["name": "A", "town": "B"])
        #expect(try await log.state(of: Count<Customer>()).count == 2)
        #expect(try await log.state(of: Count<Customer>(types: ["moved"])).count == 1)
        #expect(try await log.state(of: Count<Customer>(excluded: ["moved"])).count == 1)
        #expect(try await log.state(of: Count<Customer>(types: ["registered"])).count == 2)
        let record = try await log.all()[0]
        #expect(try record.decodeAll(Customer.self) == [.joined(name: "A"), .moved(town: "B")])
        #expect(await storeError { _ = try record.decode(Customer.self) }?.message.contains("decodeAll") == true)
        let last = try await log.read(Customer.self, matching: .all.backward().limit(1)).reduce(into: []) {
            $0.append($1)
        }
        #expect(last.map(\.event) == [.moved(town: "B")])
    }

    @Test func aRetryIsADuplicateAfterARenameAndAnUpcast() async throws {
        enum Paid: DomainEvent {
            case paid(amount: Int)
            static let formerNames = ["paidIn": "paid"]
            static let schemaVersion = 2

            static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
                ["amount": JSON(try data.decode([String: Int].self)["amount", default: 0] * 100)]
            }
        }
        try await store("paidIn", data: ["amount": 5], id: "a")
        try await store("paid", data: ["amount": 5], id: "b")
        for id in ["a", "b"] {
            #expect(try await log.append(Paid.paid(amount: 500), to: "s", id: id).duplicates == 1)
            #expect(await storeError { try await log.append(Paid.paid(amount: 5), to: "s", id: id) }?.kind == .conflict)
        }
        try await log.erase(stream: "s")
        #expect(try await log.append(Paid.paid(amount: 500), to: "s", id: "a").duplicates == 1)
    }

    @Test func aCaseGainsAndLosesValues() throws {
        struct Owner: Codable, Equatable { var name: String?, note: String? }
        enum One: DomainEvent, Equatable {
            case opened(Owner)
            case sized(Int)
            case listed([String: Int])
        }
        enum Two: DomainEvent, Equatable {
            case opened(Owner, note: String?)
            case sized(Int?, unit: String?)
        }
        func read<Event: DomainEvent>(_ event: some DomainEvent, as: Event.Type) throws -> Event {
            try RecordedEvent(NewEvent(event, stream: "s")).decode(Event.self)
        }
        for owner in [Owner(name: "A", note: "its own"), Owner(note: "its own"), Owner()] {
            #expect(try read(One.opened(owner), as: Two.self) == .opened(owner, note: nil))
            #expect(try read(Two.opened(owner, note: "n"), as: Two.self) == .opened(owner, note: "n"))
            #expect(try read(Two.opened(owner, note: "n"), as: One.self) == .opened(owner))
        }
        #expect(try read(One.sized(3), as: Two.self) == .sized(3, unit: nil))
        #expect(try read(Two.sized(nil, unit: "m"), as: Two.self) == .sized(nil, unit: "m"))
        #expect(try read(One.listed(["_0": 1]), as: One.self) == .listed(["_0": 1]))
    }
}
