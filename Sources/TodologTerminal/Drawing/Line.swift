import EventStoreCommandLine

/// How text looks. Each look is the parameter of a terminal's "select graphic rendition" sequence.
enum Look: Int, Sendable {
    case bold = 1
    case dim = 2
    case reversed = 7
    case struck = 9
    case red = 31
    case green = 32
    case yellow = 33
    case magenta = 35
    case cyan = 36

    var isColour: Bool { rawValue >= 30 }
}

/// A row of styled text. Text gets in only through the initialiser, which escapes whatever could steer a terminal.
struct Line: Equatable, Sendable, ExpressibleByStringLiteral {
    struct Span: Equatable {
        fileprivate(set) var text: String
        fileprivate(set) var looks: [Look]
    }

    private(set) var spans: [Span]

    init(_ text: String, _ looks: [Look]) {
        spans = text.isEmpty ? [] : [Span(text: text.escapingControls, looks: looks)]
    }

    init(stringLiteral text: String) { self.init(text, []) }

    static func spaces(_ count: Int) -> Line { Line(String(repeating: " ", count: max(count, 0)), []) }

    static func rule(_ width: Int, _ looks: [Look] = [.dim]) -> Line {
        Line(String(repeating: "─", count: max(width, 0)), looks)
    }

    /// One line at the left and one at the right. The left one gives way.
    static func spread(_ left: Line, _ right: Line, width: Int) -> Line {
        let right = right.truncated(to: width)
        let room = width - right.width
        return left.truncated(to: right.spans.isEmpty ? room : room - 1).padded(to: room) + right
    }

    static func + (left: Line, right: Line) -> Line {
        var joined = left
        joined.spans += right.spans
        return joined
    }

    static func += (left: inout Line, right: Line) { left.spans += right.spans }

    var text: String { spans.map(\.text).joined() }

    /// In terminal cells.
    var width: Int { spans.reduce(0) { $0 + $1.text.displayWidth } }

    func padded(to width: Int) -> Line { self + .spaces(width - self.width) }

    /// The line, or as much as fits with an ellipsis.
    func truncated(to width: Int) -> Line {
        guard self.width > width else { return self }
        var kept: Line = ""
        var room = width
        for var span in spans where room > 0 {
            let needed = span.text.displayWidth
            if needed >= room { span.text = (span.text + " ").truncated(toWidth: room) }
            kept.spans.append(span)
            room -= needed
        }
        return kept
    }
}

extension String {
    /// The text, or as much as fits with an ellipsis. It never looks at the rest, which can be megabytes.
    func clipped(to width: Int) -> String { String(prefix(width + 1)).truncated(toWidth: width) }
}
