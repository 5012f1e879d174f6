import EventFormats
import EventStore

/// Sends events to a collector as CloudEvents batches, in order and at least once.
package final class Forwarder {
    /// The side effects, which tests replace.
    package struct Effects {
        /// Durably notes that nothing up to this position needs sending again.
        let saveCursor: (_ position: Int) throws -> Void
        /// Blocks before a retry.
        let wait: (Duration, _ reason: String) -> Void

        package init(saveCursor: @escaping (Int) throws -> Void, wait: @escaping (Duration, String) -> Void) {
            self.saveCursor = saveCursor
            self.wait = wait
        }
    }

    /// Events in hand may have been erased or forgotten since they were read.
    private struct Stale: Error {}

    /// The number of events that the collector has taken.
    package private(set) var forwarded = 0
    /// Everything up to here is delivered or unwanted.
    package private(set) var position: Int

    /// Hears each reason to doubt the filter, once.
    package var onWarning: (String) -> Void = { _ in }

    /// Whether each event goes alone and in no array, which is CloudEvents' structured mode.
    package var sendsSingly = false

    private var unseen: UnseenFields
    /// Nil at first, and after a failure, when it has handed out events that were not delivered.
    private var feed: Feed?
    private let filter: EventFilter
    private let selection: DataSelection?
    private let collector: any Collector
    private let policy: RetryPolicy
    private let effects: Effects
    private let batchEvents: Int
    /// Each refusal for size lowers this for the rest of the run. A larger event goes alone.
    private var batchBytes = 1 << 20

    /// The events that wait to be sent, each with a comma after it, and where each ends.
    private var text = ByteBuffer()
    private var pending: [(position: Int, end: Int)] = []

    package init(
        after position: Int, filter: EventFilter, selection: DataSelection?, batchEvents: Int,
        collector: any Collector, policy: RetryPolicy, effects: Effects
    ) {
        self.position = position
        unseen = UnseenFields(filter.tests.map(\.field) + (selection?.fields ?? []), readsParts: position > 0)
        self.filter = filter
        self.selection = selection
        self.batchEvents = batchEvents
        self.collector = collector
        self.policy = policy
        self.effects = effects
    }

    /// Whether the filter rules out every later event.
    package var isFinished: Bool { position >= filter.query.upperPosition }

    /// Sends what the log now holds past `position`. Throws `.unavailable` when the collector will not take a batch.
    package func catchUp(with store: Store) throws {
        while true {
            let seen = try store.read { try $0.checkpointInHandle }
            do {
                return try send(from: store) {
                    if try store.read({ try $0.hasRemovals(since: seen) }) { throw Stale() }
                }
            } catch is Stale {}
        }
    }

    /// - Parameter check: Is called before each request.
    private func send(from store: Store, check: () throws -> Void) throws {
        text.truncate()
        pending.removeAll()
        let feed = self.feed.take() ?? Feed(filter.query.after(position), of: store, follows: true)
        var scratch = ByteBuffer()
        while let run = try feed.next() {
            unseen.see(run)
            for event in run where try filter.admits(event, scratch: &scratch) {
                add(event)
                while pending.count >= (sendsSingly ? 1 : batchEvents) || text.count > batchBytes {
                    try sendBatch(check)
                }
            }
        }
        unseen.takeWarnings().forEach(onWarning)
        while !pending.isEmpty { try sendBatch(check) }
        try advance(to: feed.position)
        self.feed = feed
    }

    private func add(_ event: RecordedEvent) {
        if let selection, !event.isErased {
            let data = selection.apply(to: JSONSlice(validated: event.dataBytes))
            data.bytes.withUnsafeBytes { CloudEvent.write(event, data: $0, to: &text) }
        } else {
            CloudEvent.write(event, to: &text)
        }
        text.append(literal: ",")
        pending.append((event.position, text.count))
    }

    /// Delivers the oldest pending events, or lowers `batchBytes` so that the next call sends fewer.
    private func sendBatch(_ check: () throws -> Void) throws {
        let count = max(1, pending.count { $0.end <= batchBytes })
        let last = pending[count - 1]
        var body = ByteBuffer(capacity: last.end + 1)
        body.append(literal: "[")
        body.append(text[0..<last.end - 1])
        body.append(literal: "]")

        guard try deliver(sendsSingly ? body[1..<body.count - 1] : body.bytes, check) else {
            guard count > 1 else { throw undelivered("it answered 413 to that one event, of \(body.count) bytes") }
            batchBytes = pending[count / 2 - 1].end
            return
        }
        forwarded += count
        text.removeFirst(last.end)
        pending = pending[count...].map { ($0.position, $0.end - last.end) }
        try advance(to: last.position)
    }

    /// Returns false if the batch is too large.
    private func deliver(_ body: Bytes, _ check: () throws -> Void) throws -> Bool {
        var retriesMade = 0
        while true {
            try check()
            switch policy.decide(collector.post(body), retriesMade: retriesMade) {
            case .delivered: return true
            case .halve: return false
            case .giveUp(let reason): throw undelivered(reason)
            case .retry(let delay, let reason): effects.wait(delay, reason)
            }
            retriesMade += 1
        }
    }

    private func advance(to newPosition: Int) throws {
        guard newPosition > position else { return }
        try effects.saveCursor(newPosition)
        position = newPosition
    }

    private func undelivered(_ reason: String) -> EventStoreError {
        EventStoreError(
            .unavailable,
            "the collector did not take the events from position \(pending[0].position): \(reason). "
                + "This run forwarded \(forwarded.counting("event")), and the next one goes on from there")
    }
}
