import EventStore

/// Does a bus's work in order, off the cooperative pool. Sends that arrive during a commit share the next one.
///
/// Sendable because only the one running `drain` touches what is outside the mutex.
final class Dispatcher: @unchecked Sendable {
    /// An input whose sender waits.
    private struct Send: Sendable {
        enum Outcome {
            case ran([Message])
            case duplicate(of: Int, in: Store)
            case unwanted
            case failed(any Error)
        }

        let event: NewEvent
        /// Set if the input is about a timer or an effect, and so may have been overtaken.
        var work: WorkInput?
        let finish: @Sendable (Outcome) -> Void
    }

    private struct Queue {
        var sends: [Send] = []
        var inspections: [@Sendable (Result<Int, any Error>, ServerSet) -> Void] = []
        var isDraining = false
    }

    /// Bounds the time that one commit keeps other processes waiting.
    private static let sendsPerCommit = 1024

    private let queue = Guarded(Queue())
    private let core: BlockingBus
    private let lane = Lane()
    private var herald: Herald

    init(_ core: BlockingBus, observers: Observers) throws {
        self.core = core
        herald = try Herald(of: core, to: observers)
    }

    // MARK: From any task

    func send<Event>(_ event: NewEvent) async throws -> Cascade<Event> {
        try await withCheckedThrowingContinuation { continuation in
            let send = Send(event: event) { outcome in
                let result = Result<Cascade<Event>, any Error> {
                    switch outcome {
                    case .ran(let messages): try Cascade(messages)
                    case .duplicate(let position, let store):
                        try store.read { try Cascade(recordedAt: position, in: $0) }
                    case .unwanted: preconditionFailure("only an input about work can be unwanted")
                    case .failed(let error): throw error
                    }
                }
                continuation.resume(with: result)
            }
            enqueue { $0.sends.append(send) }
        }
    }

    /// Sends the inputs in order, and gives each as it was recorded, or nil for one whose work had moved on.
    func send(_ inputs: [WorkInput]) async -> [Result<RecordedEvent?, any Error>] {
        guard !inputs.isEmpty else { return [] }
        let gathered = Guarded(
            (results: inputs.map { _ in Result<RecordedEvent?, any Error>.success(nil) }, left: inputs.count))
        return await withCheckedContinuation { continuation in
            let sends = inputs.enumerated().map { index, input in
                Send(event: input.event, work: input) { outcome in
                    gathered.withLock { gathered in
                        if case .ran(let cascade) = outcome {
                            gathered.results[index] = .success(cascade[0].record)
                        }
                        if case .failed(let error) = outcome { gathered.results[index] = .failure(error) }
                        gathered.left -= 1
                        if gathered.left == 0 { continuation.resume(returning: gathered.results) }
                    }
                }
            }
            enqueue { $0.sends += sends }
        }
    }

    /// Catches up with the log, tells the observers, and returns the position reached.
    func refresh() async throws -> Int { try await inspectWithPosition { _ in }.position }

    /// Catches up as ``refresh()`` does, and then looks at the servers.
    func inspect<Value: Sendable>(_ body: @escaping @Sendable (ServerSet) -> Value) async throws -> Value {
        try await inspectWithPosition(body).value
    }

    func inspectWithPosition<Value: Sendable>(_ body: @escaping @Sendable (ServerSet) -> Value) async throws
        -> (value: Value, position: Int)
    {
        try await withCheckedThrowingContinuation { continuation in
            enqueue { queue in
                queue.inspections.append { position, servers in
                    continuation.resume(with: position.map { (body(servers), $0) })
                }
            }
        }
    }

    private func enqueue(_ add: (inout Queue) -> Void) {
        let wasDraining = queue.withLock { queue in
            add(&queue)
            defer { queue.isDraining = true }
            return queue.isDraining
        }
        if !wasDraining { lane.add { self.drain() } }
    }

    // MARK: While draining

    private func drain() {
        while let work = takeWork() {
            if !work.sends.isEmpty { commit(work.sends) }
            if !work.inspections.isEmpty {
                let position = Result {
                    let end = try core.catchUp()
                    try herald.announceOthers(through: end, isReplica: core.isOnReplica)
                    return end
                }
                for inspection in work.inspections { inspection(position, core.servers) }
            }
            core.saveSnapshotIfDue()
        }
    }

    private func takeWork() -> Queue? {
        queue.withLock { queue in
            let work = Queue(sends: Array(queue.sends.prefix(Self.sendsPerCommit)), inspections: queue.inspections)
            queue.sends.removeFirst(work.sends.count)
            queue.inspections = []
            queue.isDraining = !work.sends.isEmpty || !work.inspections.isEmpty
            return queue.isDraining ? work : nil
        }
    }

    private func commit(_ sends: [Send]) {
        let commit: BlockingBus.Commit<[Message]>
        do {
            commit = try core.append(
                EventBatch(sends.map(\.event)), inputs: Array(sends.indices),
                isWanted: { sends[$0].work?.isWanted(by: core.servers.ledger) ?? true },
                afterInput: { index, transaction in
                    // Sends share a write by chance, so a sync judges each alone.
                    if let work = sends[index].work { transaction.lapse(after: work.rivals) }
                    transaction.endCommit()
                }, outcome: { $0 })
        } catch  where sends.count > 1 && Self.blamesAnInput(error) {
            // Nothing was written. Halving finds the input at fault, and lets the others through.
            self.commit(Array(sends[..<(sends.count / 2)]))
            return self.commit(Array(sends[(sends.count / 2)...]))
        } catch {
            for send in sends { send.finish(.failed(error)) }
            return
        }
        herald.announce(commit)
        let cascades = Dictionary(uniqueKeysWithValues: commit.outcomes.map { ($0.index, $0.value) })
        var repeats: [Send] = []
        for (index, send) in sends.enumerated() {
            if let cascade = cascades[index] {
                send.finish(.ran(cascade))
            } else if let position = commit.originals[index] {
                send.finish(.duplicate(of: position, in: core.store))
            } else if commit.unwanted.contains(index) {
                send.finish(.unwanted)
            } else {
                repeats.append(send)
            }
        }
        // These repeat an input of the commit just made, so their outcome can be read now.
        if !repeats.isEmpty { self.commit(repeats) }
    }

    /// Whether a commit failed for what it held, and not for the state of the log.
    static func blamesAnInput(_ error: any Error) -> Bool {
        guard let kind = (error as? EventStoreError)?.kind else { return true }
        return kind == .conflict || kind == .invalidInput || kind == .undecodable
    }
}
