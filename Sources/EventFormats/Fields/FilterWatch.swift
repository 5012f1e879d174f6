import EventStore

/// Finds reasons to doubt a filter, for a reader that tests events one by one.
package struct FilterWatch {
    package struct Warning: Sendable {
        package let message: String
        /// Whether naming a decimal mark would mend it.
        package let needsDecimalMark: Bool
    }

    /// The filter to use, whose tests tell the watch what they could not read.
    package private(set) var filter: EventFilter

    private let readsParts: Bool
    private var unseen: UnseenFields
    private var unread: [Guarded<(hasMet: Bool, warning: Warning?)>] = []

    /// - Parameters:
    ///   - fields: Other fields that the events should have.
    ///   - readsParts: Whether the reader takes the log in parts. It will often meet one without a rare field, so only a
    ///     likely slip counts then.
    package init(_ filter: EventFilter, fields: [Field] = [], readsParts: Bool) {
        self.filter = filter
        self.readsParts = readsParts
        unseen = UnseenFields(filter.tests.map(\.field) + fields)
        for (index, test) in filter.tests.enumerated() where !test.doubts.isEmpty && test.field.needsPayload {
            let state = Guarded<(hasMet: Bool, warning: Warning?)>((false, nil))
            let doubts = test.doubts
            unread.append(state)
            self.filter.tests[index].onUnrelated = { value in
                guard !state.withLock({ $0.hasMet }), let doubt = test.doubt(about: value), doubts.contains(doubt)
                else { return }
                let message = doubt.message(field: test.field, example: value.text.text, mark: test.decimalMark)
                state.withLock { $0 = (true, Warning(message: message, needsDecimalMark: doubt == .needsMark)) }
            }
        }
    }

    /// Takes the events that the query found, before the tests.
    package mutating func see(_ run: EventRun) { unseen.see(run) }

    /// Each warning is given once.
    package mutating func takeWarnings() -> [Warning] {
        let missing = unseen.found
        if !missing.isEmpty { unseen = UnseenFields([]) }
        return missing.filter { !readsParts || $0.suggestion != nil }.map { field, suggestion in
            let hint = suggestion.map { "; did you mean \($0)?" } ?? ""
            return Warning(message: "no event that was read has \(field)\(hint)", needsDecimalMark: false)
        } + unread.compactMap { $0.withLock { $0.warning.take() } }
    }
}
