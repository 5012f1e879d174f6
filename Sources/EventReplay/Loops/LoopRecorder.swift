import EventBus
import EventStore
import FeedbackLoop
import Synchronization

/// Records a feedback loop's events to a log, so that they replay through the reducer alone.
///
/// ```swift
/// let loop = Loop(initial: Counter()) { $0.reduce($1) }
/// let recorder = try await LoopRecorder(loop, to: log, stream: "counter")
/// loop.start()
/// // …
/// try await recorder.recordedSession().write(to: "counter.jsonl")
/// ```
///
/// The loop never waits for the disk: events are committed behind it, in order and in batches, and are durable once
/// ``flush()`` returns. After a failure nothing more is recorded, so a recording never has a gap. Recording lasts until
/// the loop stops or the recorder is released. Record one loop at a time to a stream.
public final class LoopRecorder<State: RecordableState>: Sendable {
    /// Bounds the memory that a slow disk can cost.
    static var backlogLimit: Int { 100_000 }

    private struct Backlog {
        /// Until it is written: the state that the recording begins with.
        var first: State?
        var events: [(event: State.Event, time: Timestamp)] = []
        /// The state after all of these.
        var last: State?
        var hasOverflowed = false
        var isWriterOnItsWay = false
    }

    private let log: EventLog
    private let stream: String
    private let tags: [String]
    private let startPosition: Int
    private let backlog = Mutex(Backlog())
    /// Held for a whole commit, which keeps the batches in order. After a failure, it holds that.
    private let writer: Mutex<Result<BlockingBus, any Error>>

    /// Begins with the loop's state at this moment, whether or not it has started.
    ///
    /// - Parameters:
    ///   - loop: Its reducer must be ``RecordableState/reduce(_:)``.
    ///   - session: Tags the events `session:NAME`.
    public init(_ loop: Loop<State, State.Event>, to log: EventLog, stream: String, session: String? = nil) async throws
    {
        self.log = log
        self.stream = stream
        tags = session.map { [ServerSet.sessionTagPrefix + $0] } ?? []
        startPosition = try await log.withView { $0.position }
        writer = Mutex(.success(BlockingBus(log.store, servers: try ServerSet(State.servers, stream: stream))))
        loop.observe(
            LoopObserver(
                began: { [weak self] state in self?.backlog.withLock { ($0.first, $0.last) = (state, state) } },
                reduced: { [weak self] event, state in self?.add(event, leadingTo: state) }))
        try await flush()
    }

    /// Returns when every event reduced so far is on disk.
    ///
    /// - Throws: Whatever ended the recording, now or earlier.
    public func flush() async throws {
        try await log.offload { try self.writeBacklog() }
    }

    /// Flushes, and returns what this recorder has recorded. Replay it on ``RecordableState/servers``.
    public func recordedSession() async throws -> Session {
        try await log.offload {
            try self.writeBacklog()
            let excerpt = try LogExcerpt(self.log.store.view(), after: self.startPosition).narrowedToServers()
            return try excerpt.export(servers: State.servers, stream: self.stream).session
        }
    }

    private func add(_ event: State.Event, leadingTo state: State) {
        let needsWriter = backlog.withLock { backlog in
            if backlog.events.count == Self.backlogLimit { backlog.hasOverflowed = true }
            guard !backlog.hasOverflowed else { return false }
            backlog.events.append((event, .now))
            backlog.last = state
            defer { backlog.isWriterOnItsWay = true }
            return !backlog.isWriterOnItsWay
        }
        // A failure is kept in `writer`, and the next flush throws it.
        if needsWriter { Task { try? await flush() } }
    }

    private func writeBacklog() throws {
        try writer.withLock { writer in
            let due = backlog.withLock { backlog in
                defer { backlog = Backlog(hasOverflowed: backlog.hasOverflowed) }
                return backlog
            }
            do {
                try commit(due, on: writer.get())
            } catch {
                writer = .failure(error)
                throw error
            }
        }
    }

    private func commit(_ due: Backlog, on bus: BlockingBus) throws {
        guard let last = due.last else { return }
        let batch = EventBatch()
        if let first = due.first {
            try batch.append(NewEvent(type: LoopEntry.started, stream: stream, data: JSON(encoding: first), tags: tags))
        }
        for (event, time) in due.events { try batch.append(NewEvent(event, stream: stream, time: time, tags: tags)) }
        _ = try bus.append(batch, inputs: Array(0..<batch.count)) { _ in Never?.none }
        bus.saveSnapshotIfDue()

        guard try JSON(encoding: bus.servers.server(ReducerServer<State>.self)?.state) == JSON(encoding: last) else {
            let causes =
                "Its reducer must be pure, its state must encode alike each time, and no other loop may use \(stream)."
            throw EventStoreError(.invalidInput, "The recorded events do not lead to \(State.name)'s state. \(causes)")
        }
        if due.hasOverflowed {
            throw EventStoreError(.io, "The recording fell \(Self.backlogLimit) events behind its loop, and has ended.")
        }
    }
}
