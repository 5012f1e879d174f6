import EventAnalytics
import EventFormats
import EventStore
import Testing

/// Gives the scripted answers in turn, and then takes every batch of up to `limit` events.
private final class ScriptedCollector: Collector {
    var script: [CollectorAnswer] = []
    var limit = Int.max
    private(set) var received: [Int] = []
    private(set) var cursors: [Int] = []
    private(set) var waits: [Duration] = []

    func post(_ batch: Bytes) -> CollectorAnswer {
        let numbers = JSON(validated: batch).array?.compactMap { $0["data"]?.int } ?? []
        let answer = script.isEmpty ? .status(numbers.count > limit ? 413 : 200) : script.removeFirst()
        if case .status(200, _, _) = answer { received += numbers }
        return answer
    }

    func forward(events count: Int, after start: Int = 0, retries: Int = 2) throws {
        let events = (1...count).map { NewEvent(type: "t", stream: "s", data: JSON(integerLiteral: $0)) }
        let effects = Forwarder.Effects(
            saveCursor: { self.cursors.append($0) }, wait: { delay, _ in self.waits.append(delay) })
        let forwarder = Forwarder(
            after: start, filter: EventFilter(), selection: nil, batchEvents: 10, collector: self,
            policy: RetryPolicy(retries: retries), effects: effects)
        try forwarder.catchUp(with: Store.holding(events))
    }
}

@Suite struct ForwarderTests {
    private let collector = ScriptedCollector()

    @Test func waitsLongerEachTimeAndAtLeastAsAsked() throws {
        collector.script = [.lost(reason: "reset"), .status(408), .status(503), .status(429, retryAfter: .seconds(9))]
        try collector.forward(events: 15, retries: 4)
        #expect(collector.received == Array(1...15))
        #expect(collector.waits == collector.waits.sorted())
        #expect(collector.waits.last == .seconds(9))
    }

    @Test func theCursorStopsAtTheLastDeliveredBatch() throws {
        collector.script = [.status(200), .status(500), .status(500), .status(500)]
        let error = #expect(throws: EventStoreError.self) { try collector.forward(events: 25) }
        #expect(error?.kind == .unavailable)
        #expect(collector.cursors == [10])
        try collector.forward(events: 25, after: 10)
        #expect(collector.received == Array(1...25))
    }

    @Test(arguments: [301, 400, 401, 404])
    func otherAnswersAreNotRetried(status: Int) {
        collector.script = [.status(status)]
        #expect(throws: EventStoreError.self) { try collector.forward(events: 3) }
        #expect(collector.waits.isEmpty && collector.cursors.isEmpty)
    }

    @Test(arguments: [1, 3, 9])
    func halvesABatchUntilItFits(limit: Int) throws {
        collector.limit = limit
        try collector.forward(events: 33, retries: 0)
        #expect(collector.received == Array(1...33))
    }

    @Test func anEventThatNeverFitsIsNotSkipped() {
        collector.limit = 0
        #expect(throws: EventStoreError.self) { try collector.forward(events: 4) }
        #expect(collector.cursors.isEmpty)
    }

    @Test func selectionKeepsOnlyTheNamedFields() throws {
        let data: JSON = [
            "user": ["id": 1, "email": "x"], "a.b": 2, "a": ["b": 3], "items": ["p", "q", "r"], "note": "n",
        ]
        let selection = try DataSelection(fields: ["data.user.id", "data.a.b", "items.1", "data.note.absent"])
        let expected: JSON = ["user": ["id": 1], "a.b": 2, "items": [.null, "q"]]
        #expect(data.withSlice(selection.apply) == expected)
        #expect(JSON(stringLiteral: "secret").withSlice(selection.apply) == [:])
    }
}
