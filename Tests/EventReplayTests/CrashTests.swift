import Dispatch
import EventBus
import EventReplay
import EventStore
import EventStoreTestSupport
import FeedbackLoop
import Foundation
import Testing

private enum TrapsOnThirteen: TillRule {
    static func revise(_ answers: [Cash]) -> [Cash] {
        precondition(answers != [.deposited(cents: 13)])
        return answers
    }
}

/// Holds the servers in the middle of an input until the test lets go.
private enum Waits: TillRule {
    static let arrivals = AsyncStream<Void>.makeStream()
    static let gate = DispatchSemaphore(value: 0)

    static func revise(_ answers: [Cash]) -> [Cash] {
        guard !answers.isEmpty else { return answers }
        arrivals.continuation.yield()
        gate.wait()
        return answers
    }
}

private struct Divider: RecordableState {
    enum Event: DomainEvent { case divide(by: Int) }

    var value = 1 << 40

    mutating func reduce(_ event: Event) {
        if case .divide(let divisor) = event { value /= divisor }
    }
}

/// Sends deposits to a till that traps on 13 cents, in a process of its own.
private func crash(at path: String, after deposits: [Int] = [], session: String? = "launch") async {
    await #expect(processExitsWith: .failure) {
        [path = path as String, deposits = deposits as [Int], session = session as String?] in
        let bus = try await bus(Till<TrapsOnThirteen>(), on: .open(at: path), named: session)
        for cents in deposits { try await bus.send(Cash.requestDeposit(cents: cents)) }
        try await bus.send(Cash.requestDeposit(cents: 13), id: "fatal", tags: ["user:7"], metadata: ["from": "tap"])
    }
}

private func amounts(in session: Session) throws -> [Int] {
    try session.inputs().compactMap { $0.data["cents"]?.int }
}

@Suite(.timeLimit(.minutes(10)))
struct CrashTests {
    let scratch: Scratch
    let path: String

    init() throws {
        scratch = try Scratch()
        path = scratch.path("log")
    }

    @Test(arguments: ["launch", nil]) func theNextLaunchExportsASessionThatEndsInTheFatalInput(name: String?)
        async throws
    {
        let log = try await EventLog.open(at: path)
        try await bus(on: log, named: "earlier").send(Cash.requestDeposit(cents: 100))
        await crash(at: path, after: [1, 2], session: name)
        let relaunched = try await bus(Till<TrapsOnThirteen>(), on: log, named: "later")
        try await relaunched.send(Cash.requestDeposit(cents: 5))
        #expect(try await relaunched.state(of: Till<TrapsOnThirteen>.self).cents == 108)

        let crash = try #require(try await log.crashedSessions().first)
        #expect(crash.name == name && crash.stream == "cash")
        #expect(crash.input.id == "fatal" && crash.input.position == 7 && crash.input.metadata == ["from": "tap"])
        try await crash.session(on: [Till<TrapsOnThirteen>()]).write(to: scratch.path("crash.jsonl"))
        let session = try Session(contentsOf: scratch.path("crash.jsonl"))
        #expect(try amounts(in: session) == [1, 2, 13] && session.header.fatalPosition == 7)
        #expect(try session.rerun(on: [Till<Usual>()]).state(of: Till<Usual>.self).cents == 116)

        try await crash.dismiss()
        try await crash.dismiss()
        #expect(try await log.crashedSessions().isEmpty)
    }

