import EventStore
import Foundation
import Testing

struct HandleTests {
    private func contents(of path: String) throws -> [String: Data?] {
        let names = try FileManager.default.subpathsOfDirectory(atPath: path)
        return Dictionary(
            uniqueKeysWithValues: names.map { ($0, FileManager.default.contents(atPath: "\(path)/\($0)")) })
    }

    @Test func commitsTakeTheirTimeFromTheClock() async throws {
        let clock = ManualClock()
        let (log, start) = (try await HeardLog { $0.clock = clock }.log, clock.now)
        try await log.append(NewEvent.ticks(0..<1))
        async let woken: Void = clock.sleep(until: start + .seconds(60))
        clock.advance(by: .seconds(60))
        try await woken
        try await log.append(NewEvent.ticks(0..<1))
        #expect(try await log.all().map(\.time) == [start, start + .seconds(60)])
        clock.now = Timestamp(microseconds: .max)
        #expect(await storeError { try await log.append(NewEvent.ticks(0..<1)) }?.kind == .invalidInput)
    }

    @Test func closingEndsFollowersAndLetsGoOfEveryFile() async throws {
        try await withFolder { path in
            let log = try await HeardLog(at: path) { $0.segmentBytes = 2000 }.log
            for _ in 0..<3 { try await log.append(NewEvent.ticks(0..<3000)) }
            var follower = log.follow(.stream("s").from(version: 9000)).makeAsyncIterator()
            var states = log.states(of: Balances()).makeAsyncIterator()
            _ = (try await follower.next(), try await states.next())
            async let closed: Void = log.close()
            #expect(try await follower.next() == nil)
            #expect(try await states.next() == nil)
            await closed
            await log.close()
            #expect(await storeError { try await log.append(NewEvent.ticks(0..<1)) }?.kind == .closed)
            #expect(await storeError { _ = try await log.all() }?.kind == .closed)
            #expect(await storeError { _ = try await log.verify() }?.kind == .closed)
            let descriptors = (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd")) ?? []
            let open = descriptors.compactMap {
                try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/fd/\($0)")
            }
            #expect(open.filter { $0.hasPrefix(path) } == [])
        }
    }

    @Test func aReadOnlyHandleChangesNoByte() async throws {
        try await withFolder { path in
            #expect(await storeError { _ = try await HeardLog(at: path) { $0.isReadOnly = true } }?.kind == .notAStore)
            let writer = try await EventLog.open(at: path)
            try await writer.append(Array(repeating: Posting.deposited(cents: 1), count: 5000), to: "a")
            await writer.close()
            try? FileManager.default.removeItem(atPath: path + "/index")
            try FileManager.default.removeItem(atPath: path + "/durable")
            let (before, heard) = (try contents(of: path), try await HeardLog(at: path) { $0.isReadOnly = true })
            let log = heard.log
            #expect(try await log.state(of: Balances()).cents == ["a": 5000])
            #expect(try await log.version(of: "a") == 5000)
            #expect(try await log.verify().isIntact)
            let writes: [() async throws -> Void] = [
                { try await log.append(NewEvent.ticks(0..<1)) }, { try await log.erase(stream: "a") },
                { try await log.compact() }, { try await log.repair() }, { try await log.rebuild() },
                { try await log.consumer("c").acknowledge(through: 1) },
                { try await log.decide(on: Balances()) { _ in [] } },
            ]
            for write in writes { #expect(await storeError(write)?.kind == .readOnly) }
            try await withFolder { copy in
                let end = try await log.backup(to: copy)
                #expect(end == 5000)
            }
            #expect(try contents(of: path) == before)
            #expect(heard.messages(.backgroundFailure).isEmpty)
        }
    }

    @Test func aRelativePathOutlivesAChangeOfDirectory() async {
        await #expect(processExitsWith: .success) {
            try await withFolder { path in
                _ = FileManager.default.changeCurrentDirectoryPath(path)
                let log = try await EventLog.open(at: "log")
                try await log.append(NewEvent.ticks(0..<2))
                _ = FileManager.default.changeCurrentDirectoryPath("log")
                try await log.consumer("c").acknowledge(through: 1)
                let position = try await EventLog.open(at: path + "/log").consumer("c").position
                precondition(position == 1)
            }
        }
    }

    @Test func cancellingStopsALongCallInItsMiddle() async throws {
        let log = try TestLog().open()
        for _ in 0..<60 { try await log.append(NewEvent.ticks(0..<1000)) }
        let (task, seen) = (Guarded<Task<Void, any Error>?>(nil), Guarded(0))
        let calls: [@Sendable (@escaping @Sendable () -> Void) async throws -> Void] = [
            { step in try await log.withView { try $0.forEach(.all) { _ in step() } } },
            { step in _ = try await log.verify { _ in step() } },
            { step in try await log.rebuild { _ in step() } },
            { step in try await log.backup(to: "/copy") { _ in step() } },
        ]
        for call in calls {
            task.withLock {
                $0 = Task {
                    try await call {
                        seen.withLock { $0 += 1 }
                        task.withLock { $0?.cancel() }
                    }
                }
            }
            await #expect(throws: CancellationError.self) { try await task.withLock { $0 }?.value }
        }
        #expect((4..<60_000).contains(seen.withLock { $0 }))
        #expect(try await log.backup(to: "/copy") == 60_000)
    }

    @Test func recoveriesRewindsAndFailedBackgroundWorkAreHeard() async throws {
        try await withFolder { path in
            let first = try await EventLog.open(at: path)
            try await first.append(Array(repeating: Posting.deposited(cents: 1), count: 300), to: "a")
            try await first.consumer("c").acknowledge(through: 1)
            let segment = try #require(FileHandle(forWritingAtPath: path + "/0000000000000001.log"))
            try segment.seekToEnd()
            try segment.write(contentsOf: Data("torn".utf8))
            for name in try FileManager.default.contentsOfDirectory(atPath: path + "/cursors") {
                try Data().write(to: URL(fileURLWithPath: "\(path)/cursors/\(name)"))
            }
            try Data().write(to: URL(fileURLWithPath: path + "/snapshots"))
            let heard = try await HeardLog(at: path)
            #expect(try await heard.log.consumer("c").position == 0)
            #expect(try await heard.log.state(of: Balances()).cents == ["a": 300])
            #expect([.recovery, .rewoundCursor, .backgroundFailure].map { heard.messages($0).count } == [1, 1, 1])
        }
    }

    @Test func aLongWaitForTheLockIsHeard() async throws {
        try await withFolder { path in
            let directory = try PosixFileSystem().open(path, for: .directory)
            _ = try await EventLog.open(at: path)
            try #require(try directory.tryLock())
            var options = EventLog.Options()
            options.onDiagnostic = { if $0.kind == .slowLock { directory.unlock() } }
            #expect(try await EventLog.open(at: path, options: options).append(NewEvent.ticks(0..<1)).appended == 1)
        }
    }
}
