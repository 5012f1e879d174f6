import EventStore
import Foundation
import Testing

private enum Member: DomainEvent {
    case signedUp(email: String)

    static let formerNames = ["joined": "signedUp"]
}

private enum MailError: Error { case rejected(address: String) }

@Suite final class ConsumerHandlingTests: Sendable {
    let path = URL.temporaryDirectory.appending(path: "consumers-\(UUID())").path
    let clock = ManualClock()
    let diagnostics = Guarded<[String]>([])

    deinit {
        for folder in [path, path + ".backup"] { try? FileManager.default.removeItem(atPath: folder) }
    }

    var once: Consumer.Options {
        var options = Consumer.Options()
        (options.attempts, options.backoff, options.follows) = (2, .zero, false)
        return options
    }

    func open(_ suffix: String = "", adding emails: [String] = []) async throws -> EventLog {
        var options = EventLog.Options()
        options.clock = clock
        options.onDiagnostic = { [diagnostics] diagnostic in diagnostics.withLock { $0.append(diagnostic.message) } }
        let log = try await EventLog.open(at: path + suffix, options: options)
        for email in emails { try await log.append(Member.signedUp(email: email), to: "member-\(email)") }
        return log
    }

    /// Runs the mailer to the end of the log, and returns each address that it tried. Those with "bad" fail.
    @discardableResult
    func mail(_ log: EventLog, options: Consumer.Options? = nil) async throws -> [String] {
        var tried: [String] = []
        try await log.consumer("mailer", of: .types("signedUp")).run(Member.self, options: options ?? once) {
            event, _ in
            guard case .signedUp(let email) = event else { return }
            tried.append(email)
            if email.contains("bad") { throw MailError.rejected(address: email) }
        }
        return tried
    }

    @Test func anEventThatKeepsFailingIsParkedAndCanBeTriedAgain() async throws {
        #expect(
            try await mail(open(adding: ["a", "bad1", "bad2", "b"])) == ["a", "bad1", "bad1", "bad2", "bad2", "b"])
        #expect(diagnostics.withLock { $0.count { $0.contains("bad1") } } == 2)

        let log = try await open(adding: ["c"])
        let mailer = log.consumer("mailer", of: .types("signedUp"))
        #expect(try await log.consumers().map { [$0.position, $0.behind, $0.parked] } == [[4, 1, 2]])
        #expect(try await mail(log) == ["c"])
        #expect(try await mailer.parked().map(\.error) == ["MailError.rejected", "MailError.rejected"])