    @Test func theInputThatTrappedIsNamedAmongThoseThatSharedItsCommit() async throws {
        await #expect(processExitsWith: .failure) { [path = path as String] in
            let servers = try ServerSet([Till<TrapsOnThirteen>()], stream: "cash")
            let inputs = try [1, 2, 13, 4].map { try NewEvent(Cash.requestDeposit(cents: $0), stream: "cash") }
            _ = try BlockingBus(Store.open(at: path), servers: servers)
                .append(EventBatch(inputs), inputs: [0, 1, 2, 3]) { _ in 0 }
        }
        let log = try await EventLog.open(at: path)
        let session = try await #require(try await log.crashedSessions().first).session(on: [Till<TrapsOnThirteen>()])
        #expect(try log.store.view().position == 0)
        #expect(try amounts(in: session) == [1, 2, 13])
        let survived = try session.replay(on: [Till<TrapsOnThirteen>()], through: 4)
        #expect(survived.isVerified && survived.compared == 2)
    }

    @Test func eachCrashIsKeptUntilItIsDismissedAndOutlivesUpkeep() async throws {
        await crash(at: path, after: [1], session: "first")
        await crash(at: path, session: "second")
        let log = try await EventLog.open(at: path)
        try log.store.compact()
        try log.store.rebuild()
        let crashes = try await log.crashedSessions()
        #expect(crashes.map(\.name) == ["first", "second"] && crashes[0].id != crashes[1].id)
        #expect(try await amounts(in: crashes[1].session(on: [Till<Usual>()])) == [13])

        try await crashes[0].dismiss()
        await crash(at: path, session: "third")
        try await crashes[0].dismiss()
        #expect(try await log.crashedSessions().map(\.name) == ["second", "third"])
    }

    @Test func anInputThatALiveProcessIsRunningIsNoCrash() async throws {
        let busy = try await bus(Till<Waits>(), on: .open(at: path))
        async let sent = busy.send(Cash.requestDeposit(cents: 1))
        for await _ in Waits.arrivals.stream { break }
        let seen = try await EventLog.open(at: path).crashedSessions()
        Waits.gate.signal()
        #expect(try await sent.responses.count == 1 && seen.isEmpty)
    }

    @Test func aProcessThatEndsAfterItsCommitLeavesNoCrash() async throws {
        await #expect(processExitsWith: .failure) { [path = path as String] in
            let bus = try await bus(on: .open(at: path))
            let token = bus.observe(Cash.self) { _, _ in kill(getpid(), SIGKILL) }
            try await bus.send(Cash.requestDeposit(cents: 1))
            token.cancel()
        }
        let log = try await EventLog.open(at: path)
        #expect(try await log.crashedSessions().isEmpty && log.store.view().position == 2)
    }

    @Test func anEraseRemovesTheInputAlthoughTheLogHoldsNoSuchEvent() async throws {
        await crash(at: path)
        let log = try await EventLog.open(at: path)
        #expect(try log.store.erase(.tag("user:7")).erased == 0)
        #expect(try await log.crashedSessions().isEmpty)
        #expect(try FileManager.default.contentsOfDirectory(atPath: path + "/set-aside").isEmpty)
    }

    @Test func aBusWhoseFileAnEraseRemovedStillKeepsItsFatalInput() async throws {
        await #expect(processExitsWith: .failure) { [path = path as String] in
            let bus = try await bus(Till<TrapsOnThirteen>(), on: .open(at: path))
            try await bus.send(Cash.requestDeposit(cents: 1))
            try Store.open(at: path).erase(.tag("nobody"))
            try await bus.send(Cash.requestDeposit(cents: 13))
        }
        #expect(try await EventLog.open(at: path).crashedSessions().map(\.input.data) == [["cents": 13]])
    }

    @Test func aDamagedFileIsNoCrash() async throws {
        await crash(at: path)
        let (log, file) = (try await EventLog.open(at: path), URL(filePath: path + "/set-aside/inputs-1"))
        let whole = try Data(contentsOf: file)
        for offset in whole.indices {
            var damaged = whole
            damaged[offset] ^= 0x10
            try damaged.write(to: file)
            #expect(try await log.crashedSessions().isEmpty, "at \(offset)")
        }
    }

    @Test func theServersOfAnotherBusAreRefused() async throws {
        await crash(at: path)
        let crash = try #require(try await EventLog.open(at: path).crashedSessions().first)
        await #expect(throws: EventStoreError.self) { try await crash.session(on: []) }
    }

    @Test func aReducerThatTrapsLeavesEveryEventOnceWhateverHadBeenCommitted() async throws {
        await #expect(processExitsWith: .failure) { [path = path as String] in
            let loop = Loop<Divider, Divider.Event>(initial: Divider()) { $0.reduce($1) }
            let recorder = try await LoopRecorder(loop, to: .open(at: path), stream: "sums")
            loop.start()
            loop.send(.divide(by: 2))
            try await recorder.flush()
            for _ in 0..<300 { loop.send(.divide(by: 1)) }
            loop.send(.divide(by: 4))
            loop.send(.divide(by: 0))
            try await recorder.flush()
        }
        let crash = try #require(try await EventLog.open(at: path).crashedSessions().first)
        #expect(crash.input.data == ["by": 0])
        let session = try await crash.session(on: Divider.servers)
        let divisors = try session.inputs().compactMap { $0.data["by"]?.int }
        #expect(divisors == [2] + Array(repeating: 1, count: 300) + [4, 0])
        let survived = try session.replay(on: Divider.servers, through: #require(session.header.fatalPosition) - 1)
        #expect(survived.isVerified && survived.state(of: Divider.self)?.value == 1 << 37)
    }

    @Test func aLoopThatIsKilledBetweenEventsLeavesNoCrash() async throws {
        await #expect(processExitsWith: .failure) { [path = path as String] in
            let loop = Loop<Divider, Divider.Event>(initial: Divider()) { $0.reduce($1) }
            let recorder = try await LoopRecorder(loop, to: .open(at: path), stream: "sums")
            loop.start()
            loop.send(.divide(by: 2))
            withExtendedLifetime(recorder) { _ = kill(getpid(), SIGKILL) }
        }
        #expect(try await EventLog.open(at: path).crashedSessions().isEmpty)
    }
}
