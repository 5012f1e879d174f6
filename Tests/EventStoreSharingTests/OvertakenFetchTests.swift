import Testing

@testable import EventStore

struct OvertakenFetchTests {
    /// The handle that wrote the cache's last message remembers its end. Any other reads that from the file.
    @Test(arguments: [true, false])
    func messagesAreFetchedAgainIfAnotherProcessHasSkippedPastThem(isLastWriter: Bool) async throws {
        let devices = Devices()
        let (writer, reader) = (try await devices.hub(), try await devices.hub())
        let (slow, cutOff) = isLastWriter ? (writer, reader) : (reader, writer)
        let cache = try #require(slow.store.cacheUpdater)
        try await writer.add("1")
        let other = try await EventLog.open(at: devices.folder + "/other", sharing: devices.sharing)
        for id in ["2", "3", "4"] { try await other.add(id) }
        let fetched = try cache.link.message(cache.sequence() + 1)

        try await other.prune(.through(3))
        let rival = try #require(cutOff.store.cacheUpdater)
        let first = try rival.link.message(1)
        let prologue = try #require(first.prologue)
        try rival.gate.withWriter { writer in
            try rival.awaited.raise(to: first.revision)
            try rival.alterer.install(prologue, with: writer)
        }

        try cache.writeMissing([fetched], askedAt: 1)
        #expect(try await slow.ids() == ["4"])
        #expect(try await slow.verify().isIntact)
    }
}
