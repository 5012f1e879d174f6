import EventFormats
import EventStoreCommandLine

/// A piece of HTML. Only literals in the source are markup: every string that is put into one is escaped, so users' text
/// stays text both between tags and within double quotes.
struct Markup: Sendable, ExpressibleByStringInterpolation {
    struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var source = ""

        init(literalCapacity: Int, interpolationCount: Int) {}

        mutating func appendLiteral(_ literal: String) { source += literal }
        mutating func appendInterpolation(markup: Markup) { source += markup.source }
        mutating func appendInterpolation(markup pieces: [Markup]) { for piece in pieces { source += piece.source } }
        mutating func appendInterpolation(_ number: Int) { source += String(number) }

        /// A coordinate. Two decimals are finer than any screen shows.
        mutating func appendInterpolation(_ number: Double) { source += String((number * 100).rounded() / 100) }

        mutating func appendInterpolation(_ text: String) {
            for scalar in text.escapingControls.unicodeScalars {
                switch scalar {
                case "&": source += "&amp;"
                case "<": source += "&lt;"
                case ">": source += "&gt;"
                case "\"": source += "&quot;"
                default: source.unicodeScalars.append(scalar)
                }
            }
        }
    }

    let source: String

    init(stringLiteral literal: String) { source = literal }
    init(stringInterpolation: StringInterpolation) { source = stringInterpolation.source }

    static func note(_ text: String) -> Markup { #"<p class="note">\#(text)</p>"# }

    /// Says so if a chart or a table shows only some of its items.
    static func showing(_ shown: Int, of all: Int, _ items: String) -> Markup {
        all > shown ? note("Showing \(shown.grouped) of \(all.grouped) \(items).") : ""
    }
}
