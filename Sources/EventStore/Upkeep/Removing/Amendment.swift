/// Takes what an erase is to remove out of the base states of one type of projection or server.
///
/// ```swift
/// try await log.erase(stream: "user-7", amending: [Amendment(Addresses.self) { $0.byUser["user-7"] = nil }])
/// ```
///
/// Personal values need none: ``EventLog/forget(_:dryRun:progress:)`` finds them by itself.
///
/// An erase that is refused amends nothing. If a base state is of an earlier version, first keep it in a prune through
/// the last pruned position.
public struct Amendment: Sendable {
    /// Returns how to edit each state of a base state, or nil if that is not of its type.
    let edit: @Sendable (BaseState) throws -> ((JSON) throws -> JSON)?
}

extension BaseState {
    /// Passes its state, or that of each of its entities, through `edit`. Returns whether anything changed.
    mutating func editStates(in log: LogReader, _ edit: (JSON) throws -> JSON) throws -> Bool {
        guard let stored = EntityBase(self, in: log.files.folder) else {
            let edited = try edit(state)
            return exchange(&state, with: edited) != edited
        }
        var changes: [[UInt8]: EntityEntry.Content] = [:]
        try stored.forEachEntry { entry in
            guard case .state(let state) = entry.content, case let edited = try edit(state), edited != state else {
                return
            }
            changes[entry.id] = .state(edited)
        }
        entities?.changes.merge(changes) { _, edited in edited }
        // An older file may hold an earlier state, with what the latest no longer has.
        guard !changes.isEmpty || stored.files.count > 1 else { return false }
        entities?.purges = true
        return true
    }
}

extension LogReader {
    /// The base states without one subject's personal values. Nil if no file has any.
    func baseStates(without subject: String) throws -> [BaseState]? {
        var bases = try prologue()?.baseStates() ?? []
        var isChanged = false
        for index in bases.indices {
            if let stored = EntityBase(bases[index], in: files.folder), try !stored.holdsValues(about: subject) {
                continue
            }
            if try bases[index].editStates(in: self, { $0.forgetting(subject) }) { isChanged = true }
        }
        return isChanged ? bases : nil
    }
}

extension EntityBase {
    /// Whether any state in its files does, be it one that has been replaced.
    fileprivate func holdsValues(about subject: String) throws -> Bool {
        try files.contains { file in
            try (0..<file.file.pageCount).contains { number in
                try file.entries(ofPage: number) { $0.mayName(subject) }.contains { entry in
                    guard case .state(let state) = entry.content else { return false }
                    return state.forgetting(subject).bytes != state.bytes
                }
            }
        }
    }
}
