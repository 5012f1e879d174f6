import EventBus
import EventStore
import EventStoreSQLite
import Foundation
import Observation
import Testing

private struct Till: Server {
    var placed = 0

    mutating func apply(_ event: Shop, _ record: RecordedEvent) { if case .placed = event { placed += 1 } }
    func respond(to event: Shop, _ context: Context) -> [Shop] { [] }
}

/// What an app on a phone needs: no lock while it is idle or suspended, and values that views can observe.
struct DeviceTests {
    let site: Site
    let log: EventLog

    init() async throws {
        site = try Site()
        log = try await site.log()
    }

    #if os(Linux)
        /// The files under a folder on which this process holds a lock. It asks each descriptor, since a read of the
        /// system's whole list can miss lines while other tests take locks.
        private func lockedFiles(under folder: String) throws -> [String] {
            let locks = try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fdinfo")
                .compactMap { try? String(contentsOfFile: "/proc/self/fdinfo/\($0)", encoding: .utf8) }
                .flatMap { $0.split(separator: "\n") }.filter { $0.hasPrefix("lock:") }.joined(separator: "\n")
            return try ([""] + FileManager.default.subpathsOfDirectory(atPath: folder)).filter { name in
                let attributes = try? FileManager.default.attributesOfItem(atPath: folder + "/" + name)
                return attributes?[.systemFileNumber].map { locks.contains(":\($0) ") } == true
            }
        }

        @Test func anIdleBusHoldsNoLockAndNeitherDoesASuspendedReadModel() async throws {
            let bus = try await Bus(log, stream: "order-a", servers: [Till()])
            let model = try await ReadModel(Orders(), of: log, at: site.dbPath)
            try await bus.send(Shop.placed(id: "a", address: "", cents: 1))
            log.store.finishBackgroundWork()
            #expect(try lockedFiles(under: site.logPath) == [])
            #expect(try lockedFiles(under: site.folder).contains("tables.db"))
            await log.suspend()
            #expect(try lockedFiles(under: site.folder) == [])
            log.resume()
            #expect(try await model.ids == ["a"])
        }
    #endif

    @Test func writesWaitWhileItIsSuspendedAndReadsGoOn() async throws {
        try await log.place("a")
        let model = try await ReadModel(Orders(), of: log, at: site.dbPath)
        await log.suspend()
        let waiting = Task {
            try await log.place("c")
            return try await model.ids
        }
        try await site.log().place("b")
        #expect(try await log.state(of: Till()).placed == 2)
        log.resume()
        #expect(try await waiting.value == ["a", "b", "c"])
    }

    @Test func aConsumerThatIsRunningLetsGoOfItsName() async throws {
        try await log.place("a")
        let (heard, hear) = AsyncStream.makeStream(of: Int.self)
        let running = Task { try await log.consumer("mailer").run { hear.yield($0.position) } }
        defer { running.cancel() }
        var positions = heard.makeAsyncIterator()
        #expect(await positions.next() == 1)
        await log.suspend()
        #if os(Linux)
            #expect(try lockedFiles(under: site.folder) == [])
        #endif
        log.resume()
        try await log.place("b")
        while let position = await positions.next(), position != 2 { #expect(position == 1) }
    }

    /// Waits as a view does: it looks again only when Observation says that something which it read has changed.
    @MainActor private func until(_ holds: () -> Bool) async {
        while !holds() {
            await withCheckedContinuation { changed in
                withObservationTracking {
                    _ = holds()
                } onChange: {
                    changed.resume()
                }
            }
        }
    }

    @MainActor @Test func liveValuesFollowTheCommitsAndErasesOfAnyHandle() async throws {
        let bus = try await Bus(log, stream: "order-a", servers: [Till()])
        let model = try await ReadModel(Orders(), of: log, at: site.dbPath)
        let state = log.live(OrderState(id: "a"))
        let server = bus.live(Till.self)
        let events = log.live(.all.backward().limit(1))
        let rows = model.live(String.self, "select id from orders where cents = ?", 5)
        #expect(state.value == nil && state.position == 0)

        let other = try await site.log()
        try await other.place("a")
        await until { state.value?.row?.id == "a" && server.value?.placed == 1 && rows.value == ["a"] }
        try await other.place("b")
        await until {
            events.value?.map(\.stream) == ["order-b"]
                && [state.position, server.position, rows.position] == [2, 2, 2]
        }
        try await other.erase(stream: "order-a")
        await until { state.value?.row == nil && server.value?.placed == 0 && rows.value == ["b"] }
        #expect(state.error == nil && server.error == nil && events.error == nil && rows.error == nil)
    }

    @MainActor @Test func aLiveValueShowsItsErrorKeepsItsValueAndRecovers() async throws {
        try await log.place("a")
        let state = log.live(OrderState(id: "a"))
        await until { state.position == 1 }
        try await log.append([NewEvent(type: "paid", stream: "order-a", data: ["id": 5])])
        await until { state.error != nil }
        #expect(state.value?.row?.id == "a" && state.position == 1)
        try await log.retract(2...2)
        await until { state.error == nil && state.position == 2 }
    }

    @MainActor @Test func aLiveValueThatIsFailingDoesNotKeepWhatHasBeenErased() async throws {
        try await log.place("a")
        let state = log.live(OrderState(id: "a"))
        await until { state.position == 1 }
        try await log.append([NewEvent(type: "paid", stream: "order-a", data: ["id": 5])])
        try await log.erase(position: 1)
        await until { state.error != nil && state.value == nil }
        try await log.retract(2...2)
        await until { state.value != nil }
        #expect(state.value?.row == nil && state.error == nil)
    }

    @Test func closingAReadModelEndsTheQueriesThatWaitForASuspendedLog() async throws {
        let model = try await ReadModel(Orders(), of: log, at: site.dbPath)
        await log.suspend()
        let waiting = Task { try await model.ids }
        try await Task.sleep(for: .milliseconds(50))
        await model.close()
        await expectFailure(.closed, saying: "was closed") { try await waiting.value }
    }
}
