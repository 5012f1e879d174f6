import EventBus
import EventStore

extension Session {
    /// Replaces the text and numbers in inputs, states, ids, tags, metadata and names, and has `servers` make the responses anew.
    ///
    /// ```swift
    /// let redaction = try session.redacted(on: [Teller()], keeping: ["currency"])
    /// try redaction.session.write(to: "report.jsonl")
    /// print(redaction)  // What was kept.
    /// ```
    ///
    /// Equal texts and numbers get equal stand-ins, which are random and differ from call to call. Blank texts, zeros, times
    /// and whatever the Swift types need stay. It holds the session in memory.
    ///
    /// The servers run in a child process, in case a stand-in traps them. A crashed session is kept crashing as
    /// in ``redacted(on:keeping:replacing:preserving:)``. On iOS, which has no child processes, its fatal input is not run.
    ///
    /// - Parameters:
    ///   - servers: In their initial states.
    ///   - keeping: Fields to leave as they are, such as `currency`, `data.price.currency`, `metadata`, `tags`, `id`,
    ///     `stream` or `session`. The word itself stays too, so this can also name a text that the servers look for.
    ///   - replacing: Fields whose times must go too, and whose numbers must go even if the failure needs them.
    /// - Throws: `EventStoreError` if the session does not replay, or a type refuses what must be replaced.
    public func redacted(on servers: [any Server], keeping: [String] = [], replacing: [String] = []) throws -> Redaction
    {
        let names = FieldNames(keeping: keeping, replacing: replacing)
        guard ChildProcess.isAvailable else { return try RedactionSearch(self, on: servers, names: names).harmless() }
        let crash = header.fatalPosition == nil ? nil : try firstFault(on: servers)
        return try redact(on: servers, names: names, preserving: crash)
    }

    /// Redacts the session up to a fault, and says in ``Redaction/failureSurvived`` whether it still ends in that.
    ///
    /// If the fault is lost with the usual stand-ins, it keeps the fewest fields' numbers, or each text's length and punctuation. The
    /// servers run in a child process.
    public func redacted(
        on servers: [any Server], keeping: [String] = [], replacing: [String] = [], preserving fault: SessionFault
    ) throws -> Redaction {
        try redact(on: servers, names: FieldNames(keeping: keeping, replacing: replacing), preserving: fault)
    }

    /// Redacts the session, and says in ``Redaction/failureSurvived`` whether `isFailing` is still true after some input.
    ///
    /// If it is not with the usual stand-ins, it keeps the fewest fields' numbers, or each text's length and punctuation.
    ///
    /// - Throws: `EventStoreError` also if `isFailing` is never true of the original.
    public func redacted(
        on servers: [any Server], keeping: [String] = [], replacing: [String] = [],
        where isFailing: (Replay) throws -> Bool
    ) throws -> Redaction {
        func fails(_ session: Session) throws -> Bool {
            let steps = try session.steps().filter { $0.first.position != session.header.fatalPosition }
            return try Stage(session.header, servers: servers).stepsToFailure(steps, where: isFailing) != nil
        }
        guard try fails(self) else {
            throw EventStoreError(.invalidInput, "The condition is never true in this session, so it cannot be kept.")
        }
        let names = FieldNames(keeping: keeping, replacing: replacing)
        return try RedactionSearch(self, on: servers, names: names).first(that: fails)
    }

    package func redact(on servers: [any Server], names: FieldNames, preserving fault: SessionFault?) throws
        -> Redaction
    {
        var source = try inMemory()
        if let fault {
            let steps = Array(try source.steps().prefix(fault.stepIndex + 1))
            source = Session(header: header, steps: steps)
            source.header.fatalPosition = fault.isFatal ? steps.last?.first.position : nil
        }
        let search = try RedactionSearch(source, on: servers, names: names)
        guard let fault else { return try search.harmless() }
        return try search.first { fault.isLike(try $0.firstFault(on: servers, invariants: fault.invariants)) }
    }
}
