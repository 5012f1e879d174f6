import EventFormats
import EventStore

/// One thing that tells events apart.
enum KeyPart: Sendable {
    case field(Field)
    /// A field that says who somebody is. The number 42 and the text `42` are one, since tables hold only text.
    case name(Field, orElse: Aliases? = nil)
    /// The number of the period that holds the event's time.
    case period(Period, Zone)
    /// 1 if the event passes, and otherwise 0.
    case test(FieldTest)

    /// The keys that are no field.
    private static var words: [String] { Period.all.map(\.description) + ["weekday", "tags"] }

    /// Reads a field, a period, `weekday` or `tags`.
    init(named name: String, zone: Zone) throws {
        if let period = name == "weekday" ? .weekday : Period(named: name) {
            self = .period(period, zone)
            return
        }
        do {
            self = .field(name == "tags" ? .tags : try Field(name))
        } catch let error as EventStoreError {
            let near = ["time", "date"].contains(name) ? "day" : Suggestion.closest(to: name, among: Self.words)
            guard let near else { throw error }
            let choices = "a field, or one of \(Self.words.joined(separator: ", "))"
            throw EventStoreError(.invalidInput, "'\(name)' is not a key: \(choices); did you mean \(near)?")
        }
    }

    /// Its value is a list, and an event belongs under each item.
    var isTags: Bool { if case .field(.tags) = self { true } else { false } }
}

extension [KeyPart] {
    /// A key's values, as they are shown. Any values beyond these parts are left out.
    func json(of key: Bytes, scratch: inout ByteBuffer) -> [JSON] {
        var values: [JSON] = []
        values.reserveCapacity(count)
        ValueKey.forEachValue(in: key) { value in
            guard values.count < count else { return }
            if case .period(let period, _) = self[values.count] {
                values.append(JSON(stringLiteral: period.label(of: value.integer)))
            } else {
                values.append(value.json(scratch: &scratch))
            }
        }
        return values
    }

    /// A key as it is shown, but with each weekday as its number, so that it sorts from Monday.
    func sortable(_ key: [JSON]) -> [JSON] {
        zip(self, key).map { part, value in
            guard case .period(.weekday, _) = part else { return value }
            return Period.weekdayNumber(of: value)
        }
    }
}

extension Field.Value {
    /// The value of a period or a test in a key.
    var integer: Int {
        guard let number = JSONNumber.integer(Int.self, from: text) else { preconditionFailure("not a number") }
        return number
    }
}

extension Selection.Needs {
    init(parts: [KeyPart]) {
        self.init()
        for part in parts {
            switch part {
            case .field(let field), .name(let field, nil): required.append(field)
            case .name(let field, let aliases?): attributes.formUnion([.field(field), .field(aliases.alias)])
            case .period: attributes.insert(.time)
            case .test(let test): tests.append(test)
            }
        }
    }
}
