import EventAnalytics
import EventStore
import Testing

struct CountersTests {
    /// Session files hold this form.
    @Test func theStoredFormStaysAsItIs() async throws {
        let stored = try JSON(
            parsing: """
                {"byDay":{"1":2},"byType":{"a":2},"events":2,"first":"1970-01-02T00:00:00Z","inputs":2,
                "last":"1970-01-02T00:00:00Z","streams":1}
                """)
        let log = EventLog.inMemory()
        let event = NewEvent(type: "a", stream: "s", time: try Timestamp(parsing: "1970-01-02T00:00:00Z"))
        try await log.append([event, event])
        let counters = try await log.state(of: Counters())
        #expect(try JSON(encoding: counters) == stored)
        #expect(try stored.decode(Counters.self) == counters)
    }
}