        clock.advance(by: .seconds(5))
        let left = try await mailer.retryParked { if $0.position == 3 { throw CocoaError(.fileNoSuchFile) } }
        #expect(left.map { [$0.position, $0.failures] } == [[3, 3]])
        #expect(left.first?.time == clock.now && left.first?.record?.stream == "member-bad2")
        for parked in left { try await mailer.discard(parked) }
        #expect(try await mailer.parked().isEmpty)
        #expect(try await log.verify().damage.isEmpty)
    }

    @Test func waitsDoubleByTheLogsClockAndACancelledRunKeepsItsPlace() async throws {
        let log = try await open(adding: ["a", "b"])
        let (times, continuation) = AsyncStream<Timestamp>.makeStream()
        var options = Consumer.Options()
        (options.attempts, options.longestBackoff) = (9, .seconds(3))
        let waits = SteppingClock(sleeps: 4) { continuation.yield($0) }
        var logOptions = EventLog.Options()
        (logOptions.clock, logOptions.onDiagnostic) = (waits, { _ in })
        let consumer = try await EventLog.open(at: path, options: logOptions).consumer("mailer")
        let task = Task { [options] in
            try await consumer.run(options: options) { if $0.position == 2 { throw MailError.rejected(address: "") } }
        }
        var seconds: [Int64] = []
        for await time in times.prefix(5) { seconds.append(time.microseconds / 1_000_000) }
        task.cancel()
        try await task.value
        #expect(seconds == [1, 3, 6, 9, 12])
        #expect(try await log.consumers().map { [$0.position, $0.parked] } == [[1, 0]])
    }

    @Test func aFollowerGetsOtherProcessesCommitsAndEndsWithItsLog() async throws {
        let log = try await open(adding: ["a"])
        let (positions, continuation) = AsyncStream<Int>.makeStream()
        let task = Task { try await log.consumer("mailer").run { continuation.yield($0.position) } }
        var heard = positions.makeAsyncIterator()
        #expect(await heard.next() == 1)
        _ = try await open(adding: ["b"])
        #expect(await heard.next() == 2)
        await log.close()
        try await task.value
    }

    @Test func atTheParkingLimitTheRunThrowsAndTheCursorStays() async throws {
        let log = try await open(adding: ["bad1", "a", "bad2", "b"])
        var options = once
        options.parkingLimit = 1
        await #expect(throws: MailError.self) { try await mail(log, options: options) }
        #expect(try await log.consumers().map { [$0.position, $0.parked] } == [[2, 1]])
    }

    @Test func typedHandlersGetFormerNamesAndParkWhatDoesNotDecode() async throws {
        let log = try await open(adding: ["gone"])
        try await log.append([
            NewEvent(type: "joined", stream: "old", data: ["email": "old"]),
            NewEvent(type: "signedUp", stream: "odd", data: ["email": 7]), NewEvent(type: "other", stream: "other"),
        ])
        try await log.erase(stream: "member-gone")
        #expect(try await mail(log) == ["old"])
        #expect(try await log.consumer("mailer").parked().map(\.error) == ["EventStoreError.undecodable"])
        #expect(try await log.consumers().map(\.behind) == [0])
    }

    @Test func anEraseReachesAnEventThatIsBeingRetriedAndParkingKeepsNoText() async throws {
        let log = try await open()
        try await log.append(Member.signedUp(email: "CANARY"), to: "member")
        var erased: [Bool] = []
        try await log.consumer("mailer").run(options: once) { record in
            erased.append(record.isErased)
            try await log.erase(stream: "member")
            throw MailError.rejected(address: "CANARY")
        }
        #expect(erased == [false, true])
        for file in try FileManager.default.contentsOfDirectory(atPath: path + "/cursors") {
            #expect(
                try Data(contentsOf: URL(filePath: "\(path)/cursors/\(file)")).range(of: Data("CANARY".utf8)) == nil)
        }
    }

    @Test func parkedEventsComeAlongInABackupButNotIntoAnotherHistory() async throws {
        let log = try await open(adding: ["bad1"])
        try await mail(log)
        try await log.backup(to: path + ".backup")
        try await mail(open(adding: ["bad2"]))

        let restored = try await open(".backup", adding: ["b"])
        #expect(try await restored.consumer("mailer").parked().map(\.position) == [1])
        try FileManager.default.removeItem(atPath: path + ".backup/cursors")
        try FileManager.default.copyItem(atPath: path + "/cursors", toPath: path + ".backup/cursors")
        #expect(try await restored.consumer("mailer").parked().map(\.position) == [1])

        // The cursor is of the other history, so everything comes again, and what now succeeds is no longer parked.
        var handled: [Int] = []
        try await restored.consumer("mailer", of: .types("signedUp")).run(options: once) { handled.append($0.position) }
        #expect(handled == [1, 2])
        #expect(try FileManager.default.contentsOfDirectory(atPath: path + ".backup/cursors").count == 1)
    }

    @Test func pruningStopsShortOfAParkedEventUnlessItIsForced() async throws {
        let log = try await open(adding: ["a", "bad", "b"])
        try await mail(log)
        let mailer = log.consumer("mailer")
        try await log.prune(.through(3))
        #expect(try await mailer.parked().map(\.record?.position) == [2])
        try await log.prune(.through(3), force: true)
        let left = try await mailer.retryParked { _ in Issue.record("The handler ran.") }
        #expect(left.map(\.position) == [2] && left.first?.record == nil)
    }

    @Test(arguments: [false, true]) func aParkedEventThatIsGoneHoldsNoPruneBack(isRetracted: Bool) async throws {
        let log = try await open(adding: ["a", "bad", "b", "c"])
        try await mail(log)
        if isRetracted { try await log.retract(2...2) } else { try await log.prune(.through(2), force: true) }
        let pruning = try await log.prune(.through(4))
        #expect(pruning.first == 5 && pruning.heldBy == [])
    }

    @Test func damageToAParkedFileLosesOnlyItsDetails() async throws {
        let log = try await open(adding: ["bad"])
        try await mail(log)
        for file in try FileManager.default.contentsOfDirectory(atPath: path + "/cursors")
        where file.hasSuffix("parked") {
            try Data("junk".utf8).write(to: URL(filePath: "\(path)/cursors/\(file)"))
        }
        #expect(try await log.consumer("mailer").parked().map(\.record?.stream) == ["member-bad"])
    }

    @Test func aDeletedConsumerStartsOverAndOthersAreLeftAlone() async throws {
        let log = try await open(adding: ["a", "bad"])
        try await mail(log)
        try await log.consumer("Mailer").acknowledge(through: 1)
        #expect(try await log.consumers().map(\.name) == ["Mailer", "mailer"])
        #expect(try await log.consumer("mailer").delete())
        #expect(try await !log.consumer("mailer").delete())
        #expect(try await log.consumers().map(\.name) == ["Mailer"])
        #expect(try await log.consumer("mailer").parked().isEmpty)
        #expect(try await mail(log).first == "a")
    }

    @Test func aRunThatCouldNotKeepItsPlaceCallsNoHandler() async throws {
        let log = try await open(adding: ["a"])
        try await mail(log)
        var options = EventLog.Options()
        options.isReadOnly = true
        let readOnly = try await EventLog.open(at: path, options: options)
        for consumer in [readOnly.consumer("new"), log.consumer("mailer"), log.consumer("new", of: .all.limit(1))] {
            await #expect(throws: EventStoreError.self) {
                try await consumer.run(options: once) { _ in Issue.record("The handler ran.") }
            }
        }
    }
}

/// Jumps to the end of its first few sleeps, and tells of each.
private final class SteppingClock: LogClock {
    private let state: Guarded<(now: Timestamp, left: Int)>
    private let onSleep: @Sendable (Timestamp) -> Void

    init(sleeps: Int, onSleep: @escaping @Sendable (Timestamp) -> Void) {
        state = Guarded((Timestamp(microseconds: 0), sleeps))
        self.onSleep = onSleep
    }

    var now: Timestamp { state.withLock { $0.now } }

    func sleep(until deadline: Timestamp) async throws {
        onSleep(deadline)
        let jumps = state.withLock { state in
            state = (deadline, state.left - 1)
            return state.left >= 0
        }
        if !jumps { try await ManualClock(now).sleep(until: now + .seconds(1)) }
    }
}
