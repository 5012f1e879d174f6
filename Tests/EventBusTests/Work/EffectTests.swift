import EventBus
import EventStore
import EventStoreTestSupport
import Foundation
import Testing

/// Holds the handlers that reach it until it is opened, or until they are cancelled.
private final class Gate: Sendable {
    private let arrivals = Signal()
    private let opening = Signal()

    var arrived: Int { arrivals.count }

    func pass() async throws {
        arrivals.fire()
        await opening.wait(beyond: 0)
        try Task.checkCancellation()
    }

    func waitForArrivals(_ count: Int) async {
        while case let seen = arrivals.count, seen < count, !Task.isCancelled { await arrivals.wait(beyond: seen) }
    }

    func open() { opening.fire() }
}

@Suite(.timeLimit(.minutes(10)))
struct EffectTests {
    let shop = Shopfront()

    @Test func anAnswerIsRetractedOnlyWithItsRequest() async throws {
        let bus = try await shop.launch()
        try await bus.send(Shop.pay(order: 1))
        let asked = try await bus.log.position
        let runs = Heard<Int>()
        let handler = charging { request, _ in runs.add(request.order) }
        try await bus.runDueWork(effects: [handler])
        let answered = try await bus.log.position

        let other = try await shop.log()
        let refusal = await #expect(throws: EventStoreError.self) { try await other.retract(asked + 1...answered) }
        #expect(refusal?.kind == .invalidInput)
        try await other.retract(1...answered)
        try await bus.runDueWork(effects: [handler])
        #expect(runs.all == [1])
    }

    @Test func anEffectRunsAfterItsCommitAndItsAnswerIsAnInput() async throws {
        let (bus, seen) = (try await shop.launch(), Heard<String>())
        try await bus.send(Shop.place(order: 1))
        try await bus.send(Shop.pay(order: 1))
        let handler = charging { _, attempt in
            seen.add("\(attempt.request.stream) \(try bus.orders("ChargeCard"))")
        }
        for _ in 0..<2 { try await bus.runDueWork(effects: [handler]) }
        #expect(seen.all == ["order-1 [1]"])
        #expect(try bus.orders("paid") == [1])
        #expect(try await bus.pendingWork().isEmpty)
    }

    @Test func retriesBackOffAcrossRestartsWithOneKeyAndEndInTheFailureInput() async throws {
        let attempts = Heard<EffectHandler.Attempt>()
        var handler = charging { request, attempt in
            guard request.order == 1 else { return }
            attempts.add(attempt)
            throw Declined()
        }
        (handler.attempts, handler.longestBackoff) = (4, .seconds(3))
        let bus = try await shop.launch()
        for order in 1...2 { try await bus.send(Shop.pay(order: order)) }
        var counts: [Int] = []
        for _ in 0..<9 {
            try await shop.launch().runDueWork(effects: [handler])
            counts.append(attempts.all.count)
            shop.clock.advance(by: .seconds(1))
        }
        #expect(counts == [1, 2, 2, 3, 3, 3, 4, 4, 4])
        #expect(attempts.all.map(\.number) == [1, 2, 3, 4] && Set(attempts.all.map(\.key)).count == 1)
        #expect(try bus.orders("paymentFailed") == [1] && bus.orders("paid") == [2])
        #expect(shop.diagnostics.all.count { $0.contains("Declined") } == 4)
    }

    @Test func requestsWithOneIDInTwoStreamsHaveDifferentKeys() async throws {
        let bus = try await shop.launch()
        for order in 1...2 { try await bus.send(Shop.pay(order: order), id: "same") }
        #expect(try await Set(bus.pendingWork().map(\.key)).count == 2)
    }

    @Test func noMoreAttemptsAreUnderWayThanTheHandlerAllowsAndTimersGoOn() async throws {
        let (bus, gate) = (try await shop.launch(), Gate())
        for order in 0..<20 { try await bus.send(Shop.pay(order: order)) }
        let working = Task { try await bus.runWork(effects: [charging { _, _ in try await gate.pass() }]) }
        await gate.waitForArrivals(4)
        try await bus.send(Shop.extend(order: 99, minutes: 0))
        try await bus.waitFor(1, "expire")
        #expect(gate.arrived == 4)
        gate.open()
        try await bus.waitFor(20, "paid")
        working.cancel()
        #expect(try bus.orders("paid").sorted() == Array(0..<20))
    }

    @Test func processesThatShareALogDoNotRepeatEachOthersAttempts() async throws {
        let (bus, charged) = (try await shop.launch(), Heard<Int>())
        for order in 0..<60 { try await bus.send(Shop.pay(order: order)) }
        let handler = charging { request, _ in charged.add(request.order) }
        try await withThrowingDiscardingTaskGroup { group in
            for _ in 0..<3 { group.addTask { try await shop.launch().runDueWork(effects: [handler]) } }
        }
        #expect(try charged.all.sorted() == Array(0..<60) && bus.orders("paid").sorted() == Array(0..<60))
    }

    @Test func anAttemptThatTakesTooLongFails() async throws {
        let (bus, gate) = (try await shop.launch(), Gate())
        var handler = charging { _, _ in try await gate.pass() }
        handler.attempts = 1
        try await bus.send(Shop.pay(order: 1))
        let working = Task { [handler] in try await bus.runDueWork(effects: [handler]) }
        await gate.waitForArrivals(1)
        shop.clock.advance(by: handler.timeout)
        try await working.value
        #expect(try bus.log.everything.last?.decode(Shop.self) == .paymentFailed(order: 1, reason: "Timeout"))
    }

