import EventBus
import EventStore

/// Plays a session on a set of servers, one step for each call. Every tool in this module is a loop around it.
package final class Replayer {
    package struct Plan: Sendable {
        package var compares = true
        package var through: Int?

        /// The positions of inputs to leave out.
        package var skipped: Set<Int> = []

        /// From this position on, servers only apply what was recorded.
        package var trustedFrom = Int.max

        /// Rules to ask after every step. The first that is broken ends the replay, with a fault.
        package var invariants: [Invariant] = []

        /// Whether a runaway cascade ends the replay with a fault, instead of being thrown.
        package var reportsRunaway = false

        package init(compares: Bool = true, through: Int? = nil, skipped: Set<Int> = []) {
            self.compares = compares && skipped.isEmpty
            self.through = through
            self.skipped = skipped
        }

        package func seekingFaults(_ invariants: [Invariant]) -> Plan {
            var plan = self
            plan.invariants = invariants
            plan.reportsRunaway = true
            return plan
        }
    }

    /// What became of one step.
    package struct Turn {
        package enum Treatment {
            /// The servers answered the input, and their answers were compared.
            case compared
            /// The servers answered the input.
            case rerun
            /// The servers applied the recorded events, and were asked nothing.
            case applied
            case skipped
        }

        package let recorded: Step
        package let treatment: Treatment
        var messages: [Message] = []

        /// The step as it went this time.
        package var played: Step {
            guard let input = messages.first else { return recorded }
            return Step(first: input.record, responses: messages.dropFirst().map(\.record))
        }
    }

    package let servers: ServerSet
    private let header: SessionHeader
    private let steps: any StepSource

    /// Its skips are struck off as they are met.
    private var plan: Plan

    /// The header's unchecked ranges that do not lie behind, by their starts.
    private var unchecked: ArraySlice<ClosedRange<Int>>
    private var tally = Replay()
    private var lastTurn: Turn?
    private var isOver = false

    /// How many steps have been taken from the session.
    var stepCount: Int { tally.stepCount }

    /// A step that is known to trap, and so must not be played.
    var trap: (stepIndex: Int, message: String)?

    /// Where the next input goes if it has no place, or a longer cascade has taken its own.
    private var nextPosition = 1

    /// Of the servers' streams.
    private var versions = StreamVersions()

    package convenience init(_ session: Session, on servers: [any Server], plan: Plan = Plan()) throws {
        let (set, older) = try session.header.start(servers)
        // Bare requests get their positions from playing, so those must be fixed before any is left out.
        let needsPositions = session.header.isBare && !plan.skipped.isEmpty
        let steps =
            try needsPositions ? PlayedSteps(session, on: servers, plan: .init(compares: false)) : session.open()
        self.init(steps, header: session.header, servers: set, plan: plan)
        tally.olderServers = older
    }

    init(_ steps: any StepSource, header: SessionHeader, servers: ServerSet, plan: Plan) {
        self.steps = steps
        self.header = header
        self.servers = servers
        self.plan = plan
        unchecked = header.unchecked.sorted { $0.lowerBound < $1.lowerBound }[...]
    }

    package var divergence: Divergence? { tally.divergence }
    package var fault: SessionFault? { tally.fault }

    /// The outcome so far. It holds copies of the servers, so let go of it before the next turn.
    package var result: Replay {
        var replay = tally
        replay.servers = servers.servers
        replay.lastCascade = lastTurn?.played.events ?? []
        return replay
    }

    /// Says where a stream stands, for a step that comes without the responses that would tell.
    func assume(_ version: Int, of stream: String) { stream.withBytes { versions.note(version, of: $0) } }

    package func playToEnd() throws -> Replay {
        while try nextTurn() != nil {}
        return result
    }

    /// Returns nil at the end of the session or the plan, and after a divergence or a fault.
    package func nextTurn() throws -> Turn? {
        guard !isOver else { return nil }
        guard tally.divergence == nil, tally.fault == nil else { return try end(early: true) }
        guard let step = try steps.next() else { return try end(early: false) }
        tally.stepCount += 1
        let position = step.first.position == 0 ? nextPosition : step.first.position
        if let through = plan.through, position > through { return try end(early: true) }
        if try isSkipped(step, at: position) { return Turn(recorded: step, treatment: .skipped) }
        if let trap, trap.stepIndex == stepCount - 1 {
            tally.fault = fault(.trap, at: placed(step).first, trap.message)
            return try end(early: true)
        }
        do {
            lastTurn = try play(placed(step), isFatal: step.first.position == header.fatalPosition)
        } catch let runaway as RunawayCascade where plan.reportsRunaway {
            tally.fault = fault(.runaway, at: runaway.input, runaway.description)
            return try end(early: true)
        }
        if !plan.invariants.isEmpty, tally.divergence == nil { try checkInvariants() }
        return lastTurn
    }

    private func checkInvariants() throws {
        let replay = result
        guard let broken = try plan.invariants.first(where: { try !$0.holds(replay) }) else { return }
        tally.fault = fault(.invariant, at: replay.lastCascade[0], broken.name)
        tally.fault?.invariants = [broken]
    }

    private func fault(_ kind: SessionFault.Kind, at input: RecordedEvent, _ message: String) -> SessionFault {
        SessionFault(kind: kind, input: input, message: message, stepIndex: stepCount - 1)
    }

    private func end(early: Bool) throws -> Turn? {
        isOver = true
        if early { try steps.abandon() }
        if tally.fault == nil, let position = plan.skipped.min() {
            throw EventStoreError(.invalidInput, "There is no input at position \(position) to skip.")
        }
        if !early, let trap {
            throw EventStoreError(
                .invalidInput, "The servers' final states trap when they are encoded: \(trap.message)")
        }
        guard !early, plan.compares, plan.trustedFrom > 0, header.servers.contains(where: { $0.ending != nil })
        else { return nil }
        let comparison = FinalStateComparison(header.servers, try servers.states(), at: nextPosition - 1)
        tally.divergence = comparison.divergence
        tally.comparedFinalState = comparison.isComplete
        return nil
    }

    // MARK: One step

    /// - Parameter isFatal: Whether the input ended the process that recorded it, and so has no cascade to compare with.
    private func play(_ step: Step, isFatal: Bool) throws -> Turn {
        let isInput = step.isBare ? servers.knows(step.first) : step.first.role == .input && isOurs(step.first)
        guard isInput, !mustTrust(step) || isFatal && plan.trustedFrom > 0 else {
            // A plain event can be fatal too, when a server traps in applying it.
            if isFatal, !isInput { tally.survivedFatalInput = true }
            return try apply(step)
        }
        let isCompared = plan.compares && !step.isBare && !isFatal
        let gone = step.blankSubjects
        let goBack = isCompared && !gone.isEmpty ? servers.savePoint() : nil
        let messages = try servers.run(step.first, admitting: Self.admission(without: gone)) {
            lastVersion(of: $0, before: step)
        }
        let responses = messages.count - 1
        guard isCompared else {
            advance(over: messages, of: step)
            tally.unchecked += responses
            tally.survivedFatalInput = tally.survivedFatalInput || isFatal
            if isFatal { tally.fatalResponses = responses }
            return Turn(recorded: step, treatment: .rerun, messages: messages)
        }

        let split = try servers.hasSplits ? step.splittingResponses(as: messages.map(\.record), on: servers) : nil
        if let divergence = try CascadeComparison(split ?? step, messages, servers: servers).firstDivergence() {
            // A server may have read a value that has been forgotten since, so its answer now shows nothing.
            if let goBack {
                goBack()
                return try apply(step)
            }
            tally.divergence = divergence
            let reached = min(divergence.position - step.first.position, responses)
            tally.compared += reached
            tally.unchecked += responses - reached
        } else if split != nil {
            // The recorded positions and versions stand, as they do when the servers are rebuilt from the log.
            advance(overRecorded: step)
            tally.compared += step.responses.count
            return Turn(recorded: step, treatment: .compared)
        } else {
            tally.compared += responses
        }
        advance(over: messages, of: step)
        return Turn(recorded: step, treatment: .compared, messages: messages)
    }

    /// Blanks the responses as the log has.
    private static func admission(without gone: Set<String>) -> ServerSet.Admission? {
        guard !gone.isEmpty else { return nil }
        return { given in
            var event = given
            event.data = event.data.removingPersonalValues(where: gone.contains)
            return event
        }
    }

    private func advance(over messages: [Message], of step: Step) {
        tally.inputs += 1
        tally.events += messages.count
        nextPosition = step.first.position + messages.count
        if servers.streams.hasEntities {
            for message in messages { versions.note(message.record) }
        } else {
            versions.note(step.first.version + messages.count - 1, of: step.first.streamBytes)
        }
    }

    private func advance(overRecorded step: Step) {
        tally.inputs += step.first.role.isFromServer ? 0 : 1
        tally.events += 1 + step.responses.count
        nextPosition = step.last.position + 1
        guard isOurs(step.first) else { return }
        for event in step.events { versions.note(event) }
    }

    private func apply(_ step: Step) throws -> Turn {
        let isOrphan = step.first.role.isFromServer
        guard !isOrphan || touchesUncheckedRange(step) else {
            throw EventStoreError(
                .invalidInput,
                "The response at position \(step.first.position) comes without its input. Replay needs whole cascades.")
        }
        try servers.apply(step.first)
        for response in step.responses { try servers.apply(response) }
        advance(overRecorded: step)
        tally.unchecked += step.responses.count + (isOrphan ? 1 : 0)
        if !isOurs(step.first) { tally.otherSenders.formUnion(step.responses.map(\.lineage.sender)) }
        return Turn(recorded: step, treatment: .applied)
    }

    /// Whether the servers cannot be expected to give the recorded answers, since they lack what they knew then.
    private func mustTrust(_ step: Step) -> Bool {
        let first = step.first
        guard plan.compares else { return first.position >= plan.trustedFrom || step.hasErasedEvent }
        if touchesUncheckedRange(step) { return true }
        // Nothing says when this was erased, so any later cascade may have been computed with it.
        if step.hasErasedEvent { plan.trustedFrom = min(plan.trustedFrom, first.position) }
        return first.position >= plan.trustedFrom
    }

    private func touchesUncheckedRange(_ step: Step) -> Bool {
        while let range = unchecked.first, range.upperBound < step.first.position { unchecked.removeFirst() }
        return unchecked.first.map { $0.lowerBound <= step.first.position + step.first.cascadeCount } ?? false
    }

    private func isSkipped(_ step: Step, at position: Int) throws -> Bool {
        guard !plan.skipped.isEmpty else { return false }
        if let response = step.responses.first(where: { plan.skipped.contains($0.position) }) {
            throw EventStoreError(
                .invalidInput,
                "Position \(response.position) holds a response, not an input. Its input is at position \(position).")
        }
        return plan.skipped.remove(position) != nil
    }

    private func isOurs(_ event: RecordedEvent) -> Bool { servers.streams.contains(event.streamBytes) }

    /// A stream may have begun before the session, and then only the recorded responses tell where it stood.
    private func lastVersion(of stream: String, before step: Step) -> Int {
        stream.withBytes { stream in
            max(
                versions[stream], step.responses.first { sameBytes($0.streamBytes, stream) }.map { $0.version - 1 } ?? 0
            )
        }
    }

    /// The step, moved back if it has no place or would overlap the one before.
    private func placed(_ step: Step) -> Step {
        let shift = nextPosition - step.first.position
        guard shift > 0 else { return step }
        let versionShift = max(0, versions[step.first.streamBytes] + 1 - step.first.version)
        func moved(_ event: RecordedEvent) -> RecordedEvent {
            let version = event.version + (sameBytes(event.streamBytes, step.first.streamBytes) ? versionShift : 0)
            return RecordedEvent(
                NewEvent(copying: event), position: event.position + shift, version: version,
                recorded: event.recorded, request: event.request, ordinal: event.ordinal,
                cascadeCount: event.cascadeCount)
        }
        return Step(first: moved(step.first), responses: step.responses.map(moved), isBare: step.isBare)
    }
}
