import EventFormats

/// Reads a command line against the command table. Options may stand anywhere, even before the command.
///
/// This, the help pages and the completions are written by hand, so that the package depends on no other, and a command
/// starts without the reflection that swift-argument-parser needs.
struct ArgumentParser {
    enum Request {
        case version
        /// Nil asks for the overview.
        case help(Command?)
        case run(Command, Arguments)
    }

    let program: Program

    private var commands: [Command] { program.commands }

    func parse(_ words: [String]) throws -> Request {
        var words = words
        guard let index = indexOfCommand(in: words) else { return try requestWithoutCommand(words) }
        let isNamed = words[index] == "help" || program.command(named: words[index]) != nil
        let name = (isNamed ? nil : program.defaultCommand) ?? words.remove(at: index)
        if name == "help" {
            return .help(
                try indexOfCommand(in: words).map { try self.command(named: words[$0]).topic(words[($0 + 1)...].first) }
            )
        }
        let command = try command(named: name)
        let arguments = try arguments(words, of: command)
        if arguments.has(.help) { return .help(command.topic(arguments.operands.first)) }
        try checkOperands(arguments.operands, of: command)
        return .run(command, arguments)
    }

    private func requestWithoutCommand(_ words: [String]) throws -> Request {
        if words == ["--version"] || words == ["-V"] { return .version }
        if words.isEmpty || words.contains("--help") || words.contains("-h") { return .help(nil) }
        throw Failure("no command given; \(overviewHint)")
    }

    private var overviewHint: String { "'\(program.name) --help' lists them" }

    /// The first word that is neither an option nor an option's value.
    private func indexOfCommand(in words: [String]) -> Int? {
        var index = 0
        while index < words.count, isOption(words[index]) {
            let option = find(words[index], in: program.globalOptions + commands.flatMap(\.options))
            index += option?.placeholder == nil ? 1 : 2
        }
        return index < words.count ? index : nil
    }

    private func command(named name: String) throws -> Command {
        if let command = program.command(named: program.aliases[name, default: name]) { return command }
        let hint = Suggestion.closest(to: name, among: commands.map(\.name)).map { "did you mean '\($0)'?" }
        throw Failure("there is no command '\(name)'; \(hint ?? overviewHint)")
    }

    func arguments(_ words: [String], of command: Command) throws -> Arguments {
        var arguments = Arguments()
        var rest = words[...]
        while let word = rest.popFirst() {
            if word == "--" { break }
            guard isOption(word) else {
                arguments.operands.append(word)
                continue
            }
            // A short option may have its value attached, as in `-n1`.
            let isShort =
                word.count > 2 && !word.hasPrefix("--") && word.dropFirst(2).first != "="
                && find(String(word.prefix(2)), in: command.options)?.placeholder != nil
            let parts =
                isShort ? (before: String(word.prefix(2)), after: String(word.dropFirst(2))) : word.splitOnce(at: "=")
            let spelling = parts?.before ?? word
            let attached = parts?.after
            let option = try option(spelled: spelling, of: command)
            if option.placeholder != nil, !option.repeats, arguments.has(option) {
                throw Failure("\(option.spelling) was given twice")
            }
            arguments.given[option.name, default: []].append(try value(of: option, attached: attached, from: &rest))
        }
        arguments.operands += rest
        return arguments
    }

    private func option(spelled spelling: String, of command: Command) throws -> Option {
        let options = program.options(of: command)
        if let option = find(spelling, in: options) { return option }
        let closest = Suggestion.closest(to: String(spelling.drop { $0 == "-" }), among: options.map(\.name))
        let hint = closest.map { "did you mean --\($0)?" } ?? "see '\(program.name) \(command.name) --help'"
        throw Failure("\(command.name) has no option \(spelling); \(hint)")
    }

    private func value(of option: Option, attached: String?, from rest: inout ArraySlice<String>) throws -> String {
        guard let placeholder = option.placeholder else {
            guard attached == nil else { throw Failure("\(option.spelling) takes no value") }
            return ""
        }
        guard let value = attached ?? rest.popFirst() else {
            throw Failure("\(option.spelling) needs a value: \(option.spelling) \(placeholder)")
        }
        if case .words(let choices) = option.completion, !choices.contains(value) {
            let hint = Suggestion.closest(to: value, among: choices).map { "; did you mean '\($0)'?" } ?? ""
            throw Failure("\(option.spelling) takes one of \(choices.joined(separator: ", ")), not '\(value)'\(hint)")
        }
        return value
    }

    private func checkOperands(_ operands: [String], of command: Command) throws {
        let expected = command.operands
        guard !expected.count.contains(operands.count) else { return }
        let problem =
            operands.count < expected.count.lowerBound
            ? "\(command.name) needs \(expected.usage)"
            : "\(command.name) did not expect '\(operands[expected.count.upperBound])'"
        throw Failure("\(problem); see '\(program.name) \(command.name) --help'")
    }

    private func find(_ spelling: String, in options: [Option]) -> Option? {
        options.first { $0.spelling == spelling || $0.short.map { "-\($0)" } == spelling }
    }

    /// A lone dash names stdin, and a negative number is an operand.
    private func isOption(_ word: String) -> Bool {
        word.hasPrefix("-") && word.dropFirst().first.map { !$0.isNumber } == true
    }
}
