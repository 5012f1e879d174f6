import EventBus
import EventStore
import EventStoreTestSupport
import Testing

/// A later version of ``Orders``, whose timers' input has a new name and a new shape.
private struct RenamedOrders: SchedulingServer {
    enum Event: EntityEvent {
        case lapse(number: Int)
        case cancelled(order: Int)

        static let streamPrefixes = ["order-"]
        static let formerNames = ["expire": "lapse"]

        static func schemaVersion(of type: String) -> Int { type == "lapse" ? 2 : 1 }

        static func upcast(_ data: JSON, of type: String, from version: Int) -> JSON {
            ["number": data["order"] ?? .null]
        }

        var eventStream: String? { nil }
    }

    static let name = "Orders"
    static let version = 2

    mutating func apply(_ event: Event, _ record: RecordedEvent) {}

    func respond(to event: Event, _ context: Context) -> [Event] {
        if case .lapse(let number) = event { [.cancelled(order: number)] } else { [] }
    }

    func work(after event: Event, _ context: Context) -> [Work<Event>] { [] }
}

/// Sets a timer for each number that it is sent, and answers the timers by a rule.
private struct Alarms<Rule: AlarmRule>: SchedulingServer {
    enum Event: DomainEvent {
        case set(number: Int)
        case ring(number: Int)
    }

    mutating func apply(_ event: Event, _ record: RecordedEvent) {}

    func respond(to event: Event, _ context: Context) -> [Event] {
        if case .ring(let number) = event, Rule.ringsAgain(number) { [event] } else { [] }
    }

    func work(after event: Event, _ context: Context) -> [Work<Event>] {
        switch event {
        case .set(let number): [.timer("\(number)", after: .seconds(number), send: .ring(number: number))]
        case .ring(let number): Rule.cancels(number).map { [.cancelTimer("\($0)")] } ?? []
        }
    }
}

private protocol AlarmRule: Sendable {
    static func ringsAgain(_ number: Int) -> Bool
    static func cancels(_ number: Int) -> Int?
}

extension AlarmRule {
    static func ringsAgain(_ number: Int) -> Bool { false }
    static func cancels(_ number: Int) -> Int? { nil }
}

private enum CancelsTheNext: AlarmRule {
    static func cancels(_ number: Int) -> Int? { number + 1 }
}

private enum TwoRunsAway: AlarmRule {
    static func ringsAgain(_ number: Int) -> Bool { number == 2 }
}

private enum ZeroTraps: AlarmRule {
    static func ringsAgain(_ number: Int) -> Bool { 1 / number > 1 }
}

extension Bus {
    fileprivate func set<Rule>(_ numbers: Int..., on _: Alarms<Rule>) async throws {
        for number in numbers { try await send(Alarms<Rule>.Event.set(number: number)) }
    }

    fileprivate var rung: [Int] {
        get throws { try log.store.view().events(.types("ring")).compactMap { $0.data["number"]?.int } }
    }
}

@Suite(.timeLimit(.minutes(10)))
struct TimerTests {
    let shop = Shopfront()

    private func pass(_ duration: Duration, on bus: Bus) async throws {
        shop.clock.advance(by: duration)
        try await bus.runDueWork()
    }

    @Test func aTimerFiresOnceWhenItIsDueAndNotBefore() async throws {
        let bus = try await shop.launch()
        try await bus.send(Shop.place(order: 1))
        let pending = try await bus.pendingWork()
        #expect(pending.map(\.key) == ["unpaid-1"] && pending.first?.due == shop.clock.now + .minutes(15))
        try await pass(.minutes(15) - .microseconds(1), on: bus)
        #expect(try bus.orders("expire").isEmpty)
        try await pass(.microseconds(1), on: bus)
        try await pass(.minutes(60), on: bus)
        #expect(try bus.orders("cancelled") == [1])
        #expect(try bus.log.store.view().events(.types("expire")).map(\.stream) == ["order-1"])
        #expect(try await bus.pendingWork().isEmpty)
    }

