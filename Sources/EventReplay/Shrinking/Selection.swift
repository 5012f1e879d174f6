import EventBus

/// Some of a session's steps. It ends early where they stop being something that could have happened.
///
/// A timer fires only if it was set, and an effect is answered only if it was asked for. Without this rule a failure
/// would often shrink to a lone outcome, which no bus could ever send.
final class Selection: StepSource {
    private var rest: ArraySlice<Step>
    private let servers: ServerSet
    private let outcomes: Set<String>

    /// - Parameter outcomes: The ids of the inputs whose work must be pending on `servers`.
    init(_ steps: [Step], on servers: ServerSet, outcomes: Set<String>) {
        rest = steps[...]
        self.servers = servers
        self.outcomes = outcomes
    }

    func next() -> Step? {
        guard let step = rest.popFirst() else { return nil }
        guard !outcomes.isEmpty, let work = step.work, outcomes.contains(step.first.id) else { return step }
        return servers.ledger[work] == nil ? nil : step
    }

    /// The ids of the inputs about work that these steps ask for. Other work was pending before them.
    static func outcomes(among steps: [Step]) -> Set<String> {
        var requested: Set<WorkID> = []
        var outcomes: Set<String> = []
        for step in steps {
            if let work = step.work, requested.contains(work) { outcomes.insert(step.first.id) }
            requested.formUnion(step.responses.compactMap(WorkID.init(of:)))
        }
        return outcomes
    }
}