    @Test func anAnswerThatComesAfterAnotherProcessHasAnsweredIsNotRecorded() async throws {
        let (slow, other, gate) = (try await shop.launch(), try await shop.launch(), Gate())
        let deaf = charging { _, _ in try await Task { try await gate.pass() }.value }
        try await slow.send(Shop.pay(order: 1))
        let working = Task { try await slow.runDueWork(effects: [deaf]) }
        await gate.waitForArrivals(1)
        try await other.runDueWork(effects: [charging()])
        #expect(try other.orders("paid").isEmpty)
        shop.clock.advance(by: deaf.timeout + .seconds(5))
        try await other.runDueWork(effects: [charging()])
        gate.open()
        try await working.value
        #expect(try other.orders("paid") == [1])
    }

    @Test func stoppingHandsAnAttemptOverAtOnceAndDoesNotCountIt() async throws {
        let (bus, gate, numbers) = (try await shop.launch(), Gate(), Heard<Int>())
        try await bus.send(Shop.pay(order: 1))
        let working = Task { try await bus.runWork(effects: [charging { _, _ in try await gate.pass() }]) }
        await gate.waitForArrivals(1)
        working.cancel()
        try await working.value
        try await shop.launch().runDueWork(effects: [charging { _, attempt in numbers.add(attempt.number) }])
        #expect(numbers.all == [1])
    }

    @Test func anErasedRequestIsNotRunAndAnErasedAnswerStillCounts() async throws {
        let (bus, charged) = (try await shop.launch(), Heard<Int>())
        let handler = charging { request, _ in charged.add(request.order) }
        try await bus.send(Shop.pay(order: 1))
        try await bus.runDueWork(effects: [handler])
        try await bus.send(Shop.pay(order: 2))
        try bus.log.store.erase(.tag("order:1"))
        try bus.log.store.erase(.stream("order-2"))
        shop.clock.advance(by: .minutes(60))
        try await bus.runDueWork(effects: [handler])
        #expect(charged.all == [1])
    }

    @Test func aRestoredLogRunsAnEffectAgainWithTheSameKey() async throws {
        let (bus, keys) = (try await shop.launch(), Heard<String>())
        let handler = charging { _, attempt in keys.add(attempt.key) }
        try await bus.send(Shop.pay(order: 1))
        try bus.log.store.backup(to: shop.path + ".backup")
        try await bus.runDueWork(effects: [handler])
        try await shop.launch(at: shop.path + ".backup").runDueWork(effects: [handler])
        #expect(keys.all.count == 2 && Set(keys.all).count == 1)
    }

    @Test func anEffectWaitsForAHandlerWhichMayKnowItByAFormerName() async throws {
        struct Debit: DomainEvent {
            static let formerNames = ["ChargeCard": "Debit"]
            let order: Int
        }
        let bus = try await shop.launch()
        try await bus.send(Shop.pay(order: 1))
        try await bus.runDueWork()
        #expect(shop.diagnostics.all.contains { $0.contains("no handler") })
        #expect(try await bus.pendingWork().map(\.effectType) == ["ChargeCard"])
        let debiting = EffectHandler(Debit.self) { debit, _ in
            Shop.paid(order: debit.order)
        } failure: { debit, _ in
            Shop.cancelled(order: debit.order)
        }
        try await bus.runDueWork(effects: [debiting])
        #expect(try bus.orders("paid") == [1])
    }

    @Test func handlersThatCannotWorkAreRefused() async throws {
        let bus = try await shop.launch()
        var idle = charging()
        idle.concurrency = 0
        for handlers in [[idle], [charging(), charging()]] {
            await #expect(throws: EventStoreError.self) { try await bus.runDueWork(effects: handlers) }
        }
    }

    @Test func processesThatAreKilledAtRandomFireEachTimerOnceAndRecordOneAnswerEach() async throws {
        let bus = try await shop.launch()
        let rounds = 12
        for round in 0..<rounds {
            for order in round * 20..<round * 20 + 20 {
                try await bus.send(Shop.pay(order: order))
                try await bus.send(Shop.extend(order: 1000 + order, minutes: 1))
            }
            shop.clock.advance(by: .minutes(1))
            async let first: Void = workUntilKilled(afterMicroseconds: round * 3100)
            async let second: Void = workUntilKilled(afterMicroseconds: (rounds - round) * 2300)
            _ = await (first, second)
        }
        for crash in try PendingInputs.crashes(in: bus.log.store) {
            try PendingInputs.dismiss(crash, in: bus.log.store)
        }
        shop.clock.advance(by: .minutes(1))
        try await bus.runDueWork(effects: [charging()])
        #expect(try bus.orders("paid").sorted() == Array(0..<rounds * 20))
        #expect(try bus.orders("expire").sorted() == Array(1000..<1000 + rounds * 20))
    }

    private func workUntilKilled(afterMicroseconds delay: Int) async {
        let (path, now) = (shop.path, shop.clock.now)
        await #expect(processExitsWith: .signal(SIGKILL)) {
            [path = path as String, now = now as Timestamp, delay = delay as Int] in
            let shop = Shopfront()
            shop.clock.now = now
            let bus = try await shop.launch(at: path)
            DispatchQueue.global().asyncAfter(deadline: .now() + .microseconds(delay)) { kill(getpid(), SIGKILL) }
            try await bus.runWork(effects: [charging()])
        }
    }
}
