import EventStore
import Testing

private struct Owner: DomainEvent, Equatable {
    var name: String
}

private enum Ledger: DomainEvent, Equatable {
    case deposited(cents: Int, note: String?)
    case opened(Owner)
    case limited(Int?)
    case moved(Int, to: String?)
    case closed

    enum CodingKeys: String, CodingKey {
        case deposited, opened, limited, moved
        case closed = "account.closed"
    }
}

private enum Deferred: DomainEvent {
    /// Only the test's thread touches the decoder.
    struct Lazy: Codable, @unchecked Sendable {
        let decoder: any Decoder

        init(from decoder: any Decoder) { self.decoder = decoder }
        func encode(to encoder: any Encoder) {}
    }

    case later(Lazy)
}

private enum Light: String, DomainEvent { case on, off }

private enum Wallet: DomainEvent, Equatable {
    case deposited(cents: Int)

    static let formerNames = ["paidIn": "deposited"]
    static let schemaVersion = 3

    static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
        #expect(type == "deposited")
        return version == 1 ? ["euros": data] : try JSON(encoding: ["cents": data["euros"]?.int.map { $0 * 100 }])
    }
}

@Suite struct EventCodingTests {
    private func decode<Event: DomainEvent>(_: Event.Type, _ type: String, _ data: String, version: Int = 1) throws
        -> Event?
    {
        try type.withBytes { type in
            try data.withBytes { try Event.schema.decode(type: type, data: $0, schemaVersion: version) }
        }
    }

    private func expect<Event: DomainEvent & Equatable>(_ event: Event, storedAs type: String, _ data: String) throws {
        let stored = try Event.schema.encode(event)
        #expect([stored.type, stored.data.description] == [type, data])
        #expect(try decode(Event.self, type, data) == event)
    }

    @Test func storesCleanJSON() throws {
        try expect(Ledger.deposited(cents: 5, note: nil), storedAs: "deposited", #"{"cents":5}"#)
        try expect(Ledger.opened(Owner(name: "A")), storedAs: "opened", #"{"name":"A"}"#)
        try expect(Ledger.closed, storedAs: "account.closed", "{}")
        try expect(Owner(name: "A"), storedAs: "Owner", #"{"name":"A"}"#)
        try expect(Light.off, storedAs: "off", "{}")
    }

    @Test func optionalValuesStayUnambiguous() throws {
        try expect(Ledger.limited(7), storedAs: "limited", "7")
        try expect(Ledger.limited(nil), storedAs: "limited", "null")
        try expect(Ledger.moved(7, to: nil), storedAs: "moved", #"{"_0":7}"#)
    }

    @Test func unknownTypesAreNil() throws {
        #expect(try decode(Ledger.self, "closed", "{}") == nil)
        #expect(try decode(Owner.self, "Other", #"{"name":"A"}"#) == nil)
        #expect(try decode(Light.self, "dimmed", "{}") == nil)
        #expect(try decode(Wallet.self, "other", "1") == nil)
        #expect(try decode(AnyEvent.self, "other", "1", version: 9) == AnyEvent())
    }

    @Test func aKnownTypeWithWrongDataThrows() {
        let error = #expect(throws: DecodingError.self) { try decode(Ledger.self, "deposited", #"{"cents":"5"}"#) }
        #expect(error?.reason == "cents: expected number, found string")
    }

    @Test func oldEventsAreRenamedAndUpcastStepByStep() throws {
        #expect(try decode(Wallet.self, "paidIn", "4") == .deposited(cents: 400))
        #expect(try decode(Wallet.self, "deposited", #"{"euros":4}"#, version: 2) == .deposited(cents: 400))
        #expect(try Wallet.schema.encode(.deposited(cents: 1)).schemaVersion == 3)
    }

    @Test func oneEventLeavesNothingBehindForTheNext() throws {
        for number in 0..<1100 {
            #expect(try decode(Ledger.self, "unknown \(number % 1050)", "1") == nil)
            #expect(throws: DecodingError.self) { try decode(Ledger.self, "limited", "true") }
            #expect(try decode(Ledger.self, "limited", "\(number)") == .limited(number))
        }
    }

    @Test func aKeptDecoderStillReadsItsOwnEvent() throws {
        let kept = try (1...3).map { try decode(Deferred.self, "later", "\($0)") }
        let numbers = try kept.map { event -> Int? in
            guard case .later(let lazy) = event else { return nil }
            return try Int(from: lazy.decoder)
        }
        #expect(numbers == [1, 2, 3])
    }

    @Test func onlyEventTagsBecomeTags() throws {
        struct Post: DomainEvent {
            var tags = ["private"]
            var eventTags: [String] { ["post"] }
        }
        #expect(try NewEvent(Post(), stream: "s", tags: ["extra"]).tags == ["post", "extra"])
    }

    @Test func aLaterSchemaIsRefused() {
        #expect(throws: DecodingError.self) { try decode(Wallet.self, "deposited", #"{"cents":1}"#, version: 4) }
    }
}
