import EventStore

/// A column of a table of events: any field, or one of the keys that only the printed event has.
package struct EventColumn: Sendable {
    private enum Key: String, CaseIterable { case position, version, time, recorded, tags }

    private enum Source {
        case key(Key)
        case field(Field)
    }

    package let name: String
    private let source: Source

    package init(_ name: String) throws {
        self.name = name
        if let key = Key(rawValue: name) {
            source = .key(key)
        } else if (try? Field(name)) == nil,
            let near = Suggestion.closest(to: name, among: Key.allCases.map(\.rawValue))
        {
            throw EventStoreError.invalid("'\(name)' is not a field; did you mean \(near), or data.\(name)?")
        } else {
            source = .field(try Field(name))
        }
    }

    package var field: Field? { if case .field(let field) = source { field } else { nil } }

    /// Whether every cell is a whole number.
    package var isCount: Bool { if case .key(let key) = source { key == .position || key == .version } else { false } }

    /// The cell's text, valid until `scratch` is used again. It is empty for null and for a missing field.
    package func text(in event: RecordedEvent, scratch: inout ByteBuffer) -> Bytes {
        scratch.truncate()
        switch source {
        case .key(.position): scratch.append(decimal: event.position)
        case .key(.version): scratch.append(decimal: event.version)
        case .key(.time): event.time.write(to: &scratch)
        case .key(.recorded): event.recorded.write(to: &scratch)
        case .key(.tags): EventLine.writeTags(of: event, to: &scratch)
        case .field(let field):
            if let value = field.value(in: event, scratch: &scratch), value.kind != .null { return value.text }
            scratch.truncate()
        }
        return scratch.bytes
    }
}
