import EventStoreBase
import EventStoreTestSupport
import Foundation
import Testing

@testable import EventStore

/// A read shows one moment, whatever another handle removes meanwhile.
@Suite(.timeLimit(.minutes(10)))
struct OvertakenReadTests {
    enum Removal: CaseIterable {
        case erase, retraction, prune

        func run(on store: Store) throws {
            switch self {
            case .erase: try store.erase(.stream("s"))
            case .retraction: try store.retract(101...900)
            case .prune: try store.prune(PruneRequest(.through(900), keeping: []))
            }
        }
    }

    private let files = MemoryFileSystem()

    /// Events 1 to 1,000, in ten segments.
    private func filled() async throws -> (reader: EventLog, other: Store) {
        let writer = try TestLog.open(in: files, segmentBytes: 1)
        for first in stride(from: 0, to: 1000, by: 100) { try await writer.append(NewEvent.ticks(first..<first + 100)) }
        await writer.finishBackgroundWork()
        return (try TestLog.open(in: files, segmentBytes: 1), writer.store)
    }

    @Test(arguments: Removal.allCases) func aViewThatIsOvertakenRunsAgain(removal: Removal) async throws {
        let (log, other) = try await filled()
        let isFirstTry = Guarded(true)
        let halves = try await log.withView { view in
            let early = try view.events(.all.through(200)).map(\.data)
            if isFirstTry.withLock({ exchange(&$0, with: false) }) { try removal.run(on: other) }
            return early + (try view.events(.all.after(200)).map(\.data))
        }
        #expect(try await halves == log.all().map(\.data))
    }

    @Test(arguments: Removal.allCases) func aReadThatHasHandedOutEventsKeepsItsMoment(removal: Removal) async throws {
        let (log, other) = try await filled()
        var numbers: [Int?] = []
        for try await event in log.read() {
            if numbers.isEmpty { try removal.run(on: other) }
            numbers.append(event.data["n"]?.int)
        }
        #expect(numbers == Array(0..<1000))
    }

    @Test func aViewIsNotRunAgainOnceItHasHandedOutEvents() async throws {
        let (log, other) = try await filled()
        let calls = Guarded(0)
        let failure = await storeError {
            try await log.withView { view in
                try view.forEach(.all.limit(1)) { _ in calls.withLock { $0 += 1 } }
                try Removal.erase.run(on: other)
                _ = try view.events(.all)
            }
        }
        #expect(failure?.kind == .overtaken && calls.withLock { $0 } == 1)
    }

    @Test func viewsThatBlockHoldUpNoOtherTask() async throws {
        let log = EventLog.inMemory()
        let arrivals = Signal()
        let release = Signal()
        let viewCount = 4 * Executor.coreCount
        try await withThrowingTaskGroup { group in
            for _ in 0..<viewCount {
                group.addTask {
                    try await log.withView { _ in
                        arrivals.fire()
                        release.block(beyond: 0)
                    }
                }
            }
            while case let seen = arrivals.count, seen < viewCount { await arrivals.wait(beyond: seen) }
            #expect(try await log.append(NewEvent.ticks(0..<1)).position == 1)
            release.fire()
            try await group.waitForAll()
        }
    }

    #if os(Linux)
        @Test func anIdleHandleLetsGoOfTheFilesThatAnEraseReplaced() async throws {
            try await withFolder { path in
                let idle = try await HeardLog(at: path) { $0.segmentBytes = 1 }.log
                for _ in 0..<3 { try await idle.append(NewEvent.ticks(0..<10)) }
                var follower = idle.follow().makeAsyncIterator()
                for _ in 0..<30 { _ = try await follower.next() }
                async let next = { [follower] in
                    var follower = follower
                    return try await follower.next()?.position
                }()
                let eraser = try await EventLog.open(at: path)
                try await eraser.erase(stream: "s")
                while try Self.openFiles().contains(where: { $0.hasPrefix(path) && $0.hasSuffix("(deleted)") }) {
                    try await Task.sleep(for: .milliseconds(10))
                }
                try await eraser.append(NewEvent.ticks(0..<1))
                #expect(try await next == 31)
            }
        }

        private static func openFiles() throws -> [String] {
            try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd").compactMap {
                try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/fd/\($0)")
            }
        }
    #endif
}
