/// Help pages, made from the command table.
struct Help {
    let program: Program
    let style: Style
    private let width = 100

    func page(for command: Command?) -> String {
        (command.map(sections) ?? overview).filter { !$0.isEmpty }.joined(separator: "\n\n")
    }

    private var overview: [String] {
        let column = program.commands.map(\.name.count).max() ?? 0
        let groups = program.groups.map { group in
            section(group.title, definitions(group.commands().map { ($0.name, $0.summary) }, column: column))
        }
        let examples = program.groups.dropLast().compactMap { $0.commands().first?.examples.first }
        return [program.summary]
            + [
                section(
                    "Usage", ["COMMAND [OPTIONS]", "COMMAND --help", "--version"].map { "  \(program.name) \($0)" })
            ]
            + groups + [options("Options of every command", program.globalOptions), self.examples(examples)]
    }

    private func sections(of command: Command) -> [String] {
        [
            command.summary + ".",
            section("Usage", ["  " + program.usage(of: command)]),
            prose(command.details),
            options("Options", command.options),
            options("Options of every command", program.globalOptions),
            examples(command.examples),
        ]
    }

    private func section(_ title: String, _ lines: [String]) -> String {
        lines.isEmpty ? "" : ([style.bold(title + ":")] + lines).joined(separator: "\n")
    }

    private func options(_ title: String, _ options: [Option]) -> String {
        let entries = options.map { ($0.usage, $0.help) }
        let column = entries.map(\.0.count).filter { $0 <= 26 }.max() ?? 0
        return section(title, definitions(entries, column: column))
    }

    private func examples(_ examples: [Command.Example]) -> String {
        section("Examples", examples.flatMap { ["  " + style.dim("# " + $0.purpose), "  " + $0.line] })
    }

    /// Terms with their meanings beside them. A term wider than `column` gets a line of its own.
    private func definitions(_ entries: [(String, String)], column: Int) -> [String] {
        let margin = String(repeating: " ", count: column + 4)
        return entries.flatMap { term, meaning in
            let lines = wrap(meaning, to: width - margin.count)
            guard term.count <= column else { return ["  " + term] + lines.map { margin + $0 } }
            return ["  " + term + margin.dropFirst(term.count + 2) + lines[0]] + lines.dropFirst().map { margin + $0 }
        }
    }

    private func prose(_ text: String) -> String {
        text.split(separator: "\n", omittingEmptySubsequences: false)
            .flatMap { $0.hasPrefix(" ") ? [String($0)] : wrap(String($0), to: width) }
            .joined(separator: "\n")
    }

    private func wrap(_ text: String, to width: Int) -> [String] {
        var lines: [String] = []
        var line = ""
        for word in text.split(separator: " ") {
            if !line.isEmpty && line.count + 1 + word.count > width {
                lines.append(line)
                line = ""
            }
            line += line.isEmpty ? word : " " + word
        }
        return lines + [line]
    }
}
