/// State that is to outlive the events it came from. A prune stores it as a *base state* at the cut.
///
/// The state is stored in its `Codable` form. The prune decodes that again, and is refused unless it equals the state.
/// An `Equatable` part is compared by its `==`. A base state's name includes the enclosing types, unless the projection
/// pins it. That of a projection of one stream needs no keeping while the stream has no new events.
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
    /// Set for a projection. Two with the same type and record are the same.
    var type: ObjectIdentifier?
    /// Throws if a prune through the end of a view would leave its owner with less than it had.
    var check: (@Sendable (LogView) throws -> Void)?
    /// Throws if the base states of a view cannot serve it.
    var requireUsable: @Sendable (LogView) throws -> Void = { _ in }
}

extension KeptState {
    package init(bus: Bus, states: @escaping @Sendable (LogView) throws -> [BaseState]) {
        self.init(bus: bus, record: { bus.record }, states: states)
    }

    /// The same, with a check for each prune that keeps it.
    package func checked(by check: @escaping @Sendable (LogView) throws -> Void) -> KeptState {
        var checked = self
        checked.check = check
        return checked
    }

    /// The name of its base state.
    package var name: String { get throws { try record().name } }
}

extension BaseState {
    /// Matches at least every event that its owner takes.
    var query: Query { owner.key?.query ?? (stream.isEmpty ? .all : .stream(stream)) }

    var reach: Reach { owner.key.map(Reach.init) ?? Reach(of: query) }
}
