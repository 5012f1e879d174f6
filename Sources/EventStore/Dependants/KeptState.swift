/// State that is to outlive the events it came from. A prune stores it as a *base state* at the cut.
public struct KeptState: Sendable {
    /// A bus whose servers these are.
    package struct Bus: Sendable {
        let record: DependantRecord
        let owns: @Sendable (_ stream: Bytes) -> Bool
        /// The position of the oldest request for a timer or an effect that is pending at the end of a view.
        let oldestPendingWork: @Sendable (LogView) throws -> Int?

        var stream: String { record.name }

        package init(
            stream: String, reach: Reach, tagRules: TagRules, owns: @escaping @Sendable (Bytes) -> Bool,
            oldestPendingWork: @escaping @Sendable (LogView) throws -> Int?
        ) {
            record = DependantRecord(role: .bus, name: stream, reach: reach, tagRules: tagRules)
            self.owns = owns
            self.oldestPendingWork = oldestPendingWork
        }
    }

    let bus: Bus?
    /// How the list of dependants knows it.
    let record: @Sendable () throws -> DependantRecord
    /// The states at the end of a view.
    let states: @Sendable (LogView) throws -> [BaseState]
}

extension KeptState {
    package init(bus: Bus, states: @escaping @Sendable (LogView) throws -> [BaseState]) {
        self.init(bus: bus, record: { bus.record }, states: states)
    }
}

extension BaseState {
    /// Matches at least every event that its owner takes.
    var reach: Query { stream.isEmpty ? .all : .stream(stream) }
}

extension LogView {
    func baseStates() throws -> [BaseState] { try log.prologue()?.baseStates() ?? [] }
}