    @Test func aLaterCascadeMovesOrCancelsATimer() async throws {
        let bus = try await shop.launch()
        try await bus.send(Shop.placeMany(count: 4))
        try await bus.send(Shop.extend(order: 0, minutes: 30))
        try await bus.send(Shop.paid(order: 1))
        try await bus.send(Shop.extend(order: 3, minutes: 1))
        try await pass(.minutes(20), on: bus)
        #expect(try bus.orders("expire") == [3, 2])
        try await pass(.minutes(10), on: bus)
        #expect(try bus.orders("expire") == [3, 2, 0])
    }

    @Test func aTimerThatAnotherCancelsInTheSameCommitDoesNotFire() async throws {
        let bus = try await shop.launch(Alarms<CancelsTheNext>())
        try await bus.set(1, 2, 3, on: Alarms<CancelsTheNext>())
        try await pass(.seconds(3), on: bus)
        #expect(try bus.rung == [1, 3])
    }

    @Test func aWaitingBusWakesForItsClockAndForOtherProcesses() async throws {
        let (worker, sender) = (try await shop.launch(), try await shop.launch())
        let working = Task { try await worker.runWork() }
        try await sender.send(Shop.place(order: 1))
        try await sender.send(Shop.extend(order: 2, minutes: 0))
        try await sender.waitFor(1, "expire")
        shop.clock.advance(by: .minutes(15))
        try await sender.waitFor(2, "expire")
        working.cancel()
        try await working.value
        #expect(try sender.orders("expire") == [2, 1])
    }

    @Test func tenThousandTimersThatFallDueTogetherFireOnceAmongThreeProcesses() async throws {
        let first = try await shop.launch()
        for _ in 0..<5 { try await first.send(Shop.placeMany(count: 2000)) }
        shop.clock.advance(by: .minutes(24 * 60))
        try await withThrowingDiscardingTaskGroup { group in
            for _ in 0..<3 { group.addTask { try await shop.launch().runDueWork() } }
        }
        #expect(try first.orders("cancelled") == Array(0..<10_000))
    }

    @Test func anEraseDropsTheTimersThatItReachesAndBringsNoneBack() async throws {
        let bus = try await shop.launch()
        try await bus.send(Shop.placeMany(count: 4))
        try await bus.send(Shop.extend(order: 0, minutes: 1))
        try await bus.send(Shop.paid(order: 1))
        try await pass(.minutes(1), on: bus)
        try bus.log.store.erase(.tag("order:2"))
        #expect(try await bus.pendingWork().map(\.key) == ["unpaid-3"])
        for order in 0...1 { try bus.log.store.erase(.stream("order-\(order)")) }
        try await pass(.minutes(60), on: bus)
        #expect(try bus.log.store.view().events(.types("expire")).map(\.stream) == ["order-0", "order-3"])
    }

    @Test func aRestoredLogFiresWhatWasPendingAtItsBackup() async throws {
        let bus = try await shop.launch()
        try await bus.send(Shop.place(order: 1))
        try bus.log.store.backup(to: shop.path + ".backup")
        try await bus.send(Shop.place(order: 2))
        try await pass(.minutes(15), on: bus)
        let restored = try await shop.launch(at: shop.path + ".backup")
        try await restored.runDueWork()
        #expect(try restored.orders("expire") == [1])
    }

    @Test func aTimerOutlivesARenamedTypeAndARaisedVersion() async throws {
        try await shop.launch().send(Shop.placeMany(count: 200))
        let newer = try await shop.launch(RenamedOrders())
        try await pass(.minutes(15), on: newer)
        #expect(try newer.orders("cancelled") == Array(0..<200))
    }

    @Test func aTimerWhoseTypeIsGoneIsReportedAndStaysUntilItIsDiscarded() async throws {
        try await shop.launch(Alarms<CancelsTheNext>()).set(1, on: Alarms<CancelsTheNext>())
        let bus = try await shop.launch()
        try await bus.send(Shop.place(order: 1))
        try await pass(.minutes(15), on: bus)
        #expect(try bus.orders("expire") == [1] && bus.rung.isEmpty)
        #expect(shop.diagnostics.all.contains { $0.contains("No server knows its input, ring") })
        let stuck = try #require(try await bus.pendingWork().first)
        #expect(try await bus.discard(stuck))
        #expect(try await !bus.discard(stuck))
        #expect(try await bus.pendingWork().isEmpty)
    }

