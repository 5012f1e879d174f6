import EventStore

/// One attempt at one effect, from the claim to the input that says how it went.
struct EffectRun: Sendable {
    /// A claim outlasts its attempt by this much, so that a timeout is recorded before another process takes over.
    private static let grace = Duration.seconds(5)

    private(set) var entry: WorkLedger.Entry
    private let request: RecordedEvent
    private let handler: EffectHandler
    private let call: EffectHandler.Call
    private let bus: Bus
    private let deadline: Timestamp

    init(_ entry: WorkLedger.Entry, request: RecordedEvent, handler: EffectHandler, on bus: Bus) throws {
        self.entry = entry
        self.request = request
        self.handler = handler
        self.bus = bus
        call = try handler.call(request)
        deadline = bus.log.clock.now + handler.timeout
    }

    var claim: WorkInput {
        get throws { try progress(WorkEvents.effectStarted, due: deadline + Self.grace, failures: entry.failures) }
    }

    func claimed(at position: Int) -> EffectRun {
        var run = self
        run.entry.revision = position
        return run
    }

    /// Calls the handler, and returns what to record.
    ///
    /// An answer stands even if another process has taken over meanwhile. A failure then does not, since that
    /// process's attempt may yet succeed.
    func attempt() async throws -> WorkInput {
        let error: any Error
        switch await callInTime() {
        case .success(let answer): return WorkInput(try bus.input(answer), about: entry, needs: .pending)
        case .failure(let thrown): error = thrown
        }
        let now = bus.log.clock.now
        let failures = entry.failures + 1
        if Task.isCancelled { return try progress(WorkEvents.effectInterrupted, due: now, failures: entry.failures) }
        let what = "Attempt \(failures) of \(handler.attempts) at the \(request.type) of position \(request.position)"
        bus.diagnostics.report(Diagnostic(.failedAttempt, "\(what) failed: \(error)", error: error))
        guard failures < handler.attempts else {
            return WorkInput(try bus.input(call.failure(error)), about: entry, needs: .unchanged)
        }
        return try progress(
            WorkEvents.effectFailed, due: now + handler.wait(afterFailures: failures), failures: failures)
    }

    private func callInTime() async -> Result<any DomainEvent, any Error> {
        let attempt = EffectHandler.Attempt(key: entry.id.key, number: entry.failures + 1, request: request)
        return await withTaskGroup(of: Result<any DomainEvent, any Error>?.self) { group in
            group.addTask {
                do { return .success(try await call.perform(attempt)) } catch { return .failure(error) }
            }
            group.addTask {
                try? await bus.log.clock.sleep(until: deadline)
                return nil
            }
            let first = await group.next()
            group.cancelAll()
            if case let outcome?? = first { return outcome }
            // A handler that does not heed its cancellation may still succeed, and then the deed is done.
            if case .success(let answer)?? = await group.next() { return .success(answer) }
            return .failure(EffectHandler.Timeout(limit: handler.timeout))
        }
    }

    private func progress(_ type: String, due: Timestamp, failures: Int) throws -> WorkInput {
        let data = try JSON(
            encoding: WorkEvents.Progress(due: min(due, Timestamp.range.upperBound), failures: failures))
        return WorkInput(NewEvent(type: type, stream: bus.stream, data: data), about: entry, needs: .unchanged)
    }
}
