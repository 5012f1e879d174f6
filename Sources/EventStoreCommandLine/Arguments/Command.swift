/// A row of the command table. Parsing, help, manual pages, suggestions and completions all come from these.
package struct Command: Sendable {
    /// The words that are not options.
    package struct Operands: Sendable {
        /// As the usage line shows them.
        package let usage: String
        package let count: ClosedRange<Int>
        package let completion: Completion

        package static let none = Operands("", count: 0...0)

        package init(_ usage: String, count: ClosedRange<Int> = 1...1, completion: Completion = .nothing) {
            self.usage = usage
            self.count = count
            self.completion = completion
        }
    }

    package struct Example: Sendable {
        package let purpose: String
        package let line: String

        package init(_ purpose: String, _ line: String) {
            self.purpose = purpose
            self.line = line
        }
    }

    package let name: String
    /// One short line, with no full stop.
    package let summary: String
    package let operands: Operands
    /// Paragraphs for the help page, which wraps them. Indented lines stay as they are.
    package let details: String
    package let options: [Option]
    package let examples: [Example]
    /// For a command whose first operand says what to do: the help page of each such word.
    package let topics: [Command]
    package let run: @Sendable (Invocation) throws -> ExitCode

    package init(
        name: String, summary: String, operands: Operands = .none, details: String = "", options: [Option] = [],
        examples: [Example], topics: [Command] = [], run: @escaping @Sendable (Invocation) throws -> ExitCode
    ) {
        self.name = name
        self.summary = summary
        self.operands = operands
        self.details = details
        self.options = options
        self.examples = examples
        self.topics = topics
        self.run = run
    }

    /// The command itself, unless the word names one of its topics.
    func topic(_ word: String?) -> Command { topics.first { $0.name == "\(name) \(word ?? "")" } ?? self }
}

/// What a shell should offer for a value.
package enum Completion: Sendable {
    case nothing, files, folders
    case words([String])
}

package struct Option: Sendable {
    /// Without its dashes.
    package let name: String
    /// What stands for the value in help, or nil for a flag.
    package let placeholder: String?
    package let help: String
    package let short: Character?
    package let repeats: Bool
    /// For `.words`, the parser accepts nothing else.
    package let completion: Completion

    package init(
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
    package init(_ name: String, choices: [String], help: String) {
        self.init(name, choices.joined(separator: "|"), help: help)
    }

    package var spelling: String { "--" + name }

    var usage: String {
        let shortForm = short.map { "-\($0), " } ?? ""
        let value = placeholder.map { " " + $0 } ?? ""
        return shortForm + spelling + value + (repeats ? " ..." : "")
    }

    package static let json = Option("json", help: "Print one JSON value per line")
    package static let help = Option("help", help: "Show help", short: "h")
}
