import EventFormats
import EventStore

/// Colour and weight, where a terminal shows them and the user has not set `NO_COLOR`.
package struct Style {
    /// Each is the parameter of a terminal's "select graphic rendition" sequence.
    enum Look: Int {
        case bold = 1
        case dim = 2
        case red = 31
        case green = 32
        case yellow = 33
        case cyan = 36
    }

    private let isEnabled: Bool

    package init(for descriptor: Descriptor) {
        isEnabled = descriptor.isTerminal && Environment["NO_COLOR"] == nil && Environment["TERM"] != "dumb"
    }

    package func bold(_ text: String) -> String { paint(text, .bold) }
    package func dim(_ text: String) -> String { paint(text, .dim) }
    package func red(_ text: String) -> String { paint(text, .red) }
    package func green(_ text: String) -> String { paint(text, .green) }
    package func yellow(_ text: String) -> String { paint(text, .yellow) }
    package func cyan(_ text: String) -> String { paint(text, .cyan) }

    func write(_ text: Bytes, as look: Look?, to output: inout ByteBuffer) {
        guard isEnabled, let look else { return output.append(text) }
        output.append(utf8: paint(text.text, look))
    }

    private func paint(_ text: String, _ look: Look) -> String {
        isEnabled && !text.isEmpty ? "\u{1B}[\(look.rawValue)m\(text)\u{1B}[0m" : text
    }
}
