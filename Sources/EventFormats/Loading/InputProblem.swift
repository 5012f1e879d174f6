import EventStore

/// A setting of a load that a message advises. Each front end has its own name for it.
package enum LoadSetting: Sendable {
    /// The values are examples, or what was given.
    case type(String?)
    case map(EnvelopeKey, path: String)
    case timeFormat(String?)
    case rows(String?)
    case jsonColumn(String)
    /// `none`, a blank in quotes, or nil for any.
    case delimiter(String?)
    case format(String)
    case headerLine(Int?)
    case lastRow(skips: Bool)
    case quoting(Bool)
    case stream, tags, idPrefix, time, timeZone, batchSize, skipsConflicts, encoding, rowsInherit, columns

    /// As a Swift program spells it.
    fileprivate var property: String {
        func assigning(_ value: String?, to name: String) -> String {
            name + (value.map { " = \($0.debugDescription)" } ?? "")
        }
        let name =
            switch self {
            case .type(let value): assigning(value, to: "type")
            case .map(let key, let path): "map[.\(key)] = \(path.isEmpty ? [] : [path])"
            case .timeFormat(let value): assigning(value, to: "timeFormat")
            case .rows(let value): assigning(value, to: "rows")
            case .jsonColumn(let name): "jsonColumns = \([name])"
            case .delimiter(let value):
                "delimiter" + (value.map { $0 == "none" ? " = .none" : #" = .character(" ")"# } ?? "")
            case .format(let name): "format = .\(name)"
            case .headerLine(let line): "headerLine" + (line.map { " = \($0)" } ?? "")
            case .lastRow(let skips): "skipsTotal = \(skips)"
            case .quoting(let quotes): "quotesCells = \(quotes)"
            case .stream, .tags, .idPrefix, .time, .timeZone, .batchSize, .skipsConflicts, .encoding, .rowsInherit,
                .columns:
                "\(self)"
            }
        return "LoadOptions." + name
    }
}

/// A message whose settings are left for the front end to name.
package struct Wording: Sendable, ExpressibleByStringInterpolation, StringInterpolationProtocol {
    private enum Part {
        case text(String)
        case setting(LoadSetting)
    }

    private var parts: [Part] = []

    package init(literalCapacity: Int, interpolationCount: Int) {}
    package init(stringLiteral text: String) { parts = [.text(text)] }
    package init(stringInterpolation: Wording) { self = stringInterpolation }

    package mutating func appendLiteral(_ text: String) { parts.append(.text(text)) }
    package mutating func appendInterpolation(_ value: some CustomStringConvertible) {
        appendLiteral(value.description)
    }
    package mutating func appendInterpolation(_ setting: LoadSetting) { parts.append(.setting(setting)) }
    package mutating func appendInterpolation(_ other: Wording) { parts += other.parts }

    func text(naming name: (LoadSetting) -> String) -> String {
        parts.map { part in
            switch part {
            case .text(let text): text
            case .setting(let setting): name(setting)
            }
        }.joined()
    }
}

/// A line of a file.
package struct InputPlace: Sendable, CustomStringConvertible {
    var file: String
    /// Nil for the file as a whole.
    var line: Int?

    package var description: String { file + (line.map { ", line \($0)" } ?? "") }
}

/// Something wrong or doubtful in a load's input or options, as an error or as a warning.
package struct InputProblem: Error, CustomStringConvertible {
    let wording: Wording
    var place: InputPlace?
    /// The log's own error, if it was the log that refused a row.
    package let refusal: EventStoreError?

    package init(_ wording: Wording, at place: InputPlace? = nil, refusal: EventStoreError? = nil) {
        self.wording = wording
        self.place = place
        self.refusal = refusal
    }

    package func message(naming name: (LoadSetting) -> String) -> String {
        (place.map { "\($0): " } ?? "") + wording.text(naming: name)
    }

    package var description: String { message(naming: \.property) }

    /// As the public API throws it.
    package var storeError: EventStoreError { refusal ?? .invalid(description) }
}
