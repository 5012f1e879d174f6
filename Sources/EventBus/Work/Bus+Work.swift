import EventStore

/// A timer that has not fired, or an effect that has no answer yet.
public struct PendingWork: Sendable {
    /// The timer's key, or the key that the effect's attempts get.
    public var key: String { entry.id.key }

    /// The stored type of an effect's request, or nil for a timer.
    public var effectType: String? { if case .effects(let type) = entry.queue { type } else { nil } }

    /// When the timer fires, or when the effect may next be tried. Nil for an effect that nobody has tried yet.
    public var due: Timestamp? { entry.revision == entry.request && !entry.id.isTimer ? nil : entry.due }

    /// How many of an effect's attempts have failed.
    public var failures: Int { entry.failures }

    /// The position of the event that asked for it.
    public var position: Int { entry.request }

    let entry: WorkLedger.Entry

    package init(_ entry: WorkLedger.Entry) { self.entry = entry }
}

extension Bus {
    /// Fires timers as they fall due and runs effects, until the task is cancelled. It uses no CPU while it waits.
    ///
    /// Any number of processes may do this on one log: each timer fires once, and each effect gets one answer. Work
    /// that cannot be done is reported as a diagnostic and stays pending, and an outage of the log is waited out.
    ///
    /// - Parameter effects: The handlers. An effect that none of them takes is left for another process.
    /// - Throws: `EventStoreError` if the log is closed or damaged.
    public func runWork(effects: [EffectHandler] = []) async throws {
        try await Worker(self, handlers: effects).runUntilCancelled()
    }

    /// Does the work that is due by the log's clock, and all that it makes due, and returns when none is left.
    ///
    /// Use it in a test, after moving a `ManualClock`, or in a program that runs now and then.
    public func runDueWork(effects: [EffectHandler] = []) async throws {
        try await Worker(self, handlers: effects).runUntilIdle()
    }

    /// The timers and effects that are pending, in the order in which they are due.
    public func pendingWork() async throws -> [PendingWork] {
        try await dispatcher.inspect { servers in servers.ledger.all.map(PendingWork.init) }
    }

    /// Gives up work that can never be done, such as a timer whose event type is gone. No server hears an outcome.
    ///
    /// - Returns: False if it had been done, cancelled or replaced meanwhile.
    @discardableResult
    public func discard(_ work: PendingWork) async throws -> Bool {
        let note = NewEvent(type: WorkEvents.discarded, stream: stream)
        return try await record([WorkInput(note, about: work.entry, needs: .pending)])[0].get() != nil
    }

    var diagnostics: Diagnostics { log.store.diagnostics }

    func hasServer(for type: String) -> Bool { initialServers.contains { $0.knows(type) } }

    /// Sends each input unless its work has moved on, and gives those that were recorded.
    func record(_ inputs: [WorkInput]) async -> [Result<RecordedEvent?, any Error>] {
        let tags = [WorkEvents.tag(ofBus: stream)] + sessionTags
        return await dispatcher.send(inputs.map { $0.tagged(tags) })
    }
}

extension Server {
    fileprivate func knows(_ type: String) -> Bool { Event.schema.names.name(ofStored: type) != nil }
}

/// An input about a timer or an effect. It is recorded only if, under the write lock, that work is still as it was.
struct WorkInput: Sendable {
    enum Need {
        /// Nothing at all has happened to the work since.
        case unchanged
        /// It has no outcome yet, whoever has tried it since.
        case pending
    }

    private(set) var event: NewEvent
    private let entry: WorkLedger.Entry
    private let need: Need

    init(_ event: NewEvent, about entry: WorkLedger.Entry, needs need: Need) {
        self.event = event
        self.entry = entry
        self.need = need
    }

    func isWanted(by ledger: WorkLedger) -> Bool {
        guard let current = ledger[entry.id] else { return false }
        return need == .unchanged ? current.revision == entry.revision : current.request == entry.request
    }

    /// The same question for a sync: it is no longer wanted if another machine has recorded one of these.
    var rivals: Query {
        let about = Query.tags(event.tags.filter { $0 == entry.id.tag || $0.hasPrefix(WorkEvents.tag(ofBus: "")) })
        return need == .unchanged ? about : about.excluding(types: WorkEvents.progressTypes)
    }

    fileprivate func tagged(_ tags: [String]) -> WorkInput {
        var input = self
        input.event.tags += tags + [entry.id.tag]
        return input
    }
}
