import EventStore
import Testing

enum Deposits {
    struct Total: Projection {
        var cents = 0
        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            if case .deposited(let more) = event { cents += more }
        }
    }
}

enum Withdrawals {
    struct Total: Projection {
        var cents = 0
        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            if case .withdrew(let more) = event { cents += more }
        }
    }
}

struct SnapshotIdentityTests {
    private let heard: HeardLog
    private var log: EventLog { heard.log }

    init() async throws {
        heard = try await HeardLog()
        try await log.append(
            Array(repeating: Posting.deposited(cents: 10), count: 300) + [.withdrew(cents: 7)], to: "a")
    }

    @Test func typesWithOneShortNameKeepTheirOwnSnapshots() async throws {
        #expect(try await log.state(of: Deposits.Total()).cents == 3000)
        #expect(try await log.state(of: Withdrawals.Total()).cents == 7)
        #expect(Deposits.Total.name == "Total")
    }

    @Test func localTypesOfOneNameKeepTheirOwnSnapshots() async throws {
        do {
            struct Total: Projection {
                var count = 0
                mutating func apply(_ event: Posting, _ record: RecordedEvent) { count += 1 }
            }
            #expect(try await log.state(of: Total()).count == 301)
            #expect(!RuntimeType(Total.self).fullName.contains { $0.isNumber })
        }
        struct Total: Projection {
            var count = 0
            mutating func apply(_ event: Posting, _ record: RecordedEvent) { count += 2 }
        }
        #expect(try await log.state(of: Total()).count == 602)
    }

    @Test func aSnapshotServesOnlyTheBuildThatMadeIt() async throws {
        struct Points: Projection {
            static let rule = Guarded(0)
            var points = 0
            mutating func apply(_ event: Posting, _ record: RecordedEvent) { points += Self.rule.withLock { $0 } }
        }
        var options = Store.Options()
        options.files = MemoryFileSystem()
        func points(inBuild build: String, rule: Int) async throws -> Int {
            options.build = build
            Points.rule.withLock { $0 = rule }
            let log = EventLog(try Store.open(at: "/log", options: options))
            if try await log.position == 0 {
                try await log.append(Array(repeating: Posting.deposited(cents: 1), count: 300), to: "a")
            }
            return try await log.state(of: Points()).points
        }
        #expect(try await points(inBuild: "first", rule: 1) == 300)
        #expect(try await points(inBuild: "second", rule: 2) == 600)
        // Both have kept their snapshots, so neither applies an event.
        #expect(try await points(inBuild: "first", rule: 0) == 300)
        #expect(try await points(inBuild: "second", rule: 0) == 600)
        #expect(try await points(inBuild: "third", rule: 3) == 900)
        #expect(try options.files.list("/log/snapshots").count == 2)
    }

    @Test func theShapeChangesWithAnyNestedPropertyOrCase() {
        enum Kind {
            case plain
            case paid(cents: Int, Receipt?)
        }
        struct Receipt { var lines: Set<Int> = [] }
        struct Row<Extra> { var kind: Kind, extra: Extra, children: [Row] }
        let shape = RuntimeType([String: Row<Double?>].self).shape
        for part in ["kind:", "plain:", "paid:", "lines:", "extra:Swift.Optional<Swift.Double>", "children:"] {
            #expect(shape.contains(part))
        }
    }

    @Test func aStateThatStartsAtInfinityGetsASnapshot() async throws {
        struct Lowest: Projection {
            static let applied = Guarded(0)
            var (cents, untouched, unknown) = (Double.infinity, -Float.infinity, Double.nan)

            mutating func apply(_ event: Posting, _ record: RecordedEvent) {
                Self.applied.withLock { $0 += 1 }
                if case .deposited(let amount) = event { cents = min(cents, Double(amount)) }
            }
        }
        for _ in 0..<2 {
            let state = try await log.state(of: Lowest())
            #expect(state.cents == 10 && state.untouched == -.infinity && state.unknown.isNaN)
        }
        #expect(Lowest.applied.withLock { $0 } == 301)
    }

    @Test func aStateThatCodableLosesIsReplayedAndReported() async throws {
        struct Row: Codable {
            var kept = 0
            var lost = 0
            enum CodingKeys: CodingKey { case kept }
        }
        struct Rows: Projection {
            var rows: [String: Row] = [:]
            mutating func apply(_ event: Posting, _ record: RecordedEvent) {
                rows[record.stream, default: Row()].lost += 1
            }
        }
        for _ in 0..<2 { #expect(try await log.state(of: Rows()).rows["a"]?.lost == 301) }
        #expect(heard.messages(.backgroundFailure).first?.contains("Rows.rows[…].lost") == true)
    }

    @Test func initialStatesThatEncodeAlikeShareNoSnapshot() async throws {
        struct Scaled: Projection {
            var factor = 1
            var sum = 0
            enum CodingKeys: CodingKey { case sum }
            mutating func apply(_ event: Posting, _ record: RecordedEvent) { sum += factor }
        }
        #expect(try await log.state(of: Scaled()).sum == 301)
        #expect(try await log.state(of: Scaled(factor: 2)).sum == 602)
    }
}
