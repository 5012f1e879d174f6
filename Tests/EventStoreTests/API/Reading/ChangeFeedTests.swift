import EventStore
import Foundation
import Testing

struct ChangeFeedTests {
    @Test func changesComeInWholeCommitsAndGoOnFromACheckpoint() async throws {
        let log = EventLog.inMemory()
        for start in stride(from: 0, to: 21_000, by: 7000) {
            try await log.append(NewEvent.ticks(start..<start + 7000))
        }
        try await log.append(NewEvent.ticks(0..<5))
        let first = try await log.change(after: nil)
        #expect(first.events.count == 21_000 && !first.isCaughtUp && !first.startsOver)

        let saved = try JSONDecoder().decode(Checkpoint.self, from: JSONEncoder().encode(first.checkpoint))
        let second = try await log.change(after: saved)
        #expect(second.events.map(\.position) == Array(21_001...21_005) && second.isCaughtUp)
        #expect(try await log.change(after: second.checkpoint).isEmpty)
        #expect(Checkpoint("c1.0.0") == nil && Checkpoint("\(saved)") == saved)
    }

    @Test func anEraseIsReportedOnceAndOnlyForWhatTheCopyHas() async throws {
        let log = EventLog.inMemory()
        try await log.append(NewEvent.ticks(0..<3, stream: "a") + NewEvent.ticks(0..<2, stream: "b"))
        let before = try await log.change(after: nil).checkpoint
        try await log.append(NewEvent.ticks(0..<1, stream: "a"))
        try await log.erase(stream: "a")

        let change = try await log.change(after: before)
        #expect(change.removed == [1...3] && change.events.map(\.isErased) == [true] && !change.startsOver)
        #expect(try await log.change(after: change.checkpoint).isEmpty)
    }

    @Test func theSequenceWakesForCommitsAndErases() async throws {
        let log = EventLog.inMemory()
        var changes = log.changes(.stream("a"), after: nil).makeAsyncIterator()
        #expect(try await changes.next()?.isEmpty == true)
        try await log.append(NewEvent.ticks(0..<1, stream: "b"))
        try await log.append(NewEvent.ticks(0..<1, stream: "a"))
        #expect(try await changes.next()?.events.map(\.position) == [2])
        try await log.erase(stream: "a")
        #expect(try await changes.next()?.removed == [2...2])
        await log.close()
        #expect(try await changes.next() == nil)
    }

    @Test func anotherLogQueryOrHistoryStartsOver() async throws {
        try await withFolder { path in
            let log = try await EventLog.open(at: path + "/log")
            try await log.append(NewEvent.ticks(0..<2, stream: "a") + NewEvent.ticks(0..<2, stream: "b"))
            for name in ["shorter", "forked", "unerased", "otherwise erased"] {
                try await log.backup(to: "\(path)/\(name)")
            }
            try await log.erase(stream: "a")
            let erased = try await log.change(after: nil).checkpoint
            try await log.append(NewEvent.ticks(0..<1))
            let longer = try await log.change(after: erased).checkpoint

            func startsOver(
                _ name: String, after checkpoint: Checkpoint, _ alter: (EventLog) async throws -> Void = { _ in }
            )
                async throws -> Bool
            {
                let restored = try await EventLog.open(at: "\(path)/\(name)")
                try await alter(restored)
                let change = try await restored.change(after: checkpoint)
                return change.startsOver && change.events.first?.position ?? 1 == 1
            }
            #expect(try await startsOver("shorter", after: longer))
            #expect(try await startsOver("unerased", after: erased))
            #expect(try await startsOver("otherwise erased", after: erased) { try await $0.erase(stream: "b") })
            #expect(
                try await startsOver("forked", after: longer) {
                    try await $0.erase(stream: "a")
                    try await $0.append(NewEvent.ticks(0..<3))
                })
            #expect(try await startsOver("new", after: longer))
            #expect(try await log.change(.stream("b"), after: longer).startsOver)
        }
    }

    @Test(arguments: [0, 3, 9]) func aHandleRefusesToGoOnAfterARestoreInPlace(appendedSince: Int) async throws {
        try await withFolder { path in
            let log = try await EventLog.open(at: path + "/log")
            try await log.append(NewEvent.ticks(0..<3))
            try await log.backup(to: path + "/backup")
            try await log.append(NewEvent.ticks(3..<6))
            var follower = log.follow().makeAsyncIterator()
            for _ in 0..<6 { _ = try await follower.next() }

            for name in try FileManager.default.contentsOfDirectory(atPath: path + "/backup") {
                try FileManager.default.contents(atPath: "\(path)/backup/\(name)")?
                    .write(to: URL(fileURLWithPath: "\(path)/log/\(name)"))
            }
            let other = try await EventLog.open(at: path + "/log")
            for n in 0..<appendedSince { try await other.append(NewEvent.ticks(n..<n + 1)) }

            #expect(await storeError { _ = try await follower.next() }?.message.contains("restore") == true)
            #expect(await storeError { try await log.append(NewEvent.ticks(0..<1)) }?.kind == .notAStore)
            #expect(try await other.position == 3 + appendedSince)
        }
    }
}
