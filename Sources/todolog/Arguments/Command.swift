/// A row of the command table. Parsing, help, suggestions and shell completions all come from these.
struct Command: Sendable {
    /// The words that are not options.
    struct Operands: Sendable {
        /// As the usage line shows them.
        let usage: String
        let count: ClosedRange<Int>
        let completion: Completion

        static let none = Operands("", count: 0...0)

        init(_ usage: String, count: ClosedRange<Int> = 1...1, completion: Completion = .nothing) {
            self.usage = usage
            self.count = count
            self.completion = completion
        }
    }

    struct Example: Sendable {
        let purpose: String
        let line: String

        init(_ purpose: String, _ line: String) {
            self.purpose = purpose
            self.line = line
        }
    }

    let name: String
    /// One short line, with no full stop.
    let summary: String
    var operands = Operands.none
    /// Paragraphs for the help page, which wraps them. Indented lines stay as they are.
    var details = ""
    var options: [Option] = []
    let examples: [Example]
    let run: @Sendable (Invocation) throws -> ExitCode

    var acceptedOptions: [Option] { options + Option.global }
}

/// What a shell should offer for a value.
enum Completion: Sendable {
    case nothing, files, folders
    case words([String])
}

struct Option: Sendable {
    /// Without its dashes.
    let name: String
    /// What stands for the value in help, or nil for a flag.
    let placeholder: String?
    let help: String
    let short: Character?
    let repeats: Bool
    /// For `.words`, the parser accepts nothing else.
    let completion: Completion

    init(
        _ name: String, _ placeholder: String? = nil, help: String, short: Character? = nil, repeats: Bool = false
    ) {
        self.name = name
        self.placeholder = placeholder
        self.help = help
        self.short = short
        self.repeats = repeats
        switch placeholder {
        case "FILE": completion = .files
        case "DIR": completion = .folders
        case let choices? where choices.contains("|") && choices == choices.lowercased():
            completion = .words(choices.split(separator: "|").map(String.init))
        default: completion = .nothing
        }
    }

    /// An option that takes one of a few lower-case words.
    init(_ name: String, choices: [String], help: String) {
        self.init(name, choices.joined(separator: "|"), help: help)
    }

    var spelling: String { "--" + name }
}