    @Test func aTimerWhoseCascadeRunsAwayHoldsUpNoOther() async throws {
        let bus = try await shop.launch(Alarms<TwoRunsAway>())
        try await bus.set(1, 2, 3, on: Alarms<TwoRunsAway>())
        try await pass(.seconds(3), on: bus)
        #expect(try bus.rung == [1, 3])
        #expect(try await bus.pendingWork().map(\.key) == ["2"])
    }

    @Test func aTimerThatHasEndedTheProcessTwiceIsHeldBack() async throws {
        let bus = try await shop.launch(Alarms<ZeroTraps>())
        try await bus.set(0, 1, on: Alarms<ZeroTraps>())
        for _ in 0..<2 {
            await #expect(processExitsWith: .failure) { [path = shop.path as String] in
                try await Shopfront().launch(Alarms<ZeroTraps>(), at: path).runDueWork()
            }
        }
        try await pass(.seconds(1), on: bus)
        #expect(try bus.rung == [1])
        #expect(shop.diagnostics.all.contains { $0.contains("ended the process twice") })
    }

    @Test func aTimeThatNoLogCanHoldIsRefused() async throws {
        let bus = try await shop.launch(Alarms<CancelsTheNext>())
        await #expect(throws: EventStoreError.self) { try await bus.set(.max, on: Alarms<CancelsTheNext>()) }
        #expect(try bus.log.everything.isEmpty)
    }

    @Test func workAndStreamsAreHeardWithoutTheirProtocols() async throws {
        enum Job: DomainEvent {
            case start, done
            static let streamPrefixes = ["job-"]
            var eventStream: String? { "job-1" }
        }
        struct Alarm: Server {
            var filter: Query { .types("done") }
            mutating func apply(_ event: Job, _ record: RecordedEvent) {}
            func respond(to event: Job, _ context: Context) -> [Job] { [] }
            func work(after event: Job, _ context: Context) -> [Work<Job>] {
                event == .start ? [.timer("alarm", after: .seconds(60), send: .done)] : []
            }
        }
        let log = EventLog.inMemory()
        try await Bus(log, stream: "jobs", servers: [Alarm()]).send(Job.start)
        #expect(try await log.version(of: "job-1") == 2)
        // A rebuild of this many events asks the index, which the server's own filter would lead past the timer.
        try await log.append(Array(repeating: Job.done, count: 300), to: "job-2")
        let bus = try await Bus(log, stream: "jobs", servers: [Alarm()])
        #expect(try await bus.pendingWork().map(\.key) == ["alarm"])

        var endless = EffectHandler(Job.self) { _, _ in
            Job.done
        } failure: { _, _ in
            Job.done
        }
        endless.timeout = .seconds(Int.max)
        let effects = [endless]
        await #expect(throws: EventStoreError.self) { try await bus.runDueWork(effects: effects) }
    }

    @Test(arguments: 1...3 as ClosedRange<UInt64>)
    func randomMovesCancellationsAndRestartsMatchAModel(seed: UInt64) async throws {
        var random = SeededGenerator(seed: seed)
        var (bus, model, expected) = (try await shop.launch(), [Int: Timestamp](), [Int]())
        for _ in 0..<400 {
            let (order, minutes) = (Int.random(in: 0..<12, using: &random), Int.random(in: 0..<90, using: &random))
            switch Int.random(in: 0..<20, using: &random) {
            case 0: bus = try await shop.launch()
            case 1:
                try await pass(.minutes(minutes / 3), on: bus)
                expected += model.filter { $0.value <= shop.clock.now }.keys
                model = model.filter { $0.value > shop.clock.now }
                #expect(try bus.orders("expire").sorted() == expected.sorted())
            case 2...5:
                try await bus.send(Shop.paid(order: order))
                model[order] = nil
            default:
                try await bus.send(Shop.extend(order: order, minutes: minutes))
                model[order] = shop.clock.now + .minutes(minutes)
            }
        }
        #expect(try await bus.pendingWork().map(\.due) == model.values.sorted())
    }
}
