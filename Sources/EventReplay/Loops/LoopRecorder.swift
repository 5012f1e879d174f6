import EventBus
import EventStore
import FeedbackLoop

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
///
/// Each event is kept aside, without a sync, before the reducer sees it. If the reducer traps, the next launch finds
/// the session among the log's crashed sessions.
public final class LoopRecorder<State: RecordableState>: Sendable {
    /// Bounds the memory that a slow disk can cost.
    static var backlogLimit: Int { 100_000 }

    private struct Backlog {
        /// The events to commit, after the start of the recording if that has not been written yet.
        var events: [NewEvent] = []
        /// The state after all of these.
        var last: State?
        /// Why no later event is recorded.
        var failure: (any Error)?
        var isWriterOnItsWay = false
    }

    /// What the loop's thread and the writer share.
    private struct Intake {
        var backlog = Backlog()
        var keeper: LoopKeeper
        /// The event that the reducer has now.
        var reducing: NewEvent?
    }

    private let log: EventLog
    private let stream: String
    private let tags: [String]
    private let startPosition: Int
    private let intake: Guarded<Intake>
    /// Held for a whole commit, which keeps the batches in order. After a failure, it holds that.
    private let writer: Guarded<Result<BlockingBus, any Error>>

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
        startPosition = try await log.position
        intake = Guarded(Intake(keeper: LoopKeeper(in: log.store, stream: stream, since: startPosition)))
        let servers = try ServerSet(State.servers, stream: stream)
        writer = Guarded(.success(BlockingBus(log.store, servers: servers, keepsInputs: false)))
        loop.observe(
            LoopObserver(
                began: { [weak self] state in self?.begin(with: state) },
                reducing: { [weak self] event in self?.willReduce(event) },
                reduced: { [weak self] _, state in self?.didReduce(to: state) }))
        try await flush()
    }

    /// Returns when every event reduced so far is on disk.
    ///
    /// - Throws: Whatever ended the recording, now or earlier.
    public func flush() async throws {
        try await Executor.run { try self.writeBacklog() }
    }

    /// Flushes, and returns what this recorder has recorded. Replay it on ``RecordableState/servers``.
    public func recordedSession() async throws -> Session {
        try await Executor.run {
            try self.writeBacklog()
            return try self.log.store.read { view in
                let excerpt = try LogExcerpt(view, after: self.startPosition).narrowedToServers()
                return try excerpt.export(servers: State.servers, stream: self.stream).session
            }
        }
    }

    // MARK: On the loop's thread

    private func begin(with state: State) {
        intake.withLock { intake in
            do {
                let data = try JSON(encoding: state)
                let now = log.clock.now
                let start = NewEvent(type: LoopEntry.started, stream: stream, data: data, time: now, tags: tags)
                intake.backlog.events = [start]
                intake.backlog.last = state
                intake.keeper.add(start, at: now)
            } catch {
                intake.backlog.failure = error
            }
        }
    }

    private func willReduce(_ event: State.Event) {
        intake.withLock { intake in
            guard intake.backlog.failure == nil else { return }
            do {
                guard intake.backlog.events.count < Self.backlogLimit else {
                    throw EventStoreError(
                        .io, "The recording fell \(Self.backlogLimit) events behind its loop, and has ended.")
                }
                let now = log.clock.now
                let encoded = try NewEvent(event, stream: stream, time: now, tags: tags)
                intake.reducing = encoded
                intake.keeper.willReduce(encoded, at: now)
            } catch {
                intake.backlog.failure = error
            }
        }
    }

    private func didReduce(to state: State) {
        let needsWriter = intake.withLock { intake in
            guard let event = intake.reducing.take() else { return false }
            intake.keeper.didReduce()
            intake.backlog.events.append(event)
            intake.backlog.last = state
            defer { intake.backlog.isWriterOnItsWay = true }
            return !intake.backlog.isWriterOnItsWay
        }
        // A failure is kept in `writer`, and the next flush throws it.
        if needsWriter { Task { try? await flush() } }
    }

    // MARK: Behind the loop

    private func writeBacklog() throws {
        try writer.withLock { writer in
            let due = intake.withLock { intake in
                defer { intake.backlog = Backlog(failure: intake.backlog.failure) }
                return intake.backlog
            }
            do {
                try commit(due, on: writer.get())
                if let failure = due.failure { throw failure }
            } catch {
                writer = .failure(error)
                intake.withLock { $0.backlog.failure = error }
                throw error
            }
        }
    }

    private func commit(_ due: Backlog, on bus: BlockingBus) throws {
        guard let last = due.last else { return }
        let commit = try bus.append(
            EventBatch(due.events), inputs: Array(due.events.indices), afterInput: { $1.makeFinal() },
            outcome: { _ in Never?.none })
        intake.withLock { $0.keeper.didCommit(due.events.count, through: commit.receipt.position) }
        bus.saveSnapshotIfDue()

        guard try JSON(encoding: bus.servers.server(ReducerServer<State>.self)?.state) == JSON(encoding: last) else {
            let causes =
                "Its reducer must be pure, its state must encode alike each time, and no other loop may use \(stream)."
            throw EventStoreError(.invalidInput, "The recorded events do not lead to \(State.name)'s state. \(causes)")
        }
    }
}
